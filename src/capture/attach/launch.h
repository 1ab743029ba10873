// What happens around each call that starts a program: the preload library takes itself out of
// LD_PRELOAD where it would do harm, and posts a notice where a compile may be missed.
//
// The caller may have a 16 kB stack, or be the child of vfork(). So this takes little stack,
// however large the environment is, and never calls malloc(). It keeps errno.
#pragma once

#include "wire/program.h"

struct launch {
  char *const *environment; // the caller's environment, or `copy->variables`
  struct environment_copy *copy;
  struct posted_notice notice;
};

// Call before starting a program. Unlike program_check(), it accepts a NULL file or arguments.
struct launch launch_begin(struct program_start start, char *const environment[]);

// To call when posix_spawn() has returned, or exec has failed.
void launch_end(const struct launch *launch, bool started);

// system() and popen() use the process's own environment, so this edits LD_PRELOAD in place.
void launch_prepare_shell(void);
