// Runs the user's benchmark in scratch trees, to check its output and to time it.
#pragma once

#include "rerun/same_output.h"
#include "rerun/scratch.h"
#include "rerun/timing.h"

struct benchmark {
  const char *const *words; // up to a NULL
  const char *folder;
  const char *input; // a file in the scratch's folder that is its standard input, or NULL
  uint64_t limit_ns; // for one run
};

// A built program: its tree, and the variables that it was built with. The benchmark gets those
// too, so that `cargo run` finds nothing to rebuild.
struct contender {
  struct scratch_tree tree;
  string_list variables;
  struct scratch_result last; // of the latest run
  bool is_serial;             // as of the latest run that had an `output`
};

// Copies this process's standard input, if that is a file or a pipe with data, for every run.
bool benchmark_keep_input(struct benchmark *benchmark, struct scratch *scratch,
                          struct error *error);

// Runs it once, after the words of `prefix` if that is not NULL. Then the files that it has written
// are removed from the tree, so that each run finds the same ones. Hidden files and folders and
// __pycache__ count as caches and stay, unless the command names them. `output` may be NULL.
bool benchmark_run(const struct benchmark *benchmark, struct contender *contender,
                   const char *const *prefix, struct run_output *output, struct error *error);

// On a busy machine, CPU time is steadier than wall time. But it equals the time that the user
// waits only if the program works in one thread at a time and does not sleep.
static inline bool benchmark_uses_cpu_time(const struct contender *old,
                                           const struct contender *new) {
  return old->is_serial && new->is_serial;
}

// Runs both in random order, and adds their times to `timing`. Fails if their exit statuses differ.
bool benchmark_time_pair(const struct benchmark *benchmark, struct contender *old,
                         struct contender *new, struct timing *timing, struct error *error);
