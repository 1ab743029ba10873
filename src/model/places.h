// PATH and PATH:LINE, as users type them.
#pragma once

#include "base/arena.h"

#include <stdint.h>

struct place_filter {
  const char *path;               // NULL for all files
  uint32_t first_line, last_line; // 0 for all lines
};

// Takes "PATH", "PATH:LINE", "PATH:LINE:COLUMN" and "PATH:FIRST-LAST".
struct place_filter place_parse(struct arena *arena, const char *text);

static inline bool place_has_line(const struct place_filter *place, uint32_t line) {
  return !place->first_line || (line >= place->first_line && line <= place->last_line);
}

enum place_match { PLACE_OTHER, PLACE_IN_FOLDER, PLACE_SUFFIX, PLACE_FROM_HERE, PLACE_EXACT };

// How well `wanted` matches a file, given its absolute `path` and the name that it is `shown` by.
enum place_match place_match_path(struct arena *arena, const char *wanted, const char *path,
                                  const char *shown);
