#include "front/cli/record.h"

#include "base/file.h"
#include "base/text.h"
#include "front/cli/output.h"
#include "front/cli/summary.h"
#include "store/earlier.h"
#include "store/publish.h"
#include "supervisor/child.h"
#include "supervisor/supervisor.h"

#include <regex.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
  const char *name;
  uint32_t bit;
} kinds[] = {{"time", 0},
             {"remarks", COLLECT_REMARKS},
             {"inputs", COLLECT_INPUTS},
             {"bytes", COLLECT_BYTES},
             {"ir", COLLECT_IR},
             {"frontend", COLLECT_FRONTEND}};

// "a,b" replaces `collect`; "+a,b" and "+a,+b" add to it.
static bool read_collect(struct invocation *invocation, const char *list, uint32_t *collect) {
  if (list && list[0] != '+')
    *collect = 0;
  for (const char *rest = list; rest;) {
    rest += rest[0] == '+';
    struct slice item = options_next_item(&rest);
    size_t i = 0;
    while (i < COUNT_OF(kinds) && !slice_is(item, kinds[i].name))
      i++;
    if (i == COUNT_OF(kinds))
      return !options_misuse(
          invocation,
          "cannot collect '%.*s': choose from time, remarks, inputs, bytes, ir and frontend",
          (int)item.length, item.bytes);
    *collect |= kinds[i].bit;
  }
  return true;
}

static const char *collect_text(struct arena *arena, uint32_t collect) {
  const char *text = kinds[0].name;
  for (size_t i = 1; i < COUNT_OF(kinds); i++)
    if (collect & kinds[i].bit)
      text = arena_format(arena, "%s,%s", text, kinds[i].name);
  return text;
}

// With --update, options that are not given default to those of the recording's last `record`. All
// options are then listed in `supervised`, which stores them for the next update.
static bool settle_options(struct invocation *invocation, struct record_options *options,
                           struct supervisor_options *supervised) {
  struct arena *arena = &invocation->arena;
  const char *path = supervised->store.path;
  uint32_t *collect = &supervised->settings.collect;
  *collect = COLLECT_DEFAULT;
  if (!read_collect(invocation, options->update ? earlier_option(arena, path, "collect") : NULL,
                    collect) ||
      !read_collect(invocation, options->collect, collect))
    return false;
  options->collect = collect_text(arena, *collect);
  const struct {
    const char *name, **value;
    bool is_repeated;
  } stored[] = {
      {"collect", &options->collect, false},
      {"update", &options->update, false},
      {"fresh", &options->fresh, false},
      {"no-sources", &options->no_sources, true},
      {"keep-probes", &options->keep_probes, true},
      {"remarks-filter", &options->remarks_filter, *collect & COLLECT_REMARKS},
      {"remarks-hotness-threshold", &options->hotness_threshold, *collect & COLLECT_REMARKS},
      {"ir-filter", &options->ir_filter, *collect & COLLECT_IR},
  };
  for (size_t i = 0; i < COUNT_OF(stored); i++) {
    if (options->update && stored[i].is_repeated && !*stored[i].value)
      *stored[i].value = earlier_option(arena, path, stored[i].name);
    if (*stored[i].value)
      VECTOR_PUSH(&supervised->flags, (struct supervisor_flag){stored[i].name, *stored[i].value});
  }
  supervised->keep_probes = options->keep_probes;
  supervised->skip_sources = options->no_sources;
  return true;
}

static bool read_pattern(struct invocation *invocation, const char *option, const char *pattern,
                         char out[SETTINGS_PATTERN_BYTES]) {
  if (!pattern)
    return true;
  if (snprintf(out, SETTINGS_PATTERN_BYTES, "%s", pattern) >= SETTINGS_PATTERN_BYTES)
    return !options_misuse(invocation, "%s takes at most %d bytes", option,
                           SETTINGS_PATTERN_BYTES - 1);
  regex_t compiled;
  char cause[128];
  int status = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
  regerror(status, &compiled, cause, sizeof cause);
  if (status != 0)
    return !options_misuse(invocation, "%s '%s': %s", option, pattern, cause);
  regfree(&compiled);
  return true;
}

static bool read_settings(struct invocation *invocation, const struct record_options *options,
                          struct settings *settings) {
  settings->force_locations = options->force_locations != NULL;
  if (!read_pattern(invocation, "--remarks-filter", options->remarks_filter,
                    settings->remarks_filter) ||
      !read_pattern(invocation, "--ir-filter", options->ir_filter, settings->ir.filter) ||
      !options_number(invocation, "--remarks-hotness-threshold", options->hotness_threshold,
                      &settings->hotness_threshold))
    return false;
  if (!(settings->collect & COLLECT_REMARKS) &&
      (options->remarks_filter || options->hotness_threshold))
    return !options_misuse(invocation, "an option for remarks is given, but --collect has none");
  if (options->ir_filter && !(settings->collect & COLLECT_IR))
    return !options_misuse(invocation, "--ir-filter needs --collect +ir");
  return true;
}

static void report_nothing(const struct supervisor_options *options,
                           const struct supervisor_result *result) {
  output_warnings(stderr, "optscope: ", &result->warnings);
  if (result->probes)
    output_line(stderr, "optscope: %lld configure probe%s left out; --keep-probes keeps them",
                COUNTED(result->probes));
  output_line(stderr, "optscope: nothing was recorded, so %s is %s", result->path,
              access(result->path, F_OK) == 0 ? "left as it was" : "not written");
  if (!result->status && text_ends_with(options->command[0], "zig"))
    output_line(stderr, "optscope: Zig's Debug mode does not use LLVM, unless it is given -fllvm");
  if (!result->warnings.count && !result->probes && !result->status)
    output_line(stderr, "optscope: was the build up to date? If it did compile, `optscope doctor` "
                        "checks the compilers, and `optscope flags --help` covers sandboxes");
}

static void report(struct arena *arena, const struct supervisor_options *options,
                   const struct supervisor_result *result, bool quiet) {
  switch (result->outcome) {
  case SUPERVISOR_NOT_RUN:
    output_line(stderr, "optscope: %s%s", result->error.message,
                strchr(options->command[0], '=') ? "; to set a variable, put `env` before it" : "");
    return;
  case SUPERVISOR_FAILED:
    output_warnings(stderr, "optscope: ", &result->warnings);
    output_line(stderr, "optscope: the build ran, but was not recorded: %s", result->error.message);
    return;
  case SUPERVISOR_NOTHING:
    if (!quiet)
      report_nothing(options, result);
    return;
  case SUPERVISOR_RESCUED:
    output_line(stderr, "optscope: warning: cannot write %s; the recording is in %s instead",
                result->error.message, result->path);
    break;
  case SUPERVISOR_RECORDED:
    break;
  }
  if (quiet)
    return;
  if (result->is_another_build)
    output_line(stderr,
                "optscope: the earlier recording is of another build, and is now %s.old; --update "
                "would have kept both",
                result->path);
  summary_print_short(arena, result->path,
                      options->store.mode == STORE_UPDATE
                          ? arena_format(arena, " (%lld recorded now, %lld replaced)",
                                         (long long)result->modules,
                                         (long long)result->replaced_modules)
                          : NULL);
}

// A file that must not be replaced stops `record` before the build. A folder that cannot be written
// does not: the build may make it, and otherwise the recording stays in the temporary folder.
static bool check_output(struct invocation *invocation, const struct store_options *store) {
  return !file_is_regular(store->path) ||
         publish_check(store->path, store->mode == STORE_UPDATE,
                       (struct output_rules){.force = store->force}, &invocation->error);
}

int record_command(struct invocation *invocation, const struct record_options *given,
                   char *const *command) {
  struct record_options settled = *given, *options = &settled;
  if (options->update && options->fresh)
    return options_misuse(invocation, "give --update or --fresh, not both");
  struct supervisor_options supervised = {
      .command = command,
      .store = {.path = options->output ? options->output : DEFAULT_RECORDING,
                .root = options_folder(invocation, options->root ? options->root : "."),
                .is_default_root = !options->root,
                .mode = options->update  ? STORE_UPDATE
                        : options->fresh ? STORE_REPLACE
                                         : STORE_CONTINUE,
                .force = options->force},
      .directory = options_folder(invocation, "."),
      .status_line = !options->quiet,
  };
  if (!supervised.store.root || !supervised.directory ||
      !check_output(invocation, &supervised.store) ||
      !settle_options(invocation, options, &supervised) ||
      !read_settings(invocation, options, &supervised.settings)) {
    VECTOR_FREE(&supervised.flags);
    return STATUS_ERROR;
  }

  struct supervisor_result result;
  supervisor_run(&invocation->arena, &supervised, &result);
  if (!options->quiet && WIFSIGNALED(result.status) && WTERMSIG(result.status) == SIGINT &&
      isatty(STDERR_FILENO))
    fputc('\n', stderr); // after the terminal's ^C
  bool explained = options->is_step && result.status && result.outcome == SUPERVISOR_NOTHING;
  report(&invocation->arena, &supervised, &result, options->quiet || explained);
  VECTOR_FREE(&result.warnings);
  VECTOR_FREE(&supervised.flags);
  return options->is_step ? result.status : child_mirror_status(result.status);
}

static int run(struct invocation *invocation) {
  struct record_options options = {0};
  const struct option_spec specs[] = {
      RECORD_OPTIONS(&options),
      {"force-locations", 0, NULL, "have clang track locations even where that changes its output",
       &options.force_locations},
      KEEP_PROBES_OPTION(&options.keep_probes),
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_BEFORE_OPERANDS))
    return options_status(invocation);
  if (!invocation->arguments[0])
    return options_misuse(invocation,
                          "give the command to record, as in `optscope record -- make`");
  return record_command(invocation, &options, invocation->arguments);
}

const struct command command_record = {
    "record",
    "run a build, unchanged, and record what LLVM does in it",
    "[OPTIONS] -- COMMAND [ARGUMENT...]",
    "It records clang, lld, rustc, Zig, Julia, Numba, opt and llc wherever they run. Their\n"
    "outputs stay the same, byte for byte, and the exit status is COMMAND's. If the build fails,\n"
    "crashes or is interrupted, all that ran is kept. After an incremental build, the recording\n"
    "still has the modules that were not rebuilt. Its previous state is kept as FILE.old; a build\n"
    "that compiles nothing leaves both alone.\n"
    "\n"
    "Examples:\n"
    "  optscope record -- make -j8 CC=clang-22\n"
    "  optscope record -o release.db -- cargo build --release\n"
    "  optscope record -- julia app.jl          or: python model.py\n"
    "  optscope record --fresh -- ninja         only what is rebuilt now\n"
    "  CCACHE_RECACHE=1 optscope record -- make   also what ccache has\n",
    run,
};
