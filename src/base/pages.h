// Keeps a large mapped file from filling the memory of the process that reads it.
#pragma once

#include "base/slice.h"

#include <stdint.h>

enum { PAGES_PART_BITS = 20, PAGES_KEPT_PARTS = 16 };

// Set `mapping` to what file_map() gave, and zero the rest.
struct pages {
  struct slice mapping;
  uintptr_t parts[PAGES_KEPT_PARTS]; // the megabytes that were visited, the latest first
  size_t count;
};

void pages_visit_another(struct pages *pages, uintptr_t part);

// Call this with each place that is read. When many megabytes have been, all are given back to the
// kernel, which maps them again if they are read again. `pages` may be NULL.
static inline void pages_visit(struct pages *pages, const void *place) {
  uintptr_t part = (uintptr_t)place >> PAGES_PART_BITS;
  if (pages && part != pages->parts[0])
    pages_visit_another(pages, part);
}
