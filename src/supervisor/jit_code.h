// Has Julia and Numba report the code that they generate while they are sampled (wire/jit_code.h).
#pragma once

#include "base/arena.h"
#include "supervisor/environment.h"

// All zeros is one that has not been started.
struct jit_code {
  const char *folder; // for sample_set's `jit_folder`; NULL if no JIT is expected
  char **variables;   // the environment to run the command in
  struct environment environment;
  struct arena arena;
};

// A JIT is expected if the recording has one, or if the program is named like Julia or Python. Any
// other command gets this process's own environment. There need be no file at `recording`.
bool jit_code_start(struct jit_code *code, const char *recording, const char *program,
                    struct error *error);

// Removes the folder.
void jit_code_free(struct jit_code *code);
