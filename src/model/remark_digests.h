// Counting and ranking the remarks of a large recording from digests, for a scan that selects them
// only by pass, name, kind, module or phase.
#pragma once

#include "model/remark_folds.h"
#include "store/digests.h"

// The remarks of one module that are alike in all of this.
struct remark_total {
  int64_t module, count;
  enum remark_type type;
  const char *pass, *name; // as LLVM gave them
};

struct remark_total_visitor {
  void (*visit)(struct remark_total_visitor *visitor, const struct remark_total *total);
};

// Each takes the place of running a started scan to its end, and returns false if it cannot.

// Visits the totals of the remarks that are shown, in the order in which the first of each was
// made.
bool remark_digests_count(struct remark_scan *scan, struct remark_total_visitor *visitor);

// Leaves the first `limit` folds in `folding`, in their order, and sets `count` to that of all.
bool remark_digests_fold(struct remark_scan *scan, size_t limit, struct folding *folding,
                         size_t *count);

void remark_digests_make(struct digest_update *update);
