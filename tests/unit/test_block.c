#include "testing.h"

#include "store/block.h"

#include <string.h>

enum { MOST_ROWS = 300 };

struct sample {
  struct block_writer writer;
  int64_t cells[MOST_ROWS * SPAN_COLUMNS];
};

static int64_t random_cell(uint64_t *seed) {
  return (int64_t)random_of_any_width(seed);
}

static void make_sample(struct sample *sample, enum block_kind kind, uint64_t *seed) {
  sample->writer = (struct block_writer){.kind = kind};
  int64_t *row = sample->cells;
  for (size_t left = 1 + random_below(seed, MOST_ROWS); left;) {
    size_t count = kind == BLOCK_SPANS ? 1 : 1 + random_below(seed, left);
    int64_t function = random_cell(seed);
    struct pair_record pairs[MOST_ROWS];
    for (size_t i = 0; i < count; i++, left--) {
      for (size_t column = 0; column < SPAN_COLUMNS; column++)
        row[column] = column == BLOCK_FUNCTION ? function : random_cell(seed);
      pairs[i] = (struct pair_record){row[BLOCK_PASS], row[BLOCK_NS], row[PAIR_RUNS]};
      if (kind == BLOCK_SPANS)
        block_add_span(&sample->writer,
                       &(struct span_record){function, row[BLOCK_PASS], row[SPAN_START_NS],
                                             row[SPAN_WALL_NS], row[BLOCK_NS], row[SPAN_DEPTH],
                                             row[SPAN_THREAD]});
      row += kind == BLOCK_SPANS ? SPAN_COLUMNS : PAIR_COLUMNS;
    }
    if (kind == BLOCK_PAIRS)
      block_add_pairs(&sample->writer, function, pairs, count);
  }
  block_encode(&sample->writer);
}

TEST(blocks_round_trip) {
  uint64_t seed = 1;
  for (int i = 0; i < 400; i++) {
    struct sample sample;
    struct block block = {.kind = i % 2 ? BLOCK_SPANS : BLOCK_PAIRS};
    make_sample(&sample, block.kind, &seed);
    const struct buffer *bytes = &sample.writer.bytes;
    int64_t rows = sample.writer.row_count;
    assert_false(block_decode(&block, bytes->bytes, bytes->length, rows + 1));
    assert_false(block_decode(&block, bytes->bytes, bytes->length, rows - 1));
    assert_true(block_decode(&block, bytes->bytes, bytes->length, rows));
    assert_memory_equal(block.cells, sample.cells,
                        (size_t)rows * block_columns(&block) * sizeof *block.cells);
    block_free(&block);
    block_writer_free(&sample.writer);
  }
}

TEST(a_filter_keeps_exactly_the_pairs_of_its_passes) {
  enum { ROWS = 500, PASSES = 200 };
  uint64_t seed = 2;
  for (size_t round = 1; round <= 100; round++) {
    bool wanted[PASSES];
    for (size_t pass = 0; pass < PASSES; pass++)
      wanted[pass] = random_below(&seed, round) == 0;
    struct block_writer writer = {.kind = BLOCK_PAIRS};
    int64_t expected[ROWS][PAIR_COLUMNS];
    size_t count = 0;
    for (int64_t row = 0; row < ROWS; row++) {
      struct pair_record pair = {(int64_t)random_below(&seed, PASSES + 9), random_cell(&seed), row};
      block_add_pairs(&writer, row / 7, &pair, 1);
      if (pair.pass < PASSES && wanted[pair.pass])
        memcpy(expected[count++], (int64_t[]){row / 7, pair.pass, pair.self_ns, row},
               sizeof *expected);
    }
    block_encode(&writer);
    struct block block = {BLOCK_PAIRS, wanted, .wanted_count = PASSES};
    assert_true(block_decode(&block, writer.bytes.bytes, writer.bytes.length, ROWS));
    assert_int_equal(block.row_count, count);
    assert_memory_equal(block.cells, expected, count * sizeof *expected);
    block_free(&block);
    block_writer_free(&writer);
  }
}

// The checksum catches an accident. With the checksum made right again, as in a file made to do
// harm, the decoder must still stay within bounds.
TEST(damage_is_refused_or_harmless) {
  uint64_t seed = 2;
  int refused_by_decoder = 0;
  for (int i = 0; i < 2000; i++) {
    struct sample sample;
    struct block block = {.kind = i % 2 ? BLOCK_SPANS : BLOCK_PAIRS};
    make_sample(&sample, block.kind, &seed);
    char *bytes = sample.writer.bytes.bytes;
    size_t length = sample.writer.bytes.length;
    uint64_t checksum;
    if (i % 3)
      bytes[random_below(&seed, length)] ^= (char)(1 + random_below(&seed, 255));
    else
      length = sizeof checksum + random_below(&seed, length - sizeof checksum);
    assert_false(block_decode(&block, bytes, length, sample.writer.row_count));
    assert_int_equal(block.row_count, 0);
    checksum = map_hash(bytes + sizeof checksum, length - sizeof checksum, 0);
    memcpy(bytes, &checksum, sizeof checksum);
    refused_by_decoder += !block_decode(&block, bytes, length, sample.writer.row_count);
    block_free(&block);
    block_writer_free(&sample.writer);
  }
  assert_true(refused_by_decoder > 600); // all that were cut, at least
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(blocks_round_trip),
      cmocka_unit_test(a_filter_keeps_exactly_the_pairs_of_its_passes),
      cmocka_unit_test(damage_is_refused_or_harmless),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
