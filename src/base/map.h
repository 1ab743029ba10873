// A hash map from 64-bit keys to non-zero 64-bit values. All zeros is an empty map.
//
// Text is keyed by its map_hash() alone, so the map never holds a copy of a name. Among a million
// names, the chance that any two share a key is 1 in 37 million.
#pragma once

#include "base/memory.h"

#include <stdbool.h>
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

// Adds a number to a hash. It is much quicker than map_hash().
static inline uint64_t map_mix(uint64_t hash, uint64_t number) {
  hash = (hash ^ number) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 29;
}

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

// For a map whose values are pointers. NULL if the key is absent.
static inline void *map_pointer(const struct map *map, uint64_t key) {
  return (void *)(uintptr_t)map_get(map, key);
}

// For a map that is a set of keys. Returns whether the key is new.
static inline bool map_add(struct map *map, uint64_t key) {
  bool is_new = !map_get(map, key);
  if (is_new)
    map_put(map, key, true);
  return is_new;
}

// For a map of counts. Adds one, and returns the new count.
static inline uint64_t map_count(struct map *map, uint64_t key) {
  uint64_t count = map_get(map, key) + 1;
  map_put(map, key, count);
  return count;
}

// The value under `key`. If there is none, it first evaluates the last argument and puts that.
#define MAP_CACHED(map, key, ...)                                                                  \
  __extension__({                                                                                  \
    uint64_t cached_key_ = (key), cached_ = map_get(map, cached_key_);                             \
    if (!cached_)                                                                                  \
      map_put(map, cached_key_, cached_ = (uint64_t)(__VA_ARGS__));                                \
    cached_;                                                                                       \
  })
#define MAP_CACHED_POINTER(map, key, ...) ((void *)(uintptr_t)MAP_CACHED(map, key, __VA_ARGS__))

// Declares `entry` as a pointer to each entry in turn, in no order.
#define MAP_FOR_EACH(entry, map)                                                                   \
  for (const struct map_entry *(entry) = (map)->entries;                                           \
       (entry) && (entry) < (map)->entries + (map)->capacity; (entry)++)                           \
    if ((entry)->value)

#define MAP_AMBIGUOUS UINT64_MAX

// Like map_put(), but a key that is offered different values gets MAP_AMBIGUOUS.
static inline void map_offer(struct map *map, uint64_t key, uint64_t value) {
  uint64_t earlier = map_get(map, key);
  map_put(map, key, earlier && earlier != value ? MAP_AMBIGUOUS : value);
}

// 0 if the key is absent or ambiguous.
static inline uint64_t map_get_unique(const struct map *map, uint64_t key) {
  uint64_t value = map_get(map, key);
  return value == MAP_AMBIGUOUS ? 0 : value;
}

// Leaves the map empty and usable.
void map_free(struct map *map);
