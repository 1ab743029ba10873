#include "base/text.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "store/reader.h"
#include "supervisor/child.h"
#include "supervisor/supervisor.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// Times are all that there is to collect, so the list is only checked.
static bool check_collect(struct invocation *invocation, const char *list) {
  for (const char *item = list + (list[0] == '+');; item++) {
    int length = (int)strcspn(item, ",");
    if (length != (int)strlen("time") || !text_after(item, "time")) {
      options_misuse(invocation, "cannot collect '%.*s': this version collects only time", length,
                     item);
      return false;
    }
    item += length;
    if (!*item)
      return true;
  }
}

// Mistakes to report before a long build: an update of what is no recording, or an -o that would
// replace some other file. One that is named like a recording may be a damaged one.
static bool check_output(struct invocation *invocation, const char *path, bool update) {
  struct database database;
  struct stat status;
  if (stat(path, &status) != 0 ||
      (!update && (!S_ISREG(status.st_mode) || !status.st_size || text_ends_with(path, ".db"))))
    return true;
  if (!store_read(&database, path, &invocation->error))
    return false;
  database_close(&database);
  return true;
}

static void report_nothing(const struct supervisor_result *result) {
  output_warnings(stderr, "optscope: ", &result->warnings);
  if (result->probes)
    output_line(stderr, "optscope: %lld configure probe%s left out; --keep-probes keeps them",
                (long long)result->probes, text_plural(result->probes));
  output_line(stderr, "optscope: nothing was recorded, so %s is %s", result->path,
              access(result->path, F_OK) == 0 ? "left as it was" : "not written");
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
      report_nothing(result);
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

static int run(struct invocation *invocation) {
  const char *output = DEFAULT_RECORDING, *collect = "time", *root = ".";
  const char *update = NULL, *keep_probes = NULL, *quiet = NULL;
  const struct option_spec specs[] = {
      OUTPUT_OPTION(&output),
      {"collect", 0, "LIST", "what to record: time (the default)", &collect},
      {"update", 0, NULL, "replace the modules that are rebuilt, and keep the rest", &update},
      ROOT_OPTION(&root),
      KEEP_PROBES_OPTION(&keep_probes),
      {"quiet", 'q', NULL, "no status line and no summary, unless recording fails", &quiet},
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_BEFORE_OPERANDS) ||
      !check_collect(invocation, collect))
    return options_status(invocation);
  if (!invocation->arguments[0])
    return options_misuse(invocation,
                          "give the command to record, as in `optscope record -- make`");
  struct supervisor_options options = {
      .command = invocation->arguments,
      .output = output,
      .root = options_folder(invocation, root),
      .directory = options_folder(invocation, "."),
      .update = update != NULL,
      .keep_probes = keep_probes != NULL,
      .status_line = !quiet,
  };
  if (!options.root || !options.directory || !check_output(invocation, output, options.update))
    return STATUS_ERROR;

  struct supervisor_result result;
  supervisor_run(&invocation->arena, &options, &result);
  if (!quiet && WIFSIGNALED(result.status) && WTERMSIG(result.status) == SIGINT &&
      isatty(STDERR_FILENO))
    fputc('\n', stderr); // after the terminal's ^C
  report(&invocation->arena, &options, &result, quiet != NULL);
  VECTOR_FREE(&result.warnings);
  return child_mirror_status(result.status);
}

const struct command command_record = {
    "record",
    "run a build, unchanged, and record what LLVM does in it",
    "[OPTIONS] -- COMMAND [ARGUMENT...]",
    "It records clang, lld, rustc, opt and llc wherever they run under it. Their outputs stay the\n"
    "same, byte for byte, and the exit status is COMMAND's. If the build fails, crashes or is\n"
    "interrupted, all that ran is kept. The recording that is replaced is kept as FILE.old; a\n"
    "build that compiles nothing leaves both alone.\n"
    "\n"
    "Examples:\n"
    "  optscope record -- make -j8 CC=clang-22\n"
    "  optscope record -o release.db -- cargo build --release\n"
    "  optscope record --update -- ninja        after an edit\n"
    "  CCACHE_RECACHE=1 optscope record -- make   also what ccache has\n",
    run,
};
