// What the proposers that work from inclusive costs have in common.
#pragma once

#include "advise/build/change.h"
#include "base/text.h"
#include "model/inclusive.h"
#include "model/tree.h"

// Claims `share` of these costs, in the part of the process that each belongs to.
static inline void change_claim_stages(struct build_change *change, int64_t process,
                                       struct stage_costs costs, double share) {
  double llvm_ns = (double)(costs.optimizer_ns + costs.codegen_ns);
  VECTOR_PUSH(&change->claims, (struct claim){process, COST_FRONT_END,
                                              (int64_t)(share * (double)costs.frontend_ns)});
  VECTOR_PUSH(&change->claims, (struct claim){process, COST_LLVM, (int64_t)(share * llvm_ns)});
}

// Once a function's code comes from a cache, making it quicker to compile saves nothing more. So
// all changes to what one cache would hold get this `subject`: that is all of Numba's functions, or
// one Julia package. It is 0 for other functions.
static inline uint64_t jit_cache_subject(const char *host, const char *function) {
  if (strcmp(host, "julia") == 0 && !text_after(function, "Main."))
    return map_hash(function, strcspn(function, "."), 0);
  return strcmp(host, "numba") == 0 ? map_hash_string(host, 0) : 0;
}

// The first node on a line of a file that may be edited; or none.
static inline struct node survey_node_at(struct build_survey *survey, const char *path,
                                         uint32_t line) {
  const struct source *source = line ? survey_source(survey, path) : NULL;
  return source ? tree_node_at(source, source_offset(source, line, 0)) : (struct node){0};
}

// The inclusive costs in the processes of one host. The caller frees them.
static inline struct inclusive_costs
survey_inclusive_costs(struct build_survey *survey, const char *host, enum removal_costs removal) {
  struct id_set processes = {.restricted = true};
  SQL_FOR_EACH(row, survey->recording,
               "SELECT id FROM process WHERE host = ? AND subject NOT GLOB 'precompiling *'", host)
    map_add(&processes.ids, (uint64_t)column_integer(row, 0));
  struct inclusive_costs costs = {
      .reader = {survey->recording, &survey->cost, .arena = survey->arena},
      .processes = &processes,
      .removal = removal};
  inclusive_costs_compute(&costs);
  costs.processes = NULL;
  map_free(&processes.ids);
  return costs;
}
