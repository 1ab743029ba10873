// Where a function's size came from, by the remarks of the inliner and the unroller.
#pragma once

#include "advise/evidence.h"

struct growth_subject {
  struct database *database;
  const struct evidence *evidence; // of its module
  int64_t module;
  const char *symbol;
  int64_t before, after; // IR instructions; `after` is 0 if it was inlined everywhere
};

// `cause` is a clause, or NULL if the function did not grow much by inlining.
struct inlining_finding {
  const char *cause, *advice;
  struct spot place; // of the function that is best not inlined, if there is just one
};

struct inlining_finding growth_by_inlining(struct arena *arena,
                                           const struct growth_subject *subject);

// A clause, or NULL if the function did not grow much that way.
const char *growth_by_unrolling(struct arena *arena, const struct growth_subject *subject);
