// Adding up time by pair, function, module, pass or template, and keeping the largest.
#pragma once

#include "model/cost.h"
#include "model/selection.h"

// In the order of the choices of `top --by`. frontend.c ranks the last three, which must stay in
// the order of enum frontend_kind.
enum grouping {
  BY_PAIR,
  BY_FUNCTION,
  BY_MODULE,
  BY_PASS,
  BY_TEMPLATE,
  BY_PACKAGE, // ask/top_packages.c adds these up from the modules
  BY_HEADER,
  BY_INSTANTIATION,
  BY_TEMPLATE_SET
};

struct ranked {
  int64_t id;   // of the function, module, pass or template; 0 for all that is no template
  int64_t pass; // of a pair
  int64_t self_ns;
  int64_t count;                    // runs of a pass, or copies of a template
  int64_t instructions, code_bytes; // of a template's copies
  int64_t cpu_ns, frontend_ns;      // of a whole module, from ranking_of_modules()
};

struct ranking {
  VECTOR(struct ranked) rows; // largest first
  int64_t omitted;
};

// A `limit` of 0 keeps all. Free the rows with VECTOR_FREE.
struct ranking ranking_compute(struct database *database, enum grouping grouping,
                               const struct selection *selection, size_t limit);

// Whether it has only some of the passes or functions of its modules.
static inline bool selection_splits_modules(const struct selection *selection) {
  return selection->passes.restricted || selection->functions.restricted;
}

// Ranks by the whole compile or, if selection_splits_modules(), by the time of what is selected.
struct ranking ranking_of_modules(struct database *database, const struct build_cost *cost,
                                  const struct selection *selection, size_t limit);
