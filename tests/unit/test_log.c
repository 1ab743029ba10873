// From the recorder, through a real log, to the store.
#include "testing.h"

#include "base/file.h"
#include "base/workspace.h"
#include "capture/recorder/log_writer.h"
#include "capture/recorder/recorder.h"
#include "ingest/log.h"
#include "store/reader.h"
#include "store/schema.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PASSES = 20, FUNCTIONS = 30, THREADS = 4, MODULES_PER_THREAD = 3 };

static struct arena arena;
static const char *folder;
static const char pass_names[PASSES][2] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j",
                                           "k", "l", "m", "n", "o", "p", "q", "r", "s", "t"};

struct writer {
  uint64_t seed;
  size_t events;
  int64_t runs[PASSES][FUNCTIONS]; // the model that the store must agree with
};

static void enter_at_random(struct writer *writer, struct recorder *recorder) {
  size_t pass = random_below(&writer->seed, PASSES);
  size_t function = random_below(&writer->seed, FUNCTIONS);
  char symbol[24];
  snprintf(symbol, sizeof symbol, "%zu", function);
  uint64_t key = recorder_unit_key(slice_of(symbol), NULL, 0);
  uint32_t unit = recorder_find_unit(recorder, key);
  uint32_t number = recorder_find_pass(recorder, pass_names[pass]);
  if (!unit) {
    unit = recorder_add_unit(recorder, key, slice_of(symbol), (struct log_unit){LOG_LOCAL, 0});
    recorder_note_size(recorder, LOG_SIZE_BEFORE, (struct log_size){unit, 3, 1, 0});
  }
  if (!number)
    number = recorder_add_pass(recorder, pass_names[pass], LOG_TRANSFORM,
                               slice_of(pass_names[pass]), slice_of(""));
  recorder_enter(recorder, number, unit);
  writer->runs[pass][function]++;
}

static void *write_modules(void *data) {
  struct writer *writer = data;
  for (int module = 0; module < MODULES_PER_THREAD; module++) {
    struct recorder *recorder = recorder_begin_stage(
        &(struct recorder_stage){.module = writer, .identifier = slice_of("a.c")});
    size_t depth = 0;
    for (size_t event = 0; recorder && event < writer->events; event++) {
      bool enters = !depth || (depth < 10 && random_below(&writer->seed, 2));
      if (enters)
        enter_at_random(writer, recorder);
      else
        recorder_leave(recorder, LOG_SPAN);
      depth = enters ? depth + 1 : depth - 1;
    }
    if (recorder)
      recorder_end_stage(recorder, 0);
  }
  return NULL;
}

static struct log_ingest open_store(void) {
  struct error error;
  unlink(arena_format(&arena, "%s/recording.db", folder));
  struct store_options options = {.path = "unused", .scratch_folder = folder, .root = "/"};
  struct log_ingest ingest = {.store = store_open(&options, &error)};
  assert_non_null(ingest.store);
  return ingest;
}

// Returns the number of warnings.
static size_t finish_and_read(struct log_ingest *ingest, struct database *database) {
  struct error error;
  struct store_outcome outcome;
  assert_true(store_finish(ingest->store, &(struct run_record){0}, &outcome, &error));
  size_t warnings = outcome.warnings->count;
  assert_true(store_read(database, arena_string(&arena, outcome.scratch_path), &error));
  schema_add_user_views(database);
  store_close(ingest->store);
  log_ingest_free(ingest);
  return warnings;
}

static string_list list_logs(void) {
  struct error error;
  string_list logs = {0};
  assert_true(file_list(&arena, folder, LOG_SUFFIX, &logs, &error));
  return logs;
}

static struct writer first_writer = {.seed = 1, .events = 150};

TEST(a_damaged_log_gives_what_came_before) {
  static uint64_t whole[4096], copy[COUNT_OF(whole)];
  write_modules(&first_writer);
  string_list logs = list_logs();
  FILE *file = logs.count ? fopen(logs.items[0], "rb") : NULL;
  VECTOR_FREE(&logs);
  assert_true(file && fread(whole, sizeof whole, 1, file) == 1);
  if (file)
    fclose(file);
  size_t length = sizeof whole;
  while (!whole[length / 8 - 1])
    length -= 8;
  assert_true(length < sizeof whole);

  uint64_t seed = 2;
  size_t warned = 0;
  for (int round = 0; round < 30; round++) {
    struct log_ingest ingest = open_store();
    for (int i = 0; i < 50; i++) {
      memcpy(copy, whole, length);
      ((struct log_header *)copy)->process = random_next(&seed);
      for (size_t edits = random_below(&seed, 4); edits; edits--) {
        size_t at = i % 5 ? LOG_HEADER_BYTES + random_below(&seed, length - LOG_HEADER_BYTES)
                          : random_below(&seed, 256);
        ((unsigned char *)copy)[at] = (unsigned char)random_next(&seed);
      }
      size_t kept = i % 2 ? length : random_below(&seed, length);
      void *exact = memcpy(memory_allocate(kept, 1), copy, kept); // so that ASan sees an overrun
      struct error error;
      if (!log_ingest_bytes(&ingest, "the log", exact, kept, false, &error))
        assert_non_null(strstr(error.message, "the log: "));
      free(exact);
    }
    struct database database;
    warned += finish_and_read(&ingest, &database);
    assert_true(SQL_RUN(&database, "SELECT count(*) FROM pairs") > 0);
    assert_false(database.failed);
    database_close(&database);
  }
  assert_true(warned > 100);
}

// Enough events that windows slide, and logs are closed and replaced.
TEST(runs_from_many_threads_all_arrive) {
  static struct writer writers[THREADS];
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++) {
    writers[i] = (struct writer){.seed = 10 + i, .events = 300000};
    assert_int_equal(pthread_create(&threads[i], NULL, write_modules, &writers[i]), 0);
  }
  for (size_t i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);

  struct error error;
  struct log_ingest ingest = open_store();
  string_list logs = list_logs();
  assert_true(logs.count > THREADS);
  VECTOR_FOR_EACH(log, &logs)
    assert_true(log_ingest_file(&ingest, *log, false, &error));
  VECTOR_FREE(&logs);
  struct database database;
  assert_int_equal(finish_and_read(&ingest, &database), 0);
  assert_int_equal(SQL_RUN(&database, "SELECT count(*) FROM modules WHERE complete"),
                   (THREADS + 1) * MODULES_PER_THREAD);

  size_t pairs = 0;
  sqlite3_stmt *row = SQL_ROWS(&database, "SELECT pass, symbol, sum(runs) FROM pairs"
                                          " WHERE symbol NOT NULL GROUP BY 1, 2");
  for (; database_next(&database, row); pairs++) {
    int64_t pass = column_text(row, 0)[0] - 'a', function = column_integer(row, 1);
    int64_t expected = first_writer.runs[pass][function];
    for (size_t i = 0; i < THREADS; i++)
      expected += writers[i].runs[pass][function];
    assert_int_equal(column_integer(row, 2), expected);
  }
  assert_int_equal(pairs, PASSES * FUNCTIONS);
  database_close(&database);
}

// Payloads that are larger than a window take another way into the file.
static void records_of_any_size_come_back(void **state) {
  (void)state;
  enum { RECORDS = 200, MOST_BYTES = 600 * 1024 };
  static char bytes[MOST_BYTES + RECORDS];
  static struct log_writer writer;
  size_t lengths[RECORDS];
  uint64_t seed = 7;
  for (size_t i = 0; i < sizeof bytes; i++)
    bytes[i] = (char)(1 + random_below(&seed, 255));
  snprintf(writer.path, sizeof writer.path, "%s/sizes", folder);
  assert_int_equal(log_writer_open(&writer, &(struct log_header){0}), 0);
  for (size_t i = 0; i < RECORDS; i++) {
    // A third of them fill the window to its last word, or to the one before.
    size_t free_bytes = (size_t)(writer.end - writer.next) * 8, spare = 8 + 8 * (i % 2);
    lengths[i] = i % 3 || free_bytes < spare ? random_below(&seed, MOST_BYTES) : free_bytes - spare;
    log_writer_record(&writer, LOG_BITCODE, NO_BYTES, (struct slice){bytes + i, lengths[i]}, NULL,
                      0);
  }
  log_writer_close(&writer);

  SCOPED_MAPPING log = {0};
  assert_true(file_map(writer.path, &log, IGNORE_ERROR));
  struct cursor rest = cursor_over(log.bytes + LOG_HEADER_BYTES, log.length - LOG_HEADER_BYTES);
  for (size_t i = 0; i < RECORDS; i++) {
    struct cursor payload = log_take_record(&rest);
    assert_int_equal(cursor_left(&payload), lengths[i]);
    assert_int_equal(memcmp(payload.at, bytes + i, lengths[i]), 0);
  }
  while (cursor_left(&rest))
    assert_int_equal(CURSOR_READ(&rest, uint64_t), LOG_END);
}

int main(void) {
  struct error error;
  folder = workspace_create(&arena, &error);
  if (!folder || !recorder_start(folder, (struct log_process){1, 2, 3}, 0))
    return 1;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_damaged_log_gives_what_came_before),
      cmocka_unit_test(records_of_any_size_come_back),
      cmocka_unit_test(runs_from_many_threads_all_arrive),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  workspace_remove(folder);
  arena_free(&arena);
  return failures;
}
