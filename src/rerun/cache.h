// The results of earlier jobs: one file each, in the user's cache folder. Beyond 2 GB, those that
// were used longest ago are removed. Several processes may use the cache at once.
#pragma once

#include "base/arena.h"

#include <stdint.h>

// Where the result with this key belongs. NULL if the user has no cache folder.
const char *cache_path(struct arena *arena, uint64_t key);

// Updates the modification time of a cache_path() file. False if it does not exist.
bool cache_use(const char *path);

// Copies `result` to such a path. A failure only costs time later, and is not reported.
void cache_add(struct arena *arena, const char *result, const char *path);
