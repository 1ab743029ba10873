// The readers of other tools' text: lines come back as they were written, and damage gives no crash
// and no table that fails to add up.
#include "testing.h"

#include "base/workspace.h"
#include "import/julia_dumps.h"
#include "import/time_reports.h"
#include "import/time_tables.h"

#include <sys/mman.h>
#include <unistd.h>

static struct text_file open_text(const struct buffer *text) {
  int file = memfd_create("text", 0);
  assert_int_equal(write(file, text->length ? text->bytes : "", text->length), text->length);
  struct arena arena = {0};
  struct error error;
  struct stream *stream = stream_open(arena_format(&arena, "/proc/self/fd/%d", file), &error);
  assert_non_null(stream);
  close(file);
  arena_free(&arena);
  return (struct text_file){stream, .name = "text"};
}

static void close_text(struct text_file *file, struct store *store) {
  text_file_end(file, store);
  stream_close(file->stream);
}

TEST(lines_of_any_length) {
  uint64_t seed = 1;
  for (int round = 0; round < 30; round++) {
    size_t lengths[20];
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
      lengths[i] = random_below(&seed, (size_t)1 << random_below(&seed, 18));
      memset(buffer_reserve(&text, lengths[i]), 'a' + (int)i, lengths[i]);
      text.length += lengths[i];
      buffer_append_string(&text, round % 2 ? "\r\n" : "\n");
    }
    buffer_append_string(&text, "last");
    struct text_file file = open_text(&text);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
      const char *line = text_file_next(&file);
      assert_int_equal(strlen(line), lengths[i]);
      assert_int_equal(strspn(line, (char[]){(char)('a' + i), 0}), lengths[i]);
    }
    assert_string_equal(text_file_next(&file), "last");
    assert_true(file.is_unended);
    assert_null(text_file_next(&file));
    close_text(&file, NULL);
    buffer_free(&text);
  }
}

static struct buffer damaged(uint64_t *seed, const char *whole) {
  static const char bytes[] = "\n\t \"':-#(%)0.9{}?";
  struct buffer text = {0};
  size_t length = strlen(whole);
  for (size_t i = 0; i < 3 * length; i++) {
    if (!random_below(seed, 150))
      i += random_below(seed, 40);
    if (!random_below(seed, 150))
      buffer_append_byte(&text, bytes[random_below(seed, sizeof bytes)]);
    buffer_append_byte(&text, whole[i % length]);
  }
  text.length -= random_below(seed, length);
  return text;
}

static const char report[] =
    "===------===\n  Pass execution timing report\n===------===\n"
    "  Total Execution Time: 0.0100 seconds (0.0300 wall clock)\n\n"
    "   ---User Time---   --User+System--   ---Wall Time---  ---Mem---  --- Name ---\n"
    "   0.0075 ( 75.0%)   0.0075 ( 75.0%)   0.0200 ( 66.7%)         12  GVNPass #2\n"
    "        -----        0.0025 ( 25.0%)   0.0100 ( 33.3%)        -40  Machine LICM\n"
    "   0.0100 (100.0%)   0.0100 (100.0%)   0.0300 (100.0%)        -28  Total\n";

static const char *const dumps[] = {
    "- \n  before: \n    \"julia_a\"\n_1\":\n        instructions: 7\n        basicblocks: 1\n"
    "  time_ns: 5\n  optlevel: 2\n  after: \n    ? 'it''s'\n    :\n        instructions: 7\n"
    "        basicblocks: 1\n",
    "julia_a\"\n_1\tTuple{typeof(var\"a\n\"), Int64}\njapi1_b_2\tTuple{}\n"};

static void check_tables(const struct buffer *text) {
  struct text_file file = open_text(text);
  struct timer_tables tables = {0};
  time_tables_read(&tables, &file);
  VECTOR_FOR_EACH(table, &tables.all) {
    double sum = table->missing_ns;
    VECTOR_FOR_EACH(row, &table->rows)
      sum += row->ns;
    assert_true(sum >= table->total_ns * 0.999999 && sum <= table->total_ns * 1.000001);
  }
  time_tables_free(&tables);
  close_text(&file, NULL);
}

TEST(damaged_files) {
  uint64_t seed = 2;
  struct arena arena = {0};
  struct error error;
  const char *folder = workspace_create(&arena, &error);
  struct store *store = store_open(&(struct store_options){"unused", folder, .root = "/"}, &error);
  assert_non_null(store);
  for (int round = 0; round < 400; round++) {
    struct buffer text = damaged(&seed, report);
    check_tables(&text);
    struct text_file file = open_text(&text);
    time_reports_import(store, &file, "report");
    close_text(&file, store);
    buffer_free(&text);
    struct julia_dumps julia = {0};
    for (size_t is_table = 0; is_table < COUNT_OF(dumps); is_table++) {
      text = damaged(&seed, dumps[is_table]);
      file = open_text(&text);
      julia_read(&julia, store, &file, is_table ? "table" : "timings", is_table);
      close_text(&file, store);
      buffer_free(&text);
    }
    julia_dumps_store(&julia, store);
    julia_dumps_free(&julia);
    assert_false(store_failed(store));
  }
  store_close(store);
  workspace_remove(folder);
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(lines_of_any_length),
                                     cmocka_unit_test(damaged_files)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
