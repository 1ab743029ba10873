// Binary search, and sorts for large vectors.
#pragma once

#include "base/vector.h"

// The number of leading indexes `index`, of those below `count`, for which `condition` holds. It
// must hold for none after the first for which it does not. For example, in a sorted array,
// COUNT_LEADING(i, count, numbers[i] < 7) is the index of the first number that is 7 or more.
#define COUNT_LEADING(index, count, condition)                                                     \
  __extension__({                                                                                  \
    size_t low_ = 0;                                                                               \
    for (size_t high_ = (count); low_ < high_;) {                                                  \
      size_t index = low_ + (high_ - low_) / 2;                                                    \
      if (condition)                                                                               \
        low_ = (index) + 1;                                                                        \
      else                                                                                         \
        high_ = (index);                                                                           \
    }                                                                                              \
    low_;                                                                                          \
  })

// Like VECTOR_SORT() and then dropping all but the first `limit` items, or none if that is 0. For a
// small limit it takes about one comparison for each item.
#define VECTOR_KEEP_FIRST(vector, limit, compare)                                                  \
  ((vector)->count = keep_first((char *)(vector)->items, (vector)->count, sizeof *(vector)->items, \
                                limit, compare))

static inline size_t keep_first(char *items, size_t count, size_t size, size_t limit,
                                int (*compare)(const void *, const void *)) {
  limit = limit && limit < count ? limit : count;
  // The first `limit` items are in order. Those that beat the last of them gather behind it.
  size_t kept = limit;
  if (limit)
    qsort(items, limit, size, compare);
  for (size_t i = limit; i < count; i++) {
    if (compare(items + i * size, items + (limit - 1) * size) < 0)
      memmove(items + kept++ * size, items + i * size, size);
    if (kept == 2 * limit || (i + 1 == count && kept > limit)) {
      qsort(items, kept, size, compare);
      kept = limit;
    }
  }
  return limit;
}

// Sorts a vector by the uint64_t that each item starts with, and keeps the order of equal ones. It
// is a radix sort that skips the digits which all share: several times as fast as qsort() on a
// million.
#define VECTOR_SORT_BY_KEY(vector)                                                                 \
  ((vector)->items = sort_by_key((vector)->items, (vector)->capacity = (vector)->count,            \
                                 sizeof *(vector)->items))

static inline void *sort_by_key(void *items, size_t count, size_t size) {
  enum { BITS = 11, DIGITS = 1 << BITS };
  char *from = items, *to = memory_resize(NULL, count + 1, size);
  uint64_t varying = 0;
  for (size_t i = 0; i < count; i++)
    varying |= *(uint64_t *)(from + i * size) ^ *(uint64_t *)from;
  for (int shift = 0; shift < 64; shift += BITS) {
    if (!((varying >> shift) % DIGITS))
      continue;
    size_t starts[DIGITS + 1] = {0};
    for (const char *item = from; item < from + count * size; item += size)
      starts[(*(const uint64_t *)item >> shift) % DIGITS + 1]++;
    for (size_t digit = 0; digit < DIGITS; digit++)
      starts[digit + 1] += starts[digit];
    for (const char *item = from; item < from + count * size; item += size)
      memcpy(to + size * starts[(*(const uint64_t *)item >> shift) % DIGITS]++, item, size);
    char *sorted = to;
    to = from;
    from = sorted;
  }
  free(to);
  return from;
}
