// Opening, finishing and publishing a store.
#include "store/reader.h"
#include "store/state.h"

#include "base/file.h"
#include "store/digests.h"
#include "store/linked_file.h"
#include "store/outputs.h"
#include "store/schema.h"

#include <fcntl.h>
#include <unistd.h>

static void load_ids(struct store *store, struct map *ids, const char *query) {
  SQL_FOR_EACH(row, &store->database, query)
    map_put(ids, column_hash(row, 1), (uint64_t)column_integer(row, 0));
}

static void load_stored_ids(struct store *store) {
  struct database *database = &store->database;
  load_ids(store, &store->symbols,
           "SELECT id, text || coalesce(char(10) || name, '') FROM symbol"
           " LEFT JOIN given_name ON symbol_id = id");
  load_ids(store, &store->templates, "SELECT id, text FROM template");
  load_ids(store, &store->files, "SELECT id, text FROM file");
  load_ids(store, &store->frontend_names, "SELECT id, text FROM frontend_name");
  SQL_FOR_EACH(row, database, "SELECT id, name, stage FROM pass ORDER BY id") {
    if ((uint64_t)column_integer(row, 0) != store->pass_changes.count)
      database_fail(database, "its table of passes is damaged");
    map_put(&store->passes, store_pass_key(column_text(row, 1), column_text(row, 2)),
            store->pass_changes.count);
    VECTOR_PUSH(&store->pass_changes, (struct pass_change){0});
  }
}

// Copies a killed run's scratch file and its journal, with which SQLite rolls back to a commit.
static bool copy_abandoned(struct store *store, struct error *error) {
  struct arena *arena = &store->arena;
  const char *file = arena_format(arena, "%s/" STORE_SCRATCH_NAME, store->options.abandoned);
  const char *journal = arena_format(arena, "%s-journal", file);
  return file_copy(file, store->scratch_path, error) &&
         (!file_is_regular(journal) ||
          file_copy(journal, arena_format(arena, "%s-journal", store->scratch_path), error));
}

// Rebuilds `pass_changes` from this run's blocks: it is not saved until the run ends.
static void recount_passes(struct store *store) {
  VECTOR_FOR_EACH(change, &store->pass_changes)
    *change = (struct pass_change){0};
  store_count_blocks(store,
                     "SELECT block.id FROM process JOIN module ON process_id = process.id"
                     " JOIN block ON module_id = module.id WHERE run_id = ? AND kind = 0",
                     1);
}

// Continues a killed run, which may already have been finished but not yet published.
static void resume_run(struct store *store) {
  struct database *database = &store->database;
  store->run = SQL_RUN(database, "SELECT max(id) FROM run");
  store->options.root = store_read_root(database, &store->arena);
  store->options.mode =
      SQL_RUN(database, "SELECT 1 FROM run_option WHERE name = 'update'")  ? STORE_UPDATE
      : SQL_RUN(database, "SELECT 1 FROM run_option WHERE name = 'fresh'") ? STORE_REPLACE
                                                                           : STORE_CONTINUE;
  if (!schema_is_unfinished(database)) {
    schema_mark_unfinished(database);
    SQL_RUN(database, "UPDATE pass SET self_ns = 0, runs = 0");
    recount_passes(store);
    return;
  }
  recount_passes(store);
  store->last_logs =
      SQL_TEXT(&store->arena, database, "SELECT '/' || last_log || '/' FROM unfinished");
  store_warn_gap(store, GAP_RECORDING,
                 "`record` was killed, so the recording has only what was compiled until then");
}

static void begin_run(struct store *store) {
  struct database *database = &store->database;
  if (SQL_RUN(database, "PRAGMA application_id")) {
    schema_check(database);
    schema_upgrade(database, true);
    load_stored_ids(store);
    if (store->options.abandoned) {
      resume_run(store);
      return;
    }
    SQL_RUN(database, "UPDATE recording SET root = ?", store->options.root);
  } else {
    schema_create(database, store->options.root);
  }
  schema_mark_unfinished(database);
  store->run = SQL_INSERT(database, "INSERT INTO run DEFAULT VALUES");
}

static struct store *new_store(const struct store_options *options, const char *scratch_name) {
  struct store *store = memory_allocate(1, sizeof *store);
  store->options = *options;
  store->spans.kind = BLOCK_SPANS;
  VECTOR_PUSH(&store->pass_changes, (struct pass_change){0}); // ids start at 1
  store->scratch_path = arena_format(&store->arena, "%s/%s", options->scratch_folder, scratch_name);
  return store;
}

// `origin` is the file that the scratch file is a copy of, for errors. Closes the store on failure.
static struct store *open_scratch(struct store *store, const char *origin, struct error *error) {
  struct database *database = &store->database;
  database_open(database, store->scratch_path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  database->name = origin;
  // The scratch file must survive a kill or a full disk, but not a power failure: no fsync.
  database_script(database, "PRAGMA synchronous=OFF; PRAGMA locking_mode=EXCLUSIVE;"
                            "PRAGMA journal_mode=DELETE; PRAGMA secure_delete=ON;"
                            "PRAGMA cache_size=-8000; BEGIN");
  begin_run(store);
  store->first_run = store->run;
  store_commit(store);
  database->name = store->scratch_path;
  if (database_check(database, error))
    return store;
  store_close(store);
  return NULL;
}

struct store *store_open(const struct store_options *options, struct error *error) {
  struct store *store = new_store(options, STORE_SCRATCH_NAME);
  if (!options->abandoned) {
    earlier_look(store);
    return open_scratch(store, store->scratch_path, error);
  }
  if (copy_abandoned(store, error))
    return open_scratch(
        store, arena_format(&store->arena, "%s/" STORE_SCRATCH_NAME, options->abandoned), error);
  store_close(store);
  return NULL;
}

struct store *store_open_copy(const struct store_options *options, struct error *error) {
  struct store *store = new_store(options, "joined.db");
  store->options.abandoned = NULL;
  store->has_tried_to_join = true;
  if (file_copy(options->path, store->scratch_path, error))
    return open_scratch(store, options->path, error);
  store_close(store);
  return NULL;
}

void store_close(struct store *store) {
  if (!store)
    return;
  earlier_remove_placeholder(store);
  publish_unlock(&store->lock);
  database_close(&store->database);
  store_close(store->alone);
  map_free(&store->earlier_processes);
  struct map *maps[] = {&store->symbols,   &store->templates, &store->files,         &store->passes,
                        &store->functions, &store->named,     &store->frontend_names};
  for (size_t i = 0; i < COUNT_OF(maps); i++)
    map_free(maps[i]);
  block_writer_free(&store->pairs);
  block_writer_free(&store->spans);
  VECTOR_FREE(&store->pass_changes);
  VECTOR_FREE(&store->rows);
  packer_free(&store->packer);
  buffer_free(&store->text);
  VECTOR_FREE(&store->warnings);
  VECTOR_FREE(&store->gaps);
  arena_free(&store->arena);
  free(store);
}

const char *store_root(const struct store *store) {
  return store->options.root;
}

void store_commit(struct store *store) {
  store_close_functions(store);
  SQL_RUN(&store->database, "COMMIT");
  SQL_RUN(&store->database, "BEGIN");
}

void store_start_flush(struct store *store) {
  sqlite3_db_cacheflush(store->database.handle); // if this fails, so does the next commit
  int file = open(store->scratch_path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return;
  sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
  close(file);
}

bool store_is_update(const struct store *store) {
  return store->alone;
}

bool store_failed(const struct store *store) {
  return store->database.failed;
}

void store_note_logs(struct store *store, const char *names) {
  SQL_RUN(&store->database, "REPLACE INTO unfinished(rowid, last_log) VALUES(1, ?)", names);
}

bool store_has_log(struct store *store, const char *name) {
  return store->last_logs && strstr(store->last_logs, arena_format(&store->arena, "/%s/", name));
}

// Goes back to the last commit, so that what was stored until then can still be finished.
static void recover(struct store *store) {
  struct database *database = &store->database;
  store_warn_gap(
      store, GAP_RECORDING, "recording stopped early, and later modules are missing: %s. %s",
      database->failure.message, "Free some space there, or set TMPDIR to another folder");
  database_clear_failure(database);
  if (!sqlite3_get_autocommit(database->handle))
    database_script(database, "ROLLBACK");
  database_script(database, "PRAGMA journal_mode=MEMORY; BEGIN");
  recount_passes(store);
}

static void commit_or_recover(struct store *store) {
  store_commit(store);
  if (store->database.failed)
    recover(store);
}

void store_note_outputs(struct store *store) {
  commit_or_recover(store);
  outputs_note(&store->database, store->options.root, store->run);
}

void store_lock(struct store *store) {
  publish_lock(&store->lock, store->options.path);
}

void store_join_earlier(struct store *store, const struct run_record *run) {
  commit_or_recover(store);
  if (store->has_tried_to_join)
    return;
  store->has_tried_to_join = true;
  earlier_join(store, run);
}

bool store_keeps_earlier(const struct store *store) {
  return store->has_tried_to_join ? store_is_update(store)
                                  : store->options.mode != STORE_REPLACE && !store_is_first(store);
}

bool store_is_first(const struct store *store) {
  return earlier_is_empty(store->options.path);
}

bool store_finish(struct store *store, const struct run_record *run, struct store_outcome *outcome,
                  struct error *error) {
  store_join_earlier(store, run);
  struct database *database = &store->database;
  struct value this_run = value_integer(store->run);
  store_name_linked_modules(store);
  if (store_is_update(store))
    store_drop_replaced(store);
  store_drop_old_links(database, NULL);
  *outcome = (struct store_outcome){.replaced_modules = store->replaced_modules,
                                    .is_another_build = store->is_another_build,
                                    .warnings = &store->warnings,
                                    .scratch_path = store->scratch_path};
  store_save_pass_changes(store);
  store_resolve_origins(store);
  if (store->replaced_modules)
    store_drop_unused_names(store);
  bool had_digests = digests_suspend(database);
  store_save_warnings(store);
  SQL_RUN(
      database,
      "UPDATE run SET command = ?2, directory = ?3, start_ns = ?4, wall_ns = ?5,"
      " other_ns = max(0, ?6 - (SELECT coalesce(sum(cpu_ns), 0) FROM process WHERE run_id = ?1)),"
      " exit_status = ?7, signal = ?8, probes = ?9 WHERE id = ?1",
      this_run, run->command, run->directory, value_count(run->start_ns), value_count(run->wall_ns),
      value_count(run->cpu_ns), value_count(run->exit_status), value_count(run->signal),
      value_count(run->probes));
  outcome->modules = SQL_RUN(
      database,
      "SELECT count(*) FROM process JOIN module ON process_id = process.id WHERE run_id = ?",
      this_run);
  database_script(database, "DROP TABLE unfinished; COMMIT");
  digests_update(database, had_digests);
  database_close(database);
  return database_check(database, error);
}

bool store_publish(struct store *store, struct error *error) {
  const char *path = store->options.path;
  if (store->join_error.message[0]) {
    *error = store->join_error;
    return false;
  }
  store_lock(store);
  // Check again: the build itself may have created a file at `path`.
  return publish_check(path, false, (struct output_rules){.force = store->options.force}, error) &&
         publish_file(store->scratch_path, path, !earlier_is_empty(path), error);
}
