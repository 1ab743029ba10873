// Testing 16 bytes of text at once. The operators of GCC's and clang's vector types work on any
// processor; simd_bits() alone needs an instruction that they do not offer.
#pragma once

#include <stddef.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// Comparing one, as in `bytes == '"'`, gives a mask: -1 where the comparison holds, and else 0.
// The bytes are signed, so all that are not ASCII are less than ' '.
typedef signed char simd_bytes __attribute__((vector_size(16)));

enum { SIMD_BYTES = sizeof(simd_bytes) };

// `at` need not be aligned.
static inline simd_bytes simd_load(const char *at) {
  simd_bytes bytes;
  memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

// The mask of the bytes from `first` to `last`, which are ASCII. Shifting the range so that it
// starts at -128 leaves one comparison to make.
static inline simd_bytes simd_between(simd_bytes bytes, char first, char last) {
  typedef unsigned char wrapping __attribute__((vector_size(16)));
  return (simd_bytes)((wrapping)bytes + (unsigned char)(128 - first)) <
         (signed char)(last - first - 127);
}

// simd_bits() in plain C.
static inline unsigned simd_bits_portable(simd_bytes mask) {
  unsigned bits = 0;
  for (int i = 0; i < SIMD_BYTES; i++)
    bits |= (unsigned)(mask[i] < 0) << i;
  return bits;
}

// Bit i is set if byte i of the mask is.
static inline unsigned simd_bits(simd_bytes mask) {
#ifdef __SSE2__
  return (unsigned)_mm_movemask_epi8((__m128i)mask);
#elif defined(__aarch64__)
  const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  uint8x16_t bits = (uint8x16_t)mask & weights;
  return vaddv_u8(vget_low_u8(bits)) | (unsigned)vaddv_u8(vget_high_u8(bits)) << 8;
#else
  return simd_bits_portable(mask);
#endif
}

// The index of the first byte that is set in the mask, or SIMD_BYTES if none is.
static inline size_t simd_first(simd_bytes mask) {
  return (size_t)__builtin_ctz(simd_bits(mask) | 1U << SIMD_BYTES);
}
