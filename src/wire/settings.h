// What the user asked to record. It reaches the compilers as a file in the log folder.
#pragma once

#include "base/slice.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SETTINGS_FILE "optscope-settings"

// Times are the frame that all else hangs on, and are always recorded.
enum collect {
  COLLECT_REMARKS = 1 << 0,
  COLLECT_INPUTS = 1 << 1,
  COLLECT_IR = 1 << 2,
  COLLECT_BYTES = 1 << 5,
  COLLECT_FRONTEND = 1 << 6,
  COLLECT_DEFAULT = COLLECT_REMARKS | COLLECT_INPUTS,

  // Only a replay asks for these.
  COLLECT_DIGESTS = 1 << 3, // which are a part of the inputs
  COLLECT_DUMPS = 1 << 4,
};

enum { SETTINGS_PATTERN_BYTES = 1024 };

enum dump_scope {
  DUMP_UNIT,
  DUMP_MODULE,
  DUMP_EXTRACT, // the smallest module that holds the unit; also once at the start of each stage
};

struct dump_settings {
  char before[SETTINGS_PATTERN_BYTES], after[SETTINGS_PATTERN_BYTES]; // a pass on each line, or "*"
  uint32_t scope;
  uint32_t with_analyses; // "*" takes in those of the code generator too
  // With an extract, the process ends at this run of the pass: before it, or else after it.
  uint32_t last_run, ends_before;
};

// Which functions' IR is wanted: those that pass every test that is set.
struct ir_settings {
  char filter[SETTINGS_PATTERN_BYTES]; // on the symbol or the source name
  uint64_t symbols[16];                // their map_hash(); it must be one of those before a 0
  uint64_t file_name;                  // the map_hash() of a last component, with `line`:
  uint32_t line;                       // it must have had an instruction from there
};

struct settings {
  uint32_t collect;
  uint32_t force_locations;
  uint64_t hotness_threshold;
  char remarks_filter[SETTINGS_PATTERN_BYTES]; // on the pass; empty for the default
  struct ir_settings ir;
  struct dump_settings dump;
};

// The defaults, where the folder has no such file.
void settings_load(const char *folder, struct settings *settings);

// False with errno set.
bool settings_save(const char *folder, const struct settings *settings);

// Whether a list of struct dump_settings has this pass, by either of its names.
bool settings_list_pass(const char *list, struct slice name, struct slice pipeline_name);

#ifdef __cplusplus
}
#endif
