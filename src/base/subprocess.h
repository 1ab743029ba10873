// Runs a command to its end, with a limit on its time and its memory.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

// Is given each line of a stream, without its line break.
struct line_reader {
  void (*read)(void *data, const char *line);
  void *data;
};

struct subprocess {
  const char *name;               // what errors call it, as in "LLVM crashed"
  const char *const *words;       // the program and its arguments, up to a NULL
  const char *const *environment; // up to a NULL; NULL for that of this process
  const char *folder;             // to run it in, or NULL
  int output;                     // the descriptor that is its standard output; 0 for none
  unsigned seconds;               // after which it is killed, with all that it has started
  // If it fails, the cause is the rest of the first line on its standard error that starts with one
  // of these, best first, up to a NULL. Without such a line, the cause is the first line.
  const char *const *error_prefixes;
  struct line_reader error_reader; // if it is set, it gets the command's standard error
  // If not NULL, the command can change no file outside this folder. That needs Landlock as of
  // Linux 5.19; on other kernels it has no effect.
  const char *writable;
  // It can open no socket and, as of Linux 6.12, signal no process that it has not started. This
  // guards against a script's ordinary effects, and not against an attack.
  bool is_isolated;
  bool has_no_memory_limit; // for a command that must run as it would in the user's build
  void (*tick)(void *data); // if not NULL, called a few times a second while it runs
  // If not NULL, the new process calls this in place of running `words`, and exits with its result.
  int (*function)(void *data);
  void *data;
};

// Moves a list to the arena, with a NULL at its end, and leaves it empty.
const char *const *subprocess_list(struct arena *arena, string_list *list);

enum { SUBPROCESS_CRASHED = -1, SUBPROCESS_TIMED_OUT = -2, SUBPROCESS_NOT_STARTED = 127 };

// Returns the command's exit code, or one of the above. Unless that is 0, the error says why. The
// command inherits no descriptor, and is killed if this process dies.
int subprocess_run(const struct subprocess *command, struct error *error);

// From now on subprocess_run() starts nothing in this process, and fails with `reason`.
void subprocess_forbid(const char *reason);

// Whether `writable` has an effect on this kernel.
bool subprocess_can_confine_writes(void);

// Limits this process and its children to three quarters of the machine's memory, and no core file.
void subprocess_limit_self(void);
