// A map from database ids to numbers other than 0. Unlike `struct map`, it keeps neighbouring ids
// together in memory, which is several times faster for a million ids that are used in order. All
// zeros is an empty table.
#pragma once

#include "base/map.h"

enum { ID_TABLE_PAGE = 256 };

struct id_table {
  struct map pages; // arrays of ID_TABLE_PAGE numbers, by id / ID_TABLE_PAGE
};

// 0 if the id is absent.
static inline uint32_t id_table_get(const struct id_table *table, int64_t id) {
  const uint32_t *page = map_pointer(&table->pages, (uint64_t)id / ID_TABLE_PAGE);
  return page ? page[(uint64_t)id % ID_TABLE_PAGE] : 0;
}

// Where the id's number is kept. It is 0 for a new id, and stays in place until the table is freed.
static inline uint32_t *id_table_slot(struct id_table *table, int64_t id) {
  uint32_t *page = MAP_CACHED_POINTER(&table->pages, (uint64_t)id / ID_TABLE_PAGE,
                                      memory_allocate(ID_TABLE_PAGE, sizeof(uint32_t)));
  return &page[(uint64_t)id % ID_TABLE_PAGE];
}

static inline void id_table_free(struct id_table *table) {
  MAP_FOR_EACH(page, &table->pages)
    free((void *)(uintptr_t)page->value);
  map_free(&table->pages);
}
