// The two ways of reading YAML against each other and against the writer, and the reader fuzzed.
// OPTSCOPE_FUZZ=N makes the runs N times as long.
#include "random_remark.h"

#include "formats/yaml_reader.h"
#include "formats/yaml_writer.h"
#include "store/remark_block.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t scale = 1;

static void write_remark(struct buffer *text, const struct remark *remark, const char *module) {
  struct buffer comments = {0};
  yaml_write_comments(&comments, remark, module, "thin-lto");
  yaml_write_remark(text, remark, (struct slice){comments.bytes, comments.length});
  buffer_free(&comments);
}

// Wraps flow maps, as LLVM does with a long path.
static void wrap(struct buffer *text) {
  struct buffer wrapped = {0};
  for (const char *at = buffer_string(text); *at; at++) {
    buffer_append_byte(&wrapped, *at);
    if (strncmp(at, " Line: ", strlen(" Line: ")) == 0)
      buffer_append_string(&wrapped, "\n                   ");
  }
  buffer_free(text);
  *text = wrapped;
}

TEST(what_the_fast_way_accepts_libyaml_reads_the_same) {
  static struct yaml_document fast, general;
  uint64_t seed = 1;
  size_t rounds = 60000 * scale, accepted[2] = {0};
  for (size_t round = 0; round < rounds; round++) {
    struct arena arena = {0};
    struct buffer text = {0};
    struct remark remark = random_remark(&seed, &arena);
    write_remark(&text, &remark, NULL);
    remark.frame_count = 0;
    if (round % 3 == 0)
      wrap(&text);
    bool damaged = round % 4 != 0;
    if (damaged)
      damage(&seed, &text);
    char *exact = memory_allocate(text.length + YAML_PADDING, 1); // so that ASan sees an overrun
    const char *end = yaml_read_fast(&fast, memcpy(exact, buffer_string(&text), text.length));
    struct yaml_problem problem;
    if (end || !damaged) {
      struct slice document = {exact, end ? (size_t)(end - exact) : text.length};
      assert_int_equal(yaml_read_general(&general, document, &problem), YAML_REMARK);
      assert_remark_equal(&general.remark, damaged ? &fast.remark : &remark);
    }
    if (end)
      assert_remark_equal(&general.remark, &fast.remark);
    accepted[damaged] += end != NULL;
    yaml_document_free(&fast);
    free(exact);
    buffer_free(&text);
    arena_free(&arena);
  }
  assert_true(accepted[false] > rounds / 10 && accepted[true] > rounds / 50);
  yaml_document_free(&general);
}

// Lines repeat, or differ from an earlier one in one byte at any place. Their escapes fill the
// scratch many times.
TEST(a_line_is_taken_for_an_earlier_one_only_if_it_is_the_same) {
  enum { COUNT = 6000, ARGUMENTS = 4, LONGEST = 70 };
  static struct remark_argument arguments[COUNT][ARGUMENTS];
  static struct remark remarks[COUNT];
  static struct yaml_document fast;
  SCOPED(arena) arena = {0};
  SCOPED(buffer) text = {0};
  uint64_t seed = 3;
  for (size_t i = 0; i < COUNT; i++) {
    for (size_t j = 0; j < ARGUMENTS; j++) {
      size_t length = 1 + random_below(&seed, LONGEST);
      char *value = memset(arena_allocate(&arena, length), 'a', length);
      if (random_below(&seed, 2))
        value[random_below(&seed, length)] = "b'\n"[random_below(&seed, 3)];
      const char *key = random_below(&seed, 2) ? "Callee" : "Caller";
      arguments[i][j] = (struct remark_argument){slice_of(key), .value = {value, length}};
      if (j && random_below(&seed, 2))
        arguments[i][j] = arguments[i][j - 1];
    }
    remarks[i] = (struct remark){.pass = arguments[i][1].value,
                                 .name = arguments[i][2].value,
                                 .symbol = arguments[i][3].value,
                                 .place = {slice_of("a.c"), 999999999 >> i % 31, (uint32_t)i},
                                 .arguments = arguments[i],
                                 .argument_count = ARGUMENTS};
    write_remark(&text, &remarks[i], NULL);
  }
  memset(buffer_reserve(&text, YAML_PADDING), 0, YAML_PADDING);

  SCOPED(remark_builder) with_ids = {0}, without_ids = {0};
  const char *at = text.bytes;
  for (size_t i = 0; i < COUNT; i++) {
    assert_non_null(at = yaml_read_fast(&fast, at));
    assert_remark_equal(&fast.remark, &remarks[i]);
    remark_builder_add(&with_ids, &fast.remark);
    remark_builder_add(&without_ids, &remarks[i]);
    if (i % 1000 != 999)
      continue;
    SCOPED(remark_batch) first = remark_builder_take(&with_ids);
    SCOPED(remark_batch) second = remark_builder_take(&without_ids);
    assert_text_equal(buffer_slice(&first.data), buffer_slice(&second.data));
  }
  assert_true(fast.lines_parsed < COUNT * (3 + ARGUMENTS) * 9 / 10);
  yaml_document_free(&fast);
}

struct checker {
  struct yaml_sink sink;
  const struct remark *expected; // or NULL
  size_t remarks, problems, lines;
};

static void check_remark(struct yaml_sink *sink, const struct remark *remark) {
  struct checker *checker = (struct checker *)sink;
  assert_remark_equal(remark, checker->expected ? &checker->expected[checker->remarks] : remark);
  checker->remarks++;
}

static void check_module(struct yaml_sink *sink, const char *name, const char *phase) {
  if (((struct checker *)sink)->expected) {
    assert_string_equal(name, "a b%\n.c");
    assert_string_equal(phase, "thin-lto");
  }
}

static void count_problem(struct yaml_sink *sink, size_t line, const char *cause, bool lost) {
  (void)line, (void)lost;
  assert_true(cause[0]);
  ((struct checker *)sink)->problems++;
}

static struct checker read_in_pieces(const struct buffer *text, size_t piece_bytes,
                                     const struct remark *expected) {
  int file = memfd_create("remarks", 0);
  assert_int_equal(write(file, text->bytes, text->length), text->length);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  struct error error;
  struct yaml_cutter cutter = {.stream = stream_open(path, &error)};
  struct checker checker = {{check_remark, check_module, count_problem}, .expected = expected};
  struct yaml_piece piece = {0};
  while (!piece.is_last) {
    yaml_cut_piece(&cutter, piece_bytes, &piece);
    checker.lines += yaml_read_piece(&piece, &checker.sink);
  }
  buffer_free(&piece.text);
  buffer_free(&cutter.rest);
  stream_close(cutter.stream);
  close(file);
  return checker;
}

TEST(a_file_reads_the_same_however_it_is_cut_and_survives_damage) {
  enum { COUNT = 20 };
  uint64_t seed = 2;
  size_t problems = 0;
  for (size_t round = 0; round < 700 * scale; round++) {
    struct arena arena = {0};
    struct buffer text = {0};
    struct remark remarks[COUNT];

    for (size_t i = 0; i < COUNT; i++) {
      remarks[i] = random_remark(&seed, &arena);
      write_remark(&text, &remarks[i], i % 7 ? NULL : "a b%\n.c");
    }
    size_t lines = 0;
    for (size_t i = 0; i < text.length; i++)
      lines += text.bytes[i] == '\n';
    struct checker whole = read_in_pieces(&text, 1 + random_below(&seed, 3000), remarks);
    assert_true(whole.remarks == COUNT && !whole.problems && whole.lines == lines);

    // An edit can spoil its own remark, or join two.
    damage(&seed, &text);
    struct checker damaged = read_in_pieces(&text, 1 + random_below(&seed, 3000), NULL);
    assert_true(damaged.remarks >= COUNT - 6 && damaged.remarks <= COUNT);
    problems += damaged.problems;
    for (size_t i = 0; i < 30; i++)
      damage(&seed, &text);
    text.length = random_below(&seed, text.length);
    assert_true(read_in_pieces(&text, 1 + random_below(&seed, 3000), NULL).remarks <= COUNT);
    buffer_free(&text);
    arena_free(&arena);
  }
  assert_true(problems > 200);
}

int main(void) {
  const char *longer = getenv("OPTSCOPE_FUZZ");
  scale = longer ? strtoul(longer, NULL, 10) : 1;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(what_the_fast_way_accepts_libyaml_reads_the_same),
      cmocka_unit_test(a_line_is_taken_for_an_earlier_one_only_if_it_is_the_same),
      cmocka_unit_test(a_file_reads_the_same_however_it_is_cut_and_survives_damage),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
