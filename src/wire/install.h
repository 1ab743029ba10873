// Finds optscope's own libraries and workers, in ../lib/optscope from the running program.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

// Everything that it points to is in the arena.
struct install {
  const char *folder;
  const char *built_folder; // where `optscope setup` puts its adapters; empty if there is no cache
  const unsigned *majors;   // the LLVM majors that have an adapter, oldest first
  size_t major_count;
  const char *majors_text; // "19, 22"
};

// Fails if the preload library is not there.
bool install_find(struct arena *arena, struct install *install, struct error *error);

// The path of the adapter for an LLVM major, or NULL if there is none. One that came with optscope
// is preferred to one that `optscope setup` has built.
const char *install_adapter(struct arena *arena, const struct install *install, unsigned major);
