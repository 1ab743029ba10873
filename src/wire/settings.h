// What the user asked to record. It reaches the compilers as a file in the log folder.
#pragma once

#include "base/slice.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SETTINGS_FILE "optscope-settings"

// What to record besides pass times, which are always recorded.
enum collect {
  COLLECT_REMARKS = 1 << 0,
  COLLECT_INPUTS = 1 << 1,
  COLLECT_IR = 1 << 2,
  COLLECT_BYTES = 1 << 5,
  COLLECT_FRONTEND = 1 << 6,
  COLLECT_DEFAULT = COLLECT_REMARKS | COLLECT_INPUTS,

  // Only a replay asks for these.
  COLLECT_DIGESTS = 1 << 3, // COLLECT_INPUTS implies this
  COLLECT_DUMPS = 1 << 4,
};

enum { SETTINGS_PATTERN_BYTES = 1024 };

enum dump_scope {
  DUMP_UNIT,
  DUMP_MODULE,
  DUMP_EXTRACT, // the smallest module that holds the unit; also once at the start of each stage
};

struct dump_settings {
  char before[SETTINGS_PATTERN_BYTES], after[SETTINGS_PATTERN_BYTES]; // one pass a line, or "*"
  uint32_t scope;
  uint32_t with_analyses; // "*" also matches the code generator's analysis passes
  // For DUMP_EXTRACT: exit at this run of the pass; before it if `ends_before`, else after it.
  uint32_t last_run, ends_before;
};

// Selects the functions whose IR is recorded. A function must match every filter that is set.
struct ir_settings {
  char filter[SETTINGS_PATTERN_BYTES]; // a regex for the symbol or the source name
  uint64_t symbols[16];                // the map_hash() of each wanted symbol, ended by 0
  uint64_t file_name;                  // the map_hash() of a source file's base name
  uint32_t line; // the function must have an instruction from this line of that file
};

struct settings {
  uint32_t collect;
  uint16_t force_locations;
  uint16_t skips_probes; // see compilers_is_probe()
  uint64_t hotness_threshold;
  char remarks_filter[SETTINGS_PATTERN_BYTES]; // a regex for the pass; empty for the default
  struct ir_settings ir;
  struct dump_settings dump;
};

// Gives the defaults if the folder has no settings file.
void settings_load(const char *folder, struct settings *settings);

// On failure, returns false and sets errno.
bool settings_save(const char *folder, const struct settings *settings);

// Whether `list` (dump_settings.before or .after) has this pass, by either of its names.
bool settings_list_pass(const char *list, struct slice name, struct slice pipeline_name);

#ifdef __cplusplus
}
#endif
