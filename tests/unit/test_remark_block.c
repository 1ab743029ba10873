// Blocks of remarks: what goes in comes out, and damage under a right checksum does no harm.
#include "random_remark.h"

#include "store/remark_block.h"

enum { COUNT = 40 };

static struct remark_place place_of(const struct remark_batch *batch, struct stored_place place) {
  return (struct remark_place){slice_of(place.file ? batch->files.items[place.file - 1] : NULL),
                               place.line, place.column};
}

static struct remark expand(const struct remark_block *block, const struct remark_batch *batch,
                            struct stored_remark row, struct arena *arena) {
  const struct slice *texts = block->texts.items;
  struct remark remark = {row.type,
                          texts[row.pass],
                          texts[row.name],
                          slice_of(row.function ? batch->symbols.items[row.function - 1] : ""),
                          place_of(batch, row.place),
                          row.has_hotness,
                          .hotness = row.hotness};
  remark.argument_count = remark_block_count(&row.details);
  struct remark_argument *arguments =
      arena_allocate(arena, remark.argument_count * sizeof *arguments);
  for (size_t i = 0; i < remark.argument_count; i++) {
    struct stored_detail detail = remark_block_detail(block, &row.details, true);
    arguments[i] = (struct remark_argument){texts[detail.key], texts[detail.value],
                                            place_of(batch, detail.place)};
  }
  remark.frame_count = remark_block_count(&row.details);
  struct remark_frame *frames = arena_allocate(arena, remark.frame_count * sizeof *frames);
  for (size_t i = 0; i < remark.frame_count; i++) {
    struct stored_detail detail = remark_block_detail(block, &row.details, false);
    frames[i] = (struct remark_frame){texts[detail.value], place_of(batch, detail.place)};
  }
  remark.arguments = arguments;
  remark.frames = frames;
  return remark;
}

// Returns how many rows it had.
static size_t read_back(struct remark_block *block, struct packer *packer,
                        const struct remark_batch *batch, const struct remark *expected) {
  static const char ids[1024] = {0};
  struct arena arena = {0};
  size_t count = 0;
  remark_block_decode(block, packer, (struct slice){batch->data.bytes, batch->data.length},
                      (struct slice){ids, batch->symbols.count},
                      (struct slice){ids, batch->files.count});
  for (struct stored_remark row; remark_block_next(block, &row); count++) {
    struct remark remark = expand(block, batch, row, &arena);
    assert_remark_equal(&remark, expected ? &expected[count] : &remark);
  }
  arena_free(&arena);
  return count;
}

TEST(round_trip_and_damage) {
  uint64_t seed = 1;
  struct remark_builder builder = {0};
  struct remark_block block = {0};
  struct buffer plain = {0};
  size_t cut_short = 0;
  for (int round = 0; round < 300; round++) {
    struct arena arena = {0};
    struct remark remarks[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
      remarks[i] = random_remark(&seed, &arena);
      remark_builder_add(&builder, &remarks[i]);
    }
    struct remark_batch batch = remark_builder_take(&builder);
    assert_int_equal(read_back(&block, &builder.packer, &batch, remarks), COUNT);
    plain.length = 0;
    buffer_append(&plain, block.bytes.bytes, block.bytes.length);
    for (int edits = 0; edits < 5; edits++) {
      damage(&seed, &plain);
      packer_pack(&builder.packer, (struct slice){plain.bytes, plain.length}, &batch.data);
      cut_short += read_back(&block, &builder.packer, &batch, NULL) < COUNT;
    }
    remark_batch_free(&batch);
    arena_free(&arena);
  }
  assert_true(cut_short > 500);
  buffer_free(&plain);
  remark_block_free(&block);
  remark_builder_free(&builder);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(round_trip_and_damage)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
