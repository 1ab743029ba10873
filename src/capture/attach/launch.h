// What happens around each call that starts a program: the preload library takes itself out of
// LD_PRELOAD where it would do harm, and posts a notice where a compile may be missed.
//
// The caller may have a 16 kB stack, or be the child of vfork(). So this takes little stack,
// however large the environment is, and never calls malloc(). It keeps errno.
#pragma once

#include "wire/program.h"

struct launch {
  char *const *environment; // to start the program with: the one that was given, or `copy`'s
  struct environment_copy *copy;
  struct posted_notice notice;
};

// Unlike program_check(), this takes a `start` whose file or arguments are NULL.
struct launch launch_begin(struct program_start start, char *const environment[]);

// To call when posix_spawn() has returned, or exec has failed.
void launch_end(const struct launch *launch, bool started);

// system() and popen() start the shell with the process's own environment, so this changes that.
void launch_prepare_shell(void);
