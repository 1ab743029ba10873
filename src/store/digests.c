#include "store/digests.h"

#include "store/packing.h"
#include "store/schema.h"

#include <pthread.h>
#include <sched.h>

// With fewer functions, reading them all takes some hundredths of a second.
enum { LARGE_RECORDING = 50000 };

// To make the digests of a module with more, `record` would need over 100 MB.
enum { MOST_REMARKS_OF_A_MODULE = 1000000 };

// Digests depend on rules that any release may change, such as which remarks are routine. So they
// are used only by the version that made them. Between releases, raise the number.
static const char stamp[] = OPTSCOPE_VERSION " 1";

// No query depends on these. The last two spare it the long commands and texts in their tables.
static const char indexes[] =
    "CREATE INDEX IF NOT EXISTS function_by_time ON function(self_ns);"
    "CREATE INDEX IF NOT EXISTS function_by_symbol ON function(symbol_id);"
    "CREATE INDEX IF NOT EXISTS function_by_origin ON function(origin_id) WHERE origin_id NOT NULL;"
    "CREATE INDEX IF NOT EXISTS no_function ON function(cycle_size) WHERE cycle_size IS NOT 0;"
    "CREATE INDEX IF NOT EXISTS block_by_time ON block(largest_ns, kind, row_count);"
    "CREATE INDEX IF NOT EXISTS process_figures ON process(id, run_id, host, llvm_version, wall_ns,"
    " cpu_ns, peak_bytes, exited, subject);"
    "CREATE INDEX IF NOT EXISTS source_figures ON source(file_id, standing, bytes)";

static uint64_t checksum(enum digest_kind kind, int64_t number, struct slice bytes) {
  return map_hash(bytes.bytes, bytes.length, map_mix(kind, (uint64_t)number));
}

// ---- Reading

bool digest_check(struct digest *digest) {
  if (digest->data.failed)
    database_fail(digest->database,
                  "the totals that it keeps for a large build are damaged; `optscope merge` "
                  "makes a copy with new ones");
  return !digest->database->failed;
}

static bool read_row(struct digest *digest, sqlite3_stmt *row) {
  if (!digest_check(digest) || !database_next(digest->database, row))
    return false;
  digest->number = column_integer(row, 0);
  digest->module = column_integer(row, 1);
  struct slice bytes = column_bytes(row, 2);
  struct cursor rest = cursor_over(bytes.bytes, bytes.length);
  digest->data = cursor_take(&rest, bytes.length - MIN(bytes.length, sizeof(uint64_t)));
  digest->data.failed = cursor_fixed(&rest, sizeof(uint64_t)) !=
                        checksum(digest->kind, digest->number, cursor_slice(&digest->data));
  return digest_check(digest);
}

bool digest_next(struct digest *digest) {
  if (!digest->row)
    digest->row = SQL_ROWS(digest->database,
                           "SELECT number, module_id, data FROM digest WHERE kind = ? ORDER BY 1",
                           digest->kind);
  return read_row(digest, digest->row);
}

bool digest_get(struct digest *digest, int64_t number) {
  return read_row(digest, SQL_ROWS(digest->database,
                                   "SELECT number, module_id, data FROM digest"
                                   " WHERE kind = ? AND number = ?",
                                   digest->kind, number));
}

bool digests_exist(struct database *database) {
  return SQL_RUN(database,
                 "SELECT 1 FROM digest WHERE kind = ? AND instr(data, CAST(? AS BLOB)) = 1",
                 DIGEST_STAMP, value_blob(stamp, sizeof stamp));
}

bool digests_cover_remarks(struct database *database) {
  return digests_exist(database) &&
         !SQL_RUN(database, "SELECT 1 FROM digest WHERE kind = ? LIMIT 1", DIGEST_TOO_MANY_REMARKS);
}

// ---- Writing

enum { MOST_THREADS = 4 };

static digest_maker *const *all_makers;

struct digest_writer {
  pthread_mutex_t lock; // of the other members
  struct database *database;
  digest_maker *const *next_maker;
};

struct maker_thread {
  struct database database;
  struct digest_update update;
  pthread_t id;
};

void digests_set_makers(digest_maker *const *makers) {
  all_makers = makers;
}

void digest_store(struct digest_update *update, enum digest_kind kind, int64_t number,
                  int64_t module) {
  struct database *database = update->writer->database;
  struct buffer *data = &update->data;
  digest_add_hash(update, checksum(kind, number, buffer_slice(data)));
  pthread_mutex_lock(&update->writer->lock);
  if (!module)
    SQL_RUN(database, "DELETE FROM digest WHERE kind = ? AND number = ?", kind, number);
  SQL_RUN(database, "INSERT INTO digest VALUES(?, ?, ?, ?)", kind, number, module,
          value_bytes(data));
  pthread_mutex_unlock(&update->writer->lock);
  data->length = 0;
}

static void *run_makers(void *argument) {
  struct digest_update *update = argument;
  struct digest_writer *writer = update->writer;
  for (;;) {
    pthread_mutex_lock(&writer->lock);
    digest_maker *make = *writer->next_maker;
    writer->next_maker += make != NULL;
    pthread_mutex_unlock(&writer->lock);
    if (!make)
      return NULL;
    make(update);
  }
}

bool digests_suspend(struct database *database) {
  bool exist = digests_exist(database);
  SQL_RUN(database, "DELETE FROM digest WHERE kind = ?", DIGEST_STAMP);
  return exist;
}

// Gives each module that has remarks in some file a hash of those files, by the module's id.
static struct map hash_sources(struct database *database, struct digest_plan *plan) {
  struct map sums = {0};
  SQL_FOR_EACH(row, database,
               "SELECT id, text, standing, data FROM source JOIN file ON id = file_id") {
    struct slice packed = column_bytes(row, 3);
    uint64_t seed = map_mix(column_hash(row, 1), (uint64_t)column_integer(row, 2));
    map_put(&plan->file_hashes, (uint64_t)column_integer(row, 0),
            map_hash(packed.bytes, packed.length, seed) | 1);
  }
  SQL_FOR_EACH(row, database, "SELECT module_id, files FROM remark_block") {
    uint64_t module = (uint64_t)column_integer(row, 0), sum = map_get(&sums, module);
    struct slice list = column_bytes(row, 1);
    for (struct cursor ids = cursor_over(list.bytes, list.length);
         cursor_left(&ids) && !ids.failed;)
      sum = map_mix(sum, map_get(&plan->file_hashes, cursor_varint(&ids)));
    map_put(&sums, module, sum | 1);
  }
  return sums;
}

// A module never changes once its run is stored, but a later run may replace the text of one of its
// files. That can move its remarks. So DIGEST_SOURCES has the hash that its digests were made with.
static void find_outdated_modules(struct digest_update *update, struct digest_plan *plan) {
  struct database *database = update->database;
  SCOPED(map) sources = hash_sources(database, plan), current = {0};
  bool has_outdated = false;
  for (struct digest digest = {database, .kind = DIGEST_SOURCES}; digest_next(&digest);) {
    if (digest_hash(&digest) == map_get(&sources, (uint64_t)digest.number))
      map_add(&current, (uint64_t)digest.number);
    else
      has_outdated = true;
  }
  database_script(database, "CREATE TEMP TABLE undigested(id INTEGER PRIMARY KEY)");
  SQL_FOR_EACH(row, database, "SELECT id FROM module ORDER BY id")
    if (!map_get(&current, (uint64_t)column_integer(row, 0)))
      VECTOR_PUSH(&plan->modules, column_integer(row, 0));
  VECTOR_FOR_EACH(module, &plan->modules)
    SQL_RUN(database, "INSERT INTO undigested VALUES(?)", *module);
  if (has_outdated)
    SQL_RUN(database, "DELETE FROM digest WHERE module_id IN undigested");
  VECTOR_FOR_EACH(module, &plan->modules) {
    digest_add_hash(update, map_get(&sources, (uint64_t)*module));
    digest_store(update, DIGEST_SOURCES, *module, *module);
    if (SQL_RUN(database, "SELECT total(row_count) > ? FROM remark_block WHERE module_id = ?",
                MOST_REMARKS_OF_A_MODULE, *module))
      digest_store(update, DIGEST_TOO_MANY_REMARKS, *module, *module);
    else
      VECTOR_PUSH(&plan->modules_for_remarks, *module);
  }
}

static bool is_large(struct database *database) {
  const char *for_tests = getenv("OPTSCOPE_LARGE_RECORDING");
  return SQL_RUN(database, "SELECT count(*) FROM function") >=
         (for_tests ? strtoll(for_tests, NULL, 10) : LARGE_RECORDING);
}

// The threads read the file while `database` writes to it. That is safe because they have read the
// schema before, and then read only tables that are not written.
static void make_digests(struct database *database, bool had_digests, struct maker_thread *threads,
                         int count) {
  struct digest_plan plan = {0};
  struct digest_writer writer = {PTHREAD_MUTEX_INITIALIZER, database, all_makers};
  struct digest_update own = {database, &plan, .writer = &writer};
  if (!had_digests)
    database_script(database, "DELETE FROM digest");
  database_script(database, indexes);
  find_outdated_modules(&own, &plan);
  for (int i = 0; i < count; i++)
    threads[i].update = (struct digest_update){&threads[i].database, &plan, .writer = &writer};
  int started = 1;
  while (started < count &&
         pthread_create(&threads[started].id, NULL, run_makers, &threads[started].update) == 0)
    started++;
  run_makers(&threads[0].update);
  while (--started)
    pthread_join(threads[started].id, NULL);
  buffer_append(&own.data, stamp, sizeof stamp);
  digest_store(&own, DIGEST_STAMP, 0, 0);
  buffer_free(&own.data);
  VECTOR_FREE(&plan.modules);
  VECTOR_FREE(&plan.modules_for_remarks);
  map_free(&plan.file_hashes);
}

void digests_update(struct database *database, bool had_digests) {
  if (database->failed || !all_makers || (!had_digests && !is_large(database)))
    return;
  cpu_set_t cores;
  int count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : MIN(CPU_COUNT(&cores), MOST_THREADS);
  struct maker_thread threads[MOST_THREADS];
  for (int i = 0; i < count; i++) {
    database_open(&threads[i].database, sqlite3_db_filename(database->handle, "main"),
                  SQLITE_OPEN_READONLY);
    if (!threads[i].database.failed)
      schema_add_views(&threads[i].database);
    database_script(&threads[i].database, "BEGIN");
  }
  database_script(database, "BEGIN");
  make_digests(database, had_digests, threads, count);
  bool is_whole = !database->failed;
  for (int i = 0; i < count; i++) {
    is_whole &= !threads[i].database.failed;
    buffer_free(&threads[i].update.data);
    database_close(&threads[i].database);
  }
  database_clear_failure(database);
  if (is_whole)
    database_script(database, "COMMIT");
  database_clear_failure(database);
  if (!sqlite3_get_autocommit(database->handle))
    database_script(database, "ROLLBACK");
}
