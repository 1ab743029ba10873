// cmocka, and seeded random numbers for property tests.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

// SplitMix64.
static inline uint64_t random_next(uint64_t *seed) {
  uint64_t mixed = *seed += 0x9e3779b97f4a7c15U;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
  return mixed ^ (mixed >> 31);
}

static inline size_t random_below(uint64_t *seed, size_t bound) {
  return (size_t)(random_next(seed) % bound);
}

// As likely to be short as long.
static inline uint64_t random_of_any_width(uint64_t *seed) {
  uint64_t value = random_next(seed);
  return value >> random_below(seed, 64);
}
