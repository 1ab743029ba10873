// The two ways of reading YAML against each other and against the writer, and the reader fuzzed.
// OPTSCOPE_FUZZ=N makes the runs N times as long.
#include "random_remark.h"

#include "formats/yaml_reader.h"
#include "formats/yaml_writer.h"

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
    free(exact);
    buffer_free(&text);
    arena_free(&arena);
  }
  assert_true(accepted[false] > rounds / 10 && accepted[true] > rounds / 50);
  yaml_document_free(&fast);
  yaml_document_free(&general);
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
      cmocka_unit_test(a_file_reads_the_same_however_it_is_cut_and_survives_damage),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
