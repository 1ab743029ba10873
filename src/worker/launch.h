// Running the worker (worker/main.c) from the optscope program.
#pragma once

#include "base/subprocess.h"
#include "wire/install.h"

enum { WORKER_SECONDS = 3600 }; // its time limit, unless the user gives another

// Exit codes besides 0. UNCONFINED: the worker could not enter its sandbox, and did nothing.
enum { WORKER_STATUS_FAILED = 2, WORKER_STATUS_UNCONFINED = 3 };

// The command for subprocess_run(), with a limit of WORKER_SECONDS. `words` are the verb and its
// arguments, up to a NULL. The command's lists are in the arena.
struct subprocess worker_command(struct arena *arena, const char *program,
                                 const char *const *words);
