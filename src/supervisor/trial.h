// Finds out how a compiler is recorded, by running `optscope record` on a tiny compile with it. So
// `doctor` and `setup` cannot disagree with a real build.
#pragma once

#include "supervisor/compilers.h"

// Its strings are in the arena.
struct trial {
  bool has_compiled, is_recorded, has_adapter;
  const char *tier;    // "adapter" or "portable"; NULL for neither
  const char *version; // of the LLVM that really ran or, failing that, as the compiler gives it
  unsigned llvm_major;
  const char *library; // the file that held the LLVM; may be NULL
  const char *problem; // the recording's warning, or why there is no recording; may be NULL
};

// Fails only if there is no scratch folder.
bool trial_record(struct arena *arena, const struct install *install,
                  const struct compiler *compiler, struct trial *trial, struct error *error);
