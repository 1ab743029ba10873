// Builds the environment for a recorded command: ours, plus LD_PRELOAD and OPTSCOPE_LOGS.
#pragma once

#include "wire/install.h"

// Zero-initialize it before use.
struct environment {
  char **variables;       // in the arena
  const char *own_folder; // a temporary folder made for a symlink to the libraries, or NULL
};

// A copy of this process's environment, under which compilers write their logs to `folder`.
bool environment_make(struct environment *environment, struct arena *arena, const char *folder,
                      const struct install *install, struct error *error);
void environment_remove(const struct environment *environment);
