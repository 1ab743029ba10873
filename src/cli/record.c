#include "cli/record.h"

#include "base/text.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "supervisor/child.h"
#include "supervisor/supervisor.h"

#include <regex.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool read_collect(struct invocation *invocation, const char *list, uint32_t *collect) {
  static const struct {
    const char *name;
    uint32_t bit;
  } kinds[] = {{"time", 0},
               {"remarks", COLLECT_REMARKS},
               {"inputs", COLLECT_INPUTS},
               {"bytes", COLLECT_BYTES},
               {"ir", COLLECT_IR},
               {"frontend", COLLECT_FRONTEND}};
  *collect = !list || list[0] == '+' ? COLLECT_DEFAULT : 0;
  for (const char *rest = list ? list + (list[0] == '+') : NULL; rest;) {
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
  if (!read_collect(invocation, options->collect, &settings->collect) ||
      !read_pattern(invocation, "--remarks-filter", options->remarks_filter,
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
                (long long)result->probes, text_plural(result->probes));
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
  const char *news = options->update ? arena_format(arena, " (%lld recorded now, %lld replaced)",
                                                    (long long)result->modules,
                                                    (long long)result->replaced_modules)
                                     : NULL;
  if (!quiet)
    summary_print_short(arena, result->path, news);
}

int record_command(struct invocation *invocation, const struct record_options *options,
                   char *const *command) {
  struct supervisor_options supervised = {
      .command = command,
      .output = options->output ? options->output : DEFAULT_RECORDING,
      .root = options_folder(invocation, options->root ? options->root : "."),
      .directory = options_folder(invocation, "."),
      .update = options->update != NULL,
      .keep_probes = options->keep_probes != NULL,
      .skip_sources = options->no_sources != NULL,
      .status_line = !options->quiet,
  };
  if (!supervised.root || !supervised.directory ||
      !read_settings(invocation, options, &supervised.settings) ||
      !options_check_output(invocation, supervised.output, supervised.update))
    return STATUS_ERROR;

  struct supervisor_result result;
  supervisor_run(&invocation->arena, &supervised, &result);
  if (!options->quiet && WIFSIGNALED(result.status) && WTERMSIG(result.status) == SIGINT &&
      isatty(STDERR_FILENO))
    fputc('\n', stderr); // after the terminal's ^C
  bool explained = options->is_step && result.status && result.outcome == SUPERVISOR_NOTHING;
  report(&invocation->arena, &supervised, &result, options->quiet || explained);
  VECTOR_FREE(&result.warnings);
  return child_mirror_status(result.status);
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
    "crashes or is interrupted, all that ran is kept. The recording that is replaced is kept as\n"
    "FILE.old; a build that compiles nothing leaves both alone.\n"
    "\n"
    "Examples:\n"
    "  optscope record -- make -j8 CC=clang-22\n"
    "  optscope record -o release.db -- cargo build --release\n"
    "  optscope record -- julia app.jl          or: python model.py\n"
    "  optscope record --update -- ninja        after an edit\n"
    "  CCACHE_RECACHE=1 optscope record -- make   also what ccache has\n",
    run,
};
