// The environment under which compilers are recorded.
#pragma once

#include "wire/install.h"

// All zeros is one that has not been made.
struct environment {
  char **variables;       // in the arena
  const char *own_folder; // for a link to the libraries, if one had to be made; or NULL
};

// A copy of this process's environment, under which compilers write their logs to `folder`.
bool environment_make(struct environment *environment, struct arena *arena, const char *folder,
                      const struct install *install, struct error *error);
void environment_remove(const struct environment *environment);
