// Decides which compiles of the earlier recording carry over into the new one.
//
// Plain `record -- make` cannot know beforehand whether make will build everything or one file. So
// it records the run by itself, and afterwards compares it with the earlier recording and with the
// files on disk. docs/recording.md gives the rules under "Incremental builds".
#pragma once

#include "store/database.h"
#include "store/writer.h"

struct carry_over {
  VECTOR(int64_t) dropped; // ids of the earlier processes that do not carry over
  string_list outdated;    // outputs of kept processes that were since rebuilt without optscope
  bool keeps_any, drops_modules;
  bool is_another_build; // keep nothing, although some earlier outputs still exist
};

// `run` holds only the new run, and `command` is that run's, or NULL. Strings are in `arena`.
struct carry_over carry_over_plan(struct arena *arena, struct database *earlier,
                                  struct database *run, const struct store_options *options,
                                  const char *command);
void carry_over_free(struct carry_over *plan);
