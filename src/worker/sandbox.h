// Confines the worker, so that a module or recipe that was made to do harm can do none, even if it
// takes over LLVM. Landlock limits the files that it can open, and seccomp its system calls.
#pragma once

#include "base/error.h"

// If this is set to 1 and the kernel has no Landlock, the worker runs with seccomp alone, and can
// then read and write any file that the user can. Otherwise it refuses to run on such a kernel.
#define SANDBOX_WITHOUT_LANDLOCK_VARIABLE "OPTSCOPE_ALLOW_NO_LANDLOCK"

// The paths that stay within reach. Each must exist, or be NULL.
struct sandbox {
  const char *input;    // a file to read
  const char *output;   // a file to overwrite
  const char *folder;   // a folder whose files may be read, written, made and removed
  const char *library;  // a folder whose files may be read
  const char *adapters; // another such folder
};

// From here on, the process can open no other file. It cannot start a program or a thread, open a
// socket, signal another process, or change any file's mode, owner or times. It can still use the
// descriptors that it has, and stat() any path.
//
// The process must have only one thread. After a failure it may be partly confined, and must exit.
bool sandbox_enter(const struct sandbox *sandbox, struct error *error);
