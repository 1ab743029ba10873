#include "store/merge.h"

#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "front/cli/destination.h"
#include "front/cli/summary.h"
#include "store/reader.h"

#include <sys/stat.h>
#include <unistd.h>

// Checks all inputs before any is merged, so that a misspelled name fails at once. Returns their
// total size.
static int64_t survey(struct invocation *invocation, const char **root) {
  int64_t bytes = 0;
  for (char **path = invocation->arguments; *path; path++) {
    struct database source;
    struct stat status;
    if (access(*path, F_OK) != 0)
      return error_from_errno(&invocation->error, "%s", *path);
    if (!store_read(&source, *path, &invocation->error))
      return 0;
    *root = *root ? *root : SQL_TEXT(&invocation->arena, &source, "SELECT root FROM recording");
    if (!*root)
      database_fail(&source, "it is damaged: it names no root");
    database_close(&source);
    if (!database_check(&source, &invocation->error))
      return 0;
    bytes += stat(*path, &status) == 0 ? status.st_size : 1;
  }
  return bytes;
}

// `merge *.db -o all.db` also matches the previous all.db. Skip it if all its inputs are given
// again: it would only bring back stale modules. But keep it if it had a single input, since that
// name may hold a new shard each time.
static bool is_made_of_inputs(struct invocation *invocation, struct database *earlier) {
  size_t count = 0, given = 0;
  sqlite3_stmt *row =
      SQL_ROWS(earlier, "SELECT DISTINCT value FROM run_option WHERE name = 'merged'"
                        " AND run_id = (SELECT max(id) FROM run)");
  for (; database_next(earlier, row); count++) {
    char **path = invocation->arguments;
    while (*path && strcmp(*path, column_text(row, 0)) != 0)
      path++;
    given += *path && !file_is_same(*path, earlier->name);
  }
  return count > 1 && given == count;
}

static bool add_input(struct invocation *invocation, struct merger *merger, const char *path,
                      bool is_output, string_list *added) {
  SCOPED_DATABASE source = {0};
  if (!store_read(&source, path, &invocation->error))
    return false;
  bool merged = true;
  if (!is_output || !is_made_of_inputs(invocation, &source)) {
    merged =
        (is_output ? merge_add_earlier_output : merge_add)(merger, &source, &invocation->error);
    VECTOR_PUSH(added, path);
  }
  return merged;
}

static void merge_all(struct invocation *invocation, struct store *store, int64_t bytes,
                      const char *output) {
  struct error *error = &invocation->error;
  store_lock(store);
  struct merger *merger = merge_start(store, bytes);
  SCOPED_LIST(string_list) added = {0};
  bool merged = true;
  for (char **path = invocation->arguments; *path && merged; path++)
    merged = add_input(invocation, merger, *path, file_is_same(*path, output), &added);
  long long repeated = merge_finish(merger);
  VECTOR_FOR_EACH(path, &added)
    store_note_option(store, "merged", *path);
  struct run_record run = {NULL, NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
  struct store_outcome outcome;
  if (!merged || !store_finish(store, &run, &outcome, error) || !store_publish(store, error))
    return;
  progress_clear();
  summary_print_short(&invocation->arena, output,
                      repeated
                          ? arena_format(&invocation->arena, " (%lld repeated module%s left out)",
                                         repeated, text_plural(repeated))
                          : NULL);
}

static int run(struct invocation *invocation) {
  const char *output = DEFAULT_RECORDING, *root = NULL, *force = NULL;
  const struct option_spec specs[] = {
      OUTPUT_OPTION(&output),
      {"root", 0, "DIR", "where the recordings' roots are here (default: that of the first)",
       &root},
      FORCE_OPTION(&force),
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE))
    return options_status(invocation);
  if (!invocation->arguments[0])
    return options_misuse(invocation, "give the recordings to merge");
  struct store_options where = {.path = output, .force = force != NULL};
  int64_t bytes = 0;
  if ((root && !(where.root = options_folder(invocation, root))) ||
      !(bytes = survey(invocation, &where.root)))
    return STATUS_ERROR;
  struct store *store = destination_open(invocation, &where, NULL);
  if (store)
    merge_all(invocation, store, bytes, output);
  destination_close(store, &where);
  return options_status(invocation);
}

const struct command command_merge = {
    "merge",
    "join the recordings of CI shards or build workers",
    "[-o FILE] [--root DIR] FILE...",
    "A module that several recordings hold is counted once, so a file may be given twice. The\n"
    "output may be one of the inputs: what the others have built again since then replaces its\n"
    "modules. Files join by their paths below each recording's root. If any input is damaged,\n"
    "nothing is written.\n"
    "\n"
    "Examples:\n"
    "  optscope merge shards/*.db\n"
    "  optscope merge -o all.db all.db late-shard.db\n",
    run,
};
