// Builds an adapter from the headers that are installed, into the user's cache.
#pragma once

#include "supervisor/trial.h"

// What it would take to give an adapter to a compiler that has none. Its strings are in the arena.
struct setup_plan {
  const char *obstacle; // why it cannot have one; else NULL
  const char *failure;  // why an earlier attempt for this LLVM failed; else NULL
  const char *headers;  // the folder that holds llvm/; NULL if none of this major was found
  const char *package;  // a command that installs the headers
};

struct setup_plan setup_plan(struct arena *arena, const struct install *install,
                             const struct trial *trial);

// The major version of the LLVM headers in `folder`, or 0 if it has none.
unsigned setup_headers_major(struct arena *arena, const char *folder);

enum setup_outcome {
  SETUP_DONE,
  SETUP_UNFIT,  // the headers do not compile, or the adapter fails its trial
  SETUP_FAILED, // for a reason that is not the LLVM's
};

// Builds the adapter, and tries it on the compiler. Unless that works, the error says why and the
// adapters stay as they were.
enum setup_outcome setup_build(struct arena *arena, const struct install *install,
                               const struct compiler *compiler, const struct trial *trial,
                               const char *headers, struct error *error);
