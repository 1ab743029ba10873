// Inspects a program that is about to be started. Would LD_PRELOAD break it, and could a compile in
// it go unrecorded?
#pragma once

#include "wire/notices.h"

#include <stdbool.h>

struct program_start {
  const char *file;       // empty if `base_folder` is the program itself, as in fexecve()
  char *const *arguments; // not NULL
  bool search_path;       // a name without a slash is looked up as execvp() does
  int working_folder;     // the new process's working directory: a descriptor, or AT_FDCWD
  int base_folder; // a relative `file` starts here; differs from the above only in execveat()
};

struct program_verdict {
  bool exists;
  bool is_hurt_by_preload;     // for one of the reasons in enum notice_hazard
  struct posted_notice notice; // to withdraw if the program fails to start
};

// For a script this checks its interpreter, and for `ld.so PROGRAM` both files. If the program will
// run without the preload library and may compile, posts a notice on `board`, which may be NULL.
//
// Uses about a kilobyte of stack and never calls malloc(), so it is safe on any thread and after
// vfork(). It may change errno.
struct program_verdict program_check(const struct program_start *start, struct notice_board *board);

// Calls program_check() for a command that execvp() will run, with the board in `log_folder`.
bool program_is_hurt_by_preload(char *const command[], const char *log_folder);
