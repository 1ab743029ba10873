#include "import/import.h"

#include "front/cli/destination.h"
#include "front/cli/output.h"
#include "front/cli/summary.h"

#include <unistd.h>

static bool import_all(struct invocation *invocation, struct import *import, const char *output) {
  struct store *store = import->logs.store;
  if (!import_paths(import, invocation->arguments, &invocation->error))
    return false;
  struct run_record run = {NULL,    NULL,    UNKNOWN, UNKNOWN,
                           UNKNOWN, UNKNOWN, UNKNOWN, import->logs.probes};
  struct store_outcome outcome;
  if (!store_finish(store, &run, &outcome, &invocation->error))
    return false;
  if (outcome.modules || import->samples) {
    if (!store_publish(store, &invocation->error))
      return false;
    if (outcome.modules)
      summary_print_short(&invocation->arena, output, NULL);
    else
      output_warnings(stderr, "optscope: ", outcome.warnings);
    if (import->samples)
      sample_notes_print(&invocation->arena, output);
    return true;
  }
  output_warnings(stderr, "optscope: ", outcome.warnings);
  return error_set(
      &invocation->error,
      "%s: nothing to import: no whole remark, report, trace or new log was found there",
      invocation->arguments[0]);
}

static bool check_paths(struct invocation *invocation, struct path_options *paths) {
  VECTOR_FOR_EACH(map, &paths->maps)
    if (!strchr(*map, '='))
      return !options_misuse(invocation, "--path-map takes OLD=NEW, not '%s'", *map);
  if (paths->commands && access(paths->commands, R_OK) != 0)
    return error_from_errno(&invocation->error, "%s", paths->commands);
  return (paths->directory = options_folder(invocation, ".")) &&
         (!paths->source_root ||
          (paths->source_root = options_folder(invocation, paths->source_root)));
}

static int run(struct invocation *invocation) {
  const char *output = DEFAULT_RECORDING, *root = ".", *update = NULL, *keep_probes = NULL;
  const char *no_sources = NULL, *map = NULL, *force = NULL;
  struct path_options paths = {0};
  const struct option_spec specs[] = {
      OUTPUT_OPTION(&output),
      {"update", 0, NULL, "add to the recording, replacing the modules that were rebuilt", &update},
      {"source-root", 0, "DIR", "what relative paths in remarks are relative to",
       &paths.source_root},
      {"path-map", 0, "OLD=NEW", "read paths that start with OLD from NEW; may be repeated", &map},
      {"compile-commands", 0, "FILE", "the build's compile_commands.json (default: look for it)",
       &paths.commands},
      NO_SOURCES_OPTION(&no_sources),
      ROOT_OPTION(&root),
      KEEP_PROBES_OPTION(&keep_probes),
      FORCE_OPTION(&force),
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE))
    return options_status(invocation);
  if (!invocation->arguments[0])
    return options_misuse(invocation, "give the files to import, their folder, or - for a pipe");
  paths.maps = options_all(invocation, &map);
  paths.skip_text = no_sources != NULL;
  struct store_options where = {
      .path = output, .mode = update ? STORE_UPDATE : STORE_REPLACE, .force = force != NULL};
  if (!check_paths(invocation, &paths) || !(where.root = options_folder(invocation, root)))
    return STATUS_ERROR;
  for (char **path = invocation->arguments; *path && !update && !where.abandoned; path++)
    where.abandoned = import_is_abandoned(*path) ? *path : NULL;
  struct install install;
  struct error without_it; // ignored: only bitstream remarks need the installed worker
  install_find(&invocation->arena, &install, &without_it);
  struct store *store = destination_open(invocation, &where, invocation->arguments);
  struct import import = {
      .logs = {store, keep_probes != NULL, .remarks.sources.skip_text = paths.skip_text},
      .remarks = {store, &install, where.scratch_folder, .paths = &paths},
      .abandoned = where.abandoned};
  if (store && no_sources)
    store_note_option(store, "no-sources", "");
  if (store)
    import_all(invocation, &import, output);
  destination_close(store, &where);
  return options_status(invocation);
}

const struct command command_import = {
    "import",
    "make a recording from other tools' files, or the logs of a sandboxed build",
    "[OPTIONS] PATH...",
    "A PATH is a file, a folder to search, or - for standard input. Files are known by their\n"
    "content, also in gzip or zstd:\n"
    "  LLVM's remarks, in YAML or bitstream\n"
    "  LLVM's timing reports (-ftime-report, -time-passes, llvmlite), amid any other output\n"
    "  clang's -ftime-trace files; a damaged one is left out, and named\n"
    "  Julia's two dumps (jl_dump_emitted_mi_name, jl_dump_llvm_opt), together or alone\n"
    "  the text of `perf script`; with --update its samples rank the recording's remarks\n"
    "  optscope's own logs, from `optscope flags --logs`; the folder of a killed `record`\n"
    "Other files in a folder are passed over. A damaged file gives its whole records and a\n"
    "warning. Nothing is deleted.\n"
    "Bitstream must be whole, and not from a clang before 22, which keeps its texts elsewhere.\n"
    "\n"
    "Examples:\n"
    "  optscope import build                     after -fsave-optimization-record or -ftime-trace\n"
    "  optscope import ci.opt.yaml.zst --path-map /builds/app=.\n"
    "  make CFLAGS=-ftime-report 2>&1 | optscope import -\n"
    "  optscope import func_names.csv llvm_timings.yaml\n"
    "  perf script | optscope import --update -\n"
    "  optscope import --update -o all.db worker1/logs worker2/logs\n",
    run,
};
