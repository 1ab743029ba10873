// A command line that is safe to share. It keeps only what is known to be harmless: the program,
// the names of flags, macros and variables, the values of optimization flags, and source files.
// Everything else becomes "...":
//
//   env TOKEN=abc make CFLAGS='-O2 -DKEY=abc' deploy-to-host
//   env TOKEN=... make 'CFLAGS=-O2 -DKEY=...' ...
#pragma once

#include "base/arena.h"
#include "base/vector.h"

// `command` is quoted for a shell, and so is the result. If `values` is not NULL, the values of
// macros and variables that were hidden are appended to it. All texts are in the arena.
const char *redact_command(struct arena *arena, const char *command, string_list *values);
