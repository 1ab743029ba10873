// The run of a pass that a bug report would be about.
#pragma once

#include "model/subject.h"

// Its strings are in the notes' arena.
struct culprit {
  int64_t module;
  const char *symbol, *function; // NULL if it is the whole module
  const char *pass, *phase;
  int64_t run;          // which one, or 0 for the slowest
  int64_t runs;         // on that function in the build; 0 if that is not known
  int64_t earlier_runs; // before the link, which `run` and `runs` leave out
  int64_t self_ns;
  bool is_interrupted; // the compiler never finished it
};

// With no pass, it is the one that the compiler died in or, failing that, the slowest. With no
// function, likewise.
bool culprit_find(struct culprit *culprit, struct database *database,
                  const struct subject_request *request, const char *pass, struct row_notes *notes,
                  struct error *error);
