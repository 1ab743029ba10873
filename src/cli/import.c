#include "base/file.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "ingest/log.h"
#include "ingest/notices.h"
#include "recorder/log_format.h"
#include "supervisor/workspace.h"

#include <signal.h>
#include <sys/stat.h>

// A bad log in a folder costs only itself; a file that was named must be right.
static bool import_path(struct invocation *invocation, struct log_ingest *ingest,
                        const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
    return log_ingest_file(ingest, path, false, &invocation->error);
  string_list logs = {0};
  bool listed = file_list(&invocation->arena, path, LOG_SUFFIX, &logs, &invocation->error);
  VECTOR_FOR_EACH(log, &logs) {
    struct error error;
    if (!log_ingest_file(ingest, *log, false, &error))
      store_warn(ingest->store, "%s", error.message);
    store_commit(ingest->store);
  }
  VECTOR_FREE(&logs);
  struct install install;
  struct error without_it;
  install_find(&invocation->arena, &install, &without_it);
  notices_ingest(ingest->store, path, install.majors_text);
  return listed;
}

static bool import_all(struct invocation *invocation, struct log_ingest *ingest) {
  for (char **path = invocation->arguments; *path; path++)
    if (!import_path(invocation, ingest, *path))
      return false;
  log_ingest_finish(ingest);
  struct run_record run = {NULL, NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, ingest->probes};
  struct store_outcome outcome;
  if (!store_finish(ingest->store, &run, &outcome, &invocation->error))
    return false;
  if (outcome.modules)
    return store_publish(ingest->store, &invocation->error);
  output_warnings(stderr, "optscope: ", outcome.warnings);
  return error_set(&invocation->error, "%s: nothing to import: no log there has a new module in it",
                   invocation->arguments[0]);
}

static int run(struct invocation *invocation) {
  const char *output = DEFAULT_RECORDING, *root = ".", *update = NULL, *keep_probes = NULL;
  const struct option_spec specs[] = {
      OUTPUT_OPTION(&output),
      {"update", 0, NULL, "add to the recording, replacing the modules that were rebuilt", &update},
      ROOT_OPTION(&root),
      KEEP_PROBES_OPTION(&keep_probes),
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE))
    return options_status(invocation);
  if (!invocation->arguments[0])
    return options_misuse(invocation, "give the logs to import, or their folder");
  struct store_options where = {.path = output, .update = update != NULL};
  if (!(where.root = options_folder(invocation, root)) ||
      !file_can_replace(output, &invocation->error) ||
      !(where.scratch_folder = workspace_create(&invocation->arena, &invocation->error)))
    return STATUS_ERROR;
  signal(SIGXFSZ, SIG_IGN);
  struct log_ingest ingest = {.store = store_open(&where, &invocation->error),
                              .keep_probes = keep_probes != NULL};
  if (ingest.store && import_all(invocation, &ingest))
    summary_print_short(&invocation->arena, output, NULL);
  store_close(ingest.store);
  workspace_remove(where.scratch_folder);
  return options_status(invocation);
}

const struct command command_import = {
    "import",
    "make a recording from the logs of a sandboxed build",
    "[OPTIONS] PATH...",
    "A PATH is a log, or a folder of them: the one given to `optscope flags --logs`, or the\n"
    "temporary folder that a killed `optscope record` left behind. The logs are not deleted.\n"
    "\n"
    "Examples:\n"
    "  optscope import logs\n"
    "  optscope import --update -o all.db worker1/logs worker2/logs\n",
    run,
};
