// Finds the compilers on PATH and their LLVM versions, for `doctor` and `flags`.
#pragma once

#include "wire/install.h"

// Its strings are in the arena.
struct compiler {
  const char *path;
  const char *host;    // "clang", "lld", "rustc", "opt" or "gcc"
  const char *version; // of its LLVM, or gcc's own
  unsigned llvm_major; // 0 for gcc, or if unknown
};

typedef VECTOR(struct compiler) compiler_list;

// Appends the compilers on PATH, each file once. This runs each with --version.
void compilers_find(struct arena *arena, compiler_list *compilers);

// The same for one program, by name or path. Fails if it cannot be run.
bool compilers_identify(struct arena *arena, const char *program, struct compiler *compiler,
                        struct error *error);

// Runs a command with no input, and returns the start of what it printed; NULL if it failed.
const char *compilers_run(struct arena *arena, const char *const command[]);
