#include "testing.h"

#include "store/code_block.h"

static void fill(struct code_block *block, uint64_t *seed) {
  static const char *const texts[] = {"a.c", "", "_Z1fv", "odd \t\n\xff", "/usr/include/vector"};
  for (size_t left = 1 + random_below(seed, 20); left; left--)
    VECTOR_PUSH(&block->texts, texts[random_below(seed, COUNT_OF(texts))]);
  uint32_t count = (uint32_t)block->texts.count;
  for (size_t left = random_below(seed, 20); left; left--) {
    struct code_site site = {.parent = (uint32_t)random_below(seed, block->sites.count + 1)};
    site.callee = 1 + (uint32_t)random_below(seed, count);
    site.file = (uint32_t)random_below(seed, count + 1);
    site.line = (uint32_t)random_of_any_width(seed);
    VECTOR_PUSH(&block->sites, site);
  }
  for (size_t left = random_below(seed, 50); left; left--) {
    struct code_row row = {.function = (int64_t)random_of_any_width(seed)};
    row.site = (uint32_t)random_below(seed, block->sites.count + 1);
    row.file = (uint32_t)random_below(seed, count + 1);
    row.line = (uint32_t)(row.file ? random_of_any_width(seed) : random_below(seed, 2));
    row.bytes = (uint32_t)random_of_any_width(seed);
    VECTOR_PUSH(&block->rows, row);
  }
}

static void assert_numbers_stand_for_something(const struct code_block *block) {
  for (size_t i = 0; i < block->sites.count; i++) {
    const struct code_site *site = &block->sites.items[i];
    assert_true(site->parent <= i && site->file <= block->texts.count);
    assert_in_range(site->callee, 1, block->texts.count);
  }
  VECTOR_FOR_EACH(row, &block->rows)
    assert_true(row->site <= block->sites.count && row->file <= block->texts.count);
}

TEST(a_block_comes_back_and_a_damaged_one_is_safe_to_follow) {
  struct packer packer = {0};
  struct buffer packed = {0}, plain = {0};
  struct code_block back = {0};
  size_t refused = 0;
  for (uint64_t round = 0, seed = 6; round < 500; round++) {
    struct code_block block = {0};
    fill(&block, &seed);
    code_block_encode(&packer, &block, &packed);
    assert_true(code_block_decode(&packer, (struct slice){packed.bytes, packed.length}, &back));
    assert_int_equal(back.texts.count, block.texts.count);
    for (size_t i = 0; i < block.texts.count; i++)
      assert_string_equal(back.texts.items[i], block.texts.items[i]);
    assert_int_equal(back.sites.count, block.sites.count);
    assert_memory_equal(back.sites.items, block.sites.items,
                        block.sites.count * sizeof(struct code_site));
    assert_int_equal(back.rows.count, block.rows.count);
    assert_memory_equal(back.rows.items, block.rows.items,
                        block.rows.count * sizeof(struct code_row));

    // Behind the checksum, as a file made on purpose would have it.
    plain.length = 0;
    buffer_append(&plain, back.bytes.bytes, back.bytes.length);
    plain.bytes[random_below(&seed, plain.length)] ^= (char)(1 + random_below(&seed, 255));
    packer_pack(&packer, (struct slice){plain.bytes, plain.length}, &packed);
    if (code_block_decode(&packer, (struct slice){packed.bytes, packed.length}, &back))
      assert_numbers_stand_for_something(&back);
    else
      refused++;
    code_block_free(&block);
  }
  assert_in_range(refused, 50, 450);
  code_block_free(&back);
  buffer_free(&packed);
  buffer_free(&plain);
  packer_free(&packer);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_block_comes_back_and_a_damaged_one_is_safe_to_follow),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
