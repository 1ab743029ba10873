// Making room in advance in a vector or map that will get many items. That spares it from growing,
// and lets the kernel use huge pages: page faults would else take longer than filling it does.
#pragma once

#include "base/vector.h"

#include <sys/mman.h>

static inline void *reserve_memory(size_t count, size_t size) {
  enum { HUGE_PAGE = 2 << 20 };
  char *block = memory_allocate(count, size);
  size_t skipped = (HUGE_PAGE - (uintptr_t)block % HUGE_PAGE) % HUGE_PAGE;
  if (count * size >= skipped + HUGE_PAGE)
    madvise(block + skipped, (count * size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  return block;
}

// The vector must be all zeros.
#define VECTOR_RESERVE(vector, count)                                                              \
  ((vector)->items = reserve_memory((vector)->capacity = (count), sizeof *(vector)->items))

// The map must be all zeros.
static inline void map_reserve(struct map *map, size_t count) {
  for (map->capacity = 256; 3 * map->capacity <= 4 * count;)
    map->capacity *= 2;
  map->entries = reserve_memory(map->capacity, sizeof *map->entries);
}

// Starts to fetch the entry that map_get() would read first. The map must have entries.
static inline void map_prefetch(const struct map *map, uint64_t key) {
  __builtin_prefetch(&map->entries[(key * 0x9e3779b97f4a7c15U) >> 32 & (map->capacity - 1)]);
}
