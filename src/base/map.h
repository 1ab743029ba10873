// A hash map from 64-bit keys to non-zero 64-bit values. All zeros is an empty map.
//
// Text is keyed by its map_hash() alone, so the map never holds a copy of a name. Among a million
// names, the chance that any two share a key is 1 in 37 million.
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
  uint64_t key, value;
};

struct map {
  struct map_entry *entries;
  size_t count, capacity;
};

uint64_t map_hash(const void *bytes, size_t length, uint64_t seed);
uint64_t map_hash_string(const char *text, uint64_t seed);

// The entry that holds `key`, or the empty one where it belongs. The map must have entries.
static inline struct map_entry *map_entry_for(const struct map *map, uint64_t key) {
  for (size_t index = (key * 0x9e3779b97f4a7c15U) >> 32;; index++) {
    struct map_entry *entry = &map->entries[index & (map->capacity - 1)];
    if (entry->key == key || !entry->value)
      return entry;
  }
}

// 0 if the key is absent.
static inline uint64_t map_get(const struct map *map, uint64_t key) {
  return map->entries ? map_entry_for(map, key)->value : 0;
}

// False if memory ran out. This is the form for code inside a compiler.
bool map_try_put(struct map *map, uint64_t key, uint64_t value);

static inline void map_put(struct map *map, uint64_t key, uint64_t value) {
  if (!map_try_put(map, key, value))
    memory_exhausted();
}

// Leaves the map empty and usable.
void map_free(struct map *map);
