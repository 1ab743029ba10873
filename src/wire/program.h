// Looks at a program that is about to run: would the preload library hurt it, and will a compile be
// missed in it?
#pragma once

#include "wire/notices.h"

#include <stdbool.h>

struct program_start {
  const char *file;       // empty if `base_folder` is the program itself, as in fexecve()
  char *const *arguments; // not NULL
  bool search_path;       // a name without a slash is looked up as execvp() does
  int working_folder;     // that of the new process: a descriptor, or AT_FDCWD
  int base_folder;        // where a relative `file` starts; only execveat() has one of its own
};

struct program_verdict {
  bool exists;
  bool is_hurt_by_preload;     // for one of the reasons in enum notice_hazard
  struct posted_notice notice; // to withdraw if the program fails to start
};

// A script is judged by its interpreter, and `ld.so PROGRAM` by both. Posts a notice on `board`,
// which may be NULL, if the preload will not be in the program and a compile may be missed.
//
// Uses about a kilobyte of stack and never calls malloc(), so it is safe on any thread and after
// vfork(). It may change errno.
struct program_verdict program_check(const struct program_start *start, struct notice_board *board);

// Does that check for a command that execvp() will run, with the board of a log folder.
bool program_is_hurt_by_preload(char *const command[], const char *log_folder);
