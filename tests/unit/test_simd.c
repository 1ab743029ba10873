#include "base/simd.h"

#include "testing.h"

TEST(the_processors_instruction_agrees_with_plain_c) {
  for (unsigned bits = 0; bits < 1U << SIMD_BYTES; bits++) {
    simd_bytes mask = {0};
    size_t first = SIMD_BYTES;
    for (size_t i = SIMD_BYTES; i-- > 0;) {
      if (bits >> i & 1) {
        mask[i] = -1;
        first = i;
      }
    }
    assert_int_equal(simd_bits(mask), simd_bits_portable(mask));
    assert_int_equal(simd_bits(mask), bits);
    assert_int_equal(simd_first(mask), first);
  }
}

TEST(a_range_holds_the_bytes_that_two_comparisons_accept) {
  unsigned char all[256];
  for (size_t i = 0; i < sizeof all; i++)
    all[i] = (unsigned char)i;
  for (int first = 0; first < 128; first++) {
    for (int last = first; last < 128; last++) {
      for (int start = 0; start < 256; start += SIMD_BYTES) {
        unsigned expected = 0;
        for (int i = 0; i < SIMD_BYTES; i++)
          expected |= (unsigned)(start + i >= first && start + i <= last) << i;
        simd_bytes bytes = simd_load((const char *)all + start);
        assert_int_equal(simd_bits(simd_between(bytes, (char)first, (char)last)), expected);
      }
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_processors_instruction_agrees_with_plain_c),
      cmocka_unit_test(a_range_holds_the_bytes_that_two_comparisons_accept),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
