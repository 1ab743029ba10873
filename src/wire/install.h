// Finds optscope's own libraries and workers, in ../lib/optscope from the running program.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

// Everything that it points to is in the arena.
struct install {
  const char *folder;
  const unsigned *majors; // the LLVM majors that have an adapter, oldest first
  size_t major_count;
  const char *majors_text; // "19, 22"
};

// Fails if the preload library is not there.
bool install_find(struct arena *arena, struct install *install, struct error *error);

// The path of the adapter for an LLVM major, or NULL if there is none.
const char *install_adapter(struct arena *arena, const struct install *install, unsigned major);

// The path of the worker program for an LLVM major, or NULL: not every major has one.
const char *install_worker(struct arena *arena, const struct install *install, unsigned major);

// The worker for a major or, given 0, the newest. NULL, with the error set, if there is none.
const char *install_choose_worker(struct arena *arena, const struct install *install,
                                  uint64_t major, struct error *error);
