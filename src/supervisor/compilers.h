// Finds the compilers on PATH, for `doctor`, `setup` and `flags`.
#pragma once

#include "wire/install.h"

// Its strings are in the arena.
struct compiler {
  const char *path;
  const char
      *host; // "clang", "lld", "rustc", "opt", "zig", "julia", "llvmlite", "flang", "ldc" or "gcc"
  const char *version; // of its LLVM, or gcc's own; NULL if the compiler does not print it
  unsigned llvm_major; // 0 for gcc, or if unknown
  // A shell script in which it compiles something tiny, with the compiler as $0, a scratch folder
  // as $1, and the folder of the compiler's real file as $2. NULL for gcc.
  const char *trial;
};

typedef VECTOR(struct compiler) compiler_list;

// Appends the compilers with these names or paths, up to a NULL, and fails if one cannot be run.
// Given none, appends all that are on PATH, each file once. This runs each to ask for its version.
bool compilers_find(struct arena *arena, const char *const *names, compiler_list *compilers,
                    struct error *error);

// The same for one program.
bool compilers_identify(struct arena *arena, const char *program, struct compiler *compiler,
                        struct error *error);

// Runs a command with no input, and returns the start of its standard output; NULL if it failed.
const char *compilers_run(struct arena *arena, const char *const command[]);

// The folders of PATH, up to a NULL.
const char *const *compilers_search_path(struct arena *arena);
