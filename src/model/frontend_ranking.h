// Adding up the front end's time by header, instantiation or template set, and keeping the largest.
#pragma once

#include "model/cost.h"
#include "model/selection.h"
#include "store/digests.h"
#include "store/writer.h"

// Names are ids in the table `frontend_name`.
struct frontend_total {
  int64_t name, total_ns, self_ns, count, modules;
  int64_t parent; // the including header or enclosing instantiation with most of its time
  int64_t parent_ns, last_module; // only while it is added up
};

struct frontend_request {
  struct database *database;
  const struct build_cost *cost;
  enum frontend_kind kind;
  struct id_set modules, names;
  size_t limit; // 0 for all
};

struct frontend_ranking {
  VECTOR(struct frontend_total) rows; // largest first
  int64_t omitted;
};

// Free the rows with VECTOR_FREE.
struct frontend_ranking frontend_ranking_compute(const struct frontend_request *request);

void frontend_ranking_make(struct digest_update *update);
