// How the preload library has the portable tier record a host from the files that the host writes
// itself: see capture/attach/static.h.
#pragma once

#include "capture/recorder/adapter.h"

// If a file `is_ours`, only optscope has asked for it, and it goes to memory.
struct own_file {
  const char *path; // NULL if there is none
  bool is_ours;
};

// One compile or link. Its texts must last as long as the process.
struct own_job {
  struct own_file trace, remarks;
  const char *output;
  const char *source, *target; // NULL for a link
  bool is_link;
  bool is_coarse; // the trace leaves out short events
  uint32_t facts; // for each stage
  uint16_t speed_level;
};

// What the portable tier's function optscope_own_files() returns.
struct own_files_tier {
  struct adapter adapter;                        // which can attach to nothing
  bool (*take_files)(const struct own_job *job); // false if it cannot
};
