// Running the worker (worker/main.c) from the optscope program.
#pragma once

#include "wire/install.h"

enum { WORKER_SECONDS = 3600 }; // its time limit, unless the user gives another

// Its exit statuses, besides 0. With the second, it could not enter its sandbox and did nothing.
enum { WORKER_STATUS_FAILED = 2, WORKER_STATUS_UNCONFINED = 3 };

struct worker_job {
  const char *program;
  const char *const *words; // the verb and its arguments, up to a NULL
  unsigned seconds;
  const char *folder;       // to run it in, or NULL
  int output;               // the descriptor that is its standard output; 0 for none
  void (*tick)(void *data); // if not NULL, called a few times a second while it runs
  void *data;
};

enum worker_outcome {
  WORKER_DONE,
  WORKER_FAILED,
  WORKER_CRASHED,
  WORKER_TIMED_OUT,
  WORKER_UNCONFINED
};

// Unless it is done, the error says why, without naming a file.
enum worker_outcome worker_run(const struct worker_job *job, struct error *error);
