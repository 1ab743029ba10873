// A store and the recording that is already at its path. A run is always recorded by itself, and is
// joined to the earlier recording at the end, under a lock. So any number of updates can run at
// once, and a full rebuild never pays for a copy of what it replaces.
#include "store/earlier.h"

#include "base/path.h"
#include "base/text.h"
#include "store/carry_over.h"
#include "store/linked_file.h"
#include "store/merge.h"
#include "store/reader.h"
#include "store/schema.h"
#include "store/state.h"

#include <limits.h>
#include <unistd.h>

// Format 3 did not store its options. These two can be told from what it holds.
static const char options_of_format_3[] =
    "SELECT 'collect', 'time' || iif(EXISTS (SELECT 1 FROM remark_block), ',remarks', '')"
    " || iif(EXISTS (SELECT 1 FROM input), ',inputs', '')"
    " || iif(EXISTS (SELECT 1 FROM code_block), ',bytes', '')"
    " || iif(EXISTS (SELECT 1 FROM history), ',ir', '')"
    " || iif(EXISTS (SELECT 1 FROM frontend), ',frontend', '')"
    " WHERE EXISTS (SELECT 1 FROM process JOIN run ON run.id = run_id WHERE run.start_ns)"
    " UNION ALL SELECT 'no-sources', '' WHERE EXISTS (SELECT 1 FROM source)"
    "  AND NOT EXISTS (SELECT 1 FROM source WHERE bytes NOT NULL)";

// Option `name` of the latest `record` run, which is known by its "collect": imports have none.
static const char *option_of(struct arena *arena, struct database *earlier, const char *name) {
  bool has_options = SQL_RUN(earlier, "SELECT 1 FROM run_option WHERE name = 'collect' LIMIT 1");
  sqlite3_stmt *row =
      has_options
          ? SQL_ROWS(earlier, "SELECT name, value FROM run_option WHERE run_id ="
                              " (SELECT max(run_id) FROM run_option WHERE name = 'collect')")
          : SQL_ROWS(earlier, options_of_format_3);
  const char *value = NULL;
  while (database_next(earlier, row))
    if (strcmp(column_text(row, 0), name) == 0)
      value = column_copy(row, 1, arena);
  return value;
}

const char *earlier_option(struct arena *arena, const char *path, const char *name) {
  SCOPED_DATABASE earlier = {0};
  if (!store_read(&earlier, path, IGNORE_ERROR))
    return NULL;
  return option_of(arena, &earlier, name);
}

// Whether the recording is inside the new root, and neither root contains the other.
static bool has_moved_with_tree(const struct store *store, const char *old_root) {
  char path[PATH_MAX];
  const char *root = store->options.root;
  return realpath(store->options.path, path) && path_inside(root, path) &&
         !path_inside(root, old_root) && !path_inside(old_root, root);
}

// Updates that start together must agree on the root before any of them has finished. So the first
// leaves an empty recording, from which the others take it.
static void put_placeholder(struct store *store) {
  const char *path = store->options.path;
  publish_lock(&store->lock, path);
  if (access(path, F_OK) != 0) {
    struct database empty;
    const char *scratch = arena_format(&store->arena, "%s/empty.db", store->options.scratch_folder);
    database_open(&empty, scratch, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    database_script(&empty, "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; BEGIN");
    schema_create(&empty, store->options.root);
    database_script(&empty, "COMMIT");
    database_close(&empty);
    store->made_placeholder = !empty.failed && publish_file(scratch, path, false, IGNORE_ERROR);
  }
  publish_unlock(&store->lock);
}

bool earlier_is_empty(const char *path) {
  SCOPED_DATABASE earlier = {0};
  struct stat status;
  if (stat(path, &status) != 0 || !status.st_size)
    return true;
  if (!store_read(&earlier, path, IGNORE_ERROR))
    return false;
  return !SQL_RUN(&earlier, "SELECT 1 FROM run UNION SELECT 1 FROM profile") && !earlier.failed;
}

void earlier_remove_placeholder(struct store *store) {
  if (!store->made_placeholder)
    return;
  publish_lock(&store->lock, store->options.path);
  const char *target = output_file_target(&store->arena, store->options.path);
  if (target && earlier_is_empty(target))
    unlink(target);
}

void earlier_look(struct store *store) {
  struct store_options *options = &store->options;
  bool is_update = options->mode == STORE_UPDATE;
  if (is_update && access(options->path, F_OK) != 0)
    put_placeholder(store);
  SCOPED_DATABASE earlier = {0};
  if (options->mode == STORE_REPLACE || !store_read(&earlier, options->path, IGNORE_ERROR))
    return;
  const char *root = store_read_root(&earlier, &store->arena);
  if (is_update
          ? !has_moved_with_tree(store, root)
          : options->is_default_root && SQL_RUN(&earlier,
                                                "SELECT 1 FROM run WHERE directory = ?1"
                                                " UNION SELECT 1 FROM process WHERE directory = ?1",
                                                options->root))
    options->root = root;
  SQL_FOR_EACH(row, &earlier, "SELECT identity FROM process WHERE ?", is_update)
    map_add(&store->earlier_processes, (uint64_t)column_integer(row, 0));
}

// A recording that was made with --no-sources stays without them, whatever adds to it.
static void keep_sources_out(struct store *store, struct database *earlier) {
  if (SQL_RUN(earlier, "SELECT 1 FROM source WHERE bytes NOT NULL LIMIT 1") ||
      !(option_of(&store->arena, earlier, "no-sources") ||
        SQL_RUN(earlier, "SELECT 1 FROM run_option WHERE name = 'no-sources'")))
    return;
  SQL_RUN(&store->database, "UPDATE source SET bytes = NULL, data = NULL");
  SQL_RUN(&store->database, "DELETE FROM run_option WHERE name = 'no-sources'");
  store_note_option(store, "no-sources", "");
}

// Each update recomputes this warning, so it goes away when those files are recorded again.
static void warn_of_outdated(struct store *store, const string_list *outdated) {
  struct value kind = value_text(gap_kind_names[GAP_OUTDATED]);
  SQL_RUN(&store->database,
          "DELETE FROM warning WHERE text IN (SELECT text FROM gap WHERE kind = ?)", kind);
  SQL_RUN(&store->database, "DELETE FROM gap WHERE kind = ?", kind);
  if (!outdated->count)
    return;
  const char *more = arena_format(&store->arena, " and %zu more", outdated->count - 1);
  store_warn_gap(store, GAP_OUTDATED,
                 "%s%s changed outside a recorded compile, so what the recording says of %s is out "
                 "of date. Delete %s and record the build again",
                 outdated->items[0], outdated->count > 1 ? more : "",
                 outdated->count > 1 ? "them" : "it", outdated->count > 1 ? "them" : "it");
}

// Makes a copy of the earlier recording with this run in it, and has `store` write to that.
static void join(struct store *store, const struct carry_over *plan) {
  struct store *joined = store_open_copy(&store->options, &store->join_error);
  if (!joined)
    return;
  VECTOR_APPEND(&joined->warnings, &store->warnings);
  VECTOR_APPEND(&joined->gaps, &store->gaps);
  // After `record --no-sources`, the modules that are kept have no source text either.
  if (SQL_RUN(&store->database,
              "SELECT count(*) = 2 FROM run_option WHERE name IN ('collect', 'no-sources')"))
    SQL_RUN(&joined->database, "UPDATE source SET bytes = NULL, data = NULL");
  warn_of_outdated(joined, &plan->outdated);
  store_drop_processes(joined, plan->dropped.items, plan->dropped.count);
  if (store->options.mode == STORE_CONTINUE)
    store_drop_old_links(&joined->database, store->options.root);
  if (!merge_run(joined, &store->database, store->run, &store->join_error)) {
    database_clear_failure(&store->database);
    store_close(joined);
    return;
  }
  struct store alone = *store;
  *store = *joined;
  *joined = alone;
  store->alone = joined; // keep the pre-join store: its arena holds the warnings
  store->lock = alone.lock;
  store->made_placeholder = alone.made_placeholder;
  joined->lock = (struct publish_lock){0};
  joined->made_placeholder = false;
}

static bool has_failed(const struct run_record *run) {
  return run->exit_status > 0 || run->signal > 0;
}

// Whether the run has linked a file that the earlier recording lacks or has otherwise, as after a
// change of the linker's flags. If it missed compiles, the file may be of another build.
static bool has_new_link(struct store *store, struct database *earlier) {
  bool is_new = false;
  SQL_FOR_EACH(row, &store->database, "SELECT path, hash, modified_ns FROM linked_file")
    is_new |= !SQL_RUN(earlier,
                       "SELECT 1 FROM linked_file WHERE path = ? AND hash = ? AND modified_ns = ?",
                       column_text(row, 0), column_integer(row, 1), column_integer(row, 2));
  return is_new && !store->gaps.count;
}

// A run that compiled nothing can still show that the recording is no longer true: an output has
// changed, or the same command has now failed, succeeded, missed a compile or lost a source.
static bool outdates_earlier(struct store *store, struct database *earlier,
                             const struct run_record *run, const struct carry_over *plan) {
  static const char has_gap[] = "SELECT 1 FROM gap WHERE kind = ?";
  if (plan->outdated.count && !SQL_RUN(earlier, has_gap, gap_kind_names[GAP_OUTDATED]))
    return true;
  if (has_new_link(store, earlier))
    return true;
  if (!SQL_RUN(earlier, "SELECT 1 FROM run WHERE command = ?", run->command))
    return false;
  VECTOR_FOR_EACH(gap, &store->gaps)
    if (!SQL_RUN(earlier, has_gap, gap_kind_names[gap->kind]))
      return true;
  bool had_failed =
      SQL_RUN(earlier, "SELECT coalesce(exit_status, signal) <> 0 FROM run ORDER BY id");
  return had_failed != has_failed(run) || (plan->drops_modules && !has_failed(run));
}

void earlier_join(struct store *store, const struct run_record *run) {
  const struct store_options *options = &store->options;
  bool is_update = options->mode == STORE_UPDATE;
  bool has_modules = SQL_RUN(&store->database, "SELECT 1 FROM module LIMIT 1");
  if (options->mode == STORE_REPLACE)
    return;
  publish_lock(&store->lock, options->path);
  SCOPED_DATABASE earlier = {0};
  if (earlier_is_empty(options->path) ||
      !store_read(&earlier, options->path, is_update ? &store->join_error : IGNORE_ERROR))
    return;
  const char *root = store_read_root(&earlier, &store->arena);
  SCOPED(carry_over) plan = {0};
  if (strcmp(root, options->root) == 0 || has_moved_with_tree(store, root))
    plan = carry_over_plan(&store->arena, &earlier, &store->database, options, run->command);
  else if (is_update)
    error_set(&store->join_error, "%s: another run has replaced it with a recording of %s",
              options->path, root);
  store->is_another_build = plan.is_another_build;
  bool joins = (is_update || plan.keeps_any) && !store->join_error.message[0] &&
               database_check(&earlier, is_update ? &store->join_error : IGNORE_ERROR);
  if (!has_modules && run->command) {
    joins = joins && outdates_earlier(store, &earlier, run, &plan);
    if (has_failed(run)) // clang deletes the object of a source with an error
      plan.dropped.count = 0;
  }
  if (joins)
    keep_sources_out(store, &earlier);
  if (joins)
    join(store, &plan);
}
