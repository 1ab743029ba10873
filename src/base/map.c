#include "base/map.h"

// Inlined, so that no further library is loaded into a compiler.
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t map_hash(const void *bytes, size_t length, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, length, seed);
}

uint64_t map_hash_string(const char *text, uint64_t seed) {
  return map_hash(text, strlen(text), seed);
}

static bool grow(struct map *map) {
  struct map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 256};
  larger.entries = calloc(larger.capacity, sizeof *larger.entries);
  if (!larger.entries)
    return false;
  for (size_t i = 0; i < map->capacity; i++)
    if (map->entries[i].value)
      *map_entry_for(&larger, map->entries[i].key) = map->entries[i];
  free(map->entries);
  *map = larger;
  return true;
}

bool map_try_put(struct map *map, uint64_t key, uint64_t value) {
  if (4 * map->count >= 3 * map->capacity && !grow(map))
    return false;
  struct map_entry *entry = map_entry_for(map, key);
  map->count += !entry->value;
  *entry = (struct map_entry){key, value};
  return true;
}

void map_free(struct map *map) {
  free(map->entries);
  *map = (struct map){0};
}
