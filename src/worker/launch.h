// Running the worker (worker/main.c) from the optscope program, and choosing its libLLVM.
#pragma once

#include "base/subprocess.h"
#include "wire/install.h"

enum { WORKER_SECONDS = 3600 }; // its time limit, unless the user gives another

// Exit codes besides 0. UNCONFINED: the worker could not enter its sandbox, and did nothing.
enum { WORKER_STATUS_FAILED = 2, WORKER_STATUS_UNCONFINED = 3 };

// The paths of what runs for one LLVM major.
struct worker {
  const char *program;
  const char *library; // libLLVM
  const char *module;  // optscope-worker-N.so, with the worker's C++
  const char *adapter;
};

// Finds a worker for `major`, or given 0 for the newest that has a library on this machine.
//
// The library is the first with which the worker can compile a small function: `preferred` if that
// is not NULL, and then those of this major in the usual folders. `preferred` gets loaded, so it
// must not come from someone else's recording (store/trust.h).
bool worker_find(struct arena *arena, const struct install *install, uint64_t major,
                 const char *preferred, struct worker *worker, struct error *error);

// The same for a major other than 0, but takes the first library without trying it.
bool worker_guess(struct arena *arena, const struct install *install, uint64_t major,
                  const char *preferred, struct worker *worker, struct error *error);

// Appends the words that come before the verb. `seconds` is 0 for no time limit.
void worker_start_words(struct arena *arena, const struct worker *worker, uint64_t seconds,
                        string_list *words);

// The command for subprocess_run(), with a limit of WORKER_SECONDS. `words` are the verb and its
// arguments, up to a NULL. The command's lists are in the arena.
struct subprocess worker_command(struct arena *arena, const struct worker *worker,
                                 const char *const *words);
