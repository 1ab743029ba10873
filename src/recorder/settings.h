// What the user asked to record. It reaches the compilers as a file in the log folder.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SETTINGS_FILE "optscope-settings"

// Times are the frame that all else hangs on, and are always recorded.
enum collect {
  COLLECT_REMARKS = 1 << 0,
  COLLECT_DEFAULT = COLLECT_REMARKS,
};

enum { SETTINGS_PATTERN_BYTES = 1024 };

struct settings {
  uint32_t collect;
  uint32_t force_locations;
  uint64_t hotness_threshold;
  char remarks_filter[SETTINGS_PATTERN_BYTES]; // on the pass; empty for the default
};

// The defaults, where the folder has no such file.
void settings_load(const char *folder, struct settings *settings);

// False with errno set.
bool settings_save(const char *folder, const struct settings *settings);
