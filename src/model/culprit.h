// The run of a pass that a bug report would be about.
#pragma once

#include "model/subject.h"

// Its strings are in the notes' arena.
struct culprit {
  int64_t module;
  const char *symbol, *function; // NULL if it is the whole module
  const char *pass, *phase;
  int64_t run;          // which run of the pass, from 1; 0 for the slowest
  int64_t runs;         // on that function in the build; 0 if that is not known
  int64_t earlier_runs; // the runs before an LTO link, which `run` and `runs` do not count
  int64_t self_ns;
  bool is_interrupted; // the compiler never finished it
};

// If `pass` is NULL, takes the pass that the compiler died in or, failing that, the slowest. If the
// request names no function, that is chosen in the same way.
bool culprit_find(struct culprit *culprit, struct database *database,
                  const struct subject_request *request, const char *pass, struct row_notes *notes,
                  struct error *error);
