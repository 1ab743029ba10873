// The remarks that a scan selects: one by one, or with their copies folded and put in an order.
#pragma once

#include "model/remark_scan.h"

// One remark that stands for `count` duplicates. It is the hottest of them, or else the first.
struct listed_remark {
  struct remark remark;
  const struct stored_file *file; // where it is shown, or NULL
  uint32_t line, column;
  bool is_moved; // LLVM's own place for it is in a library
  int64_t count, function;
  // `outcome` is the final outcome of its loop or call; OUTCOME_NONE if it has none, or with
  // `as_made`. After remark_list_folding(), get it from sites_outcome(sites, copy, reported).
  enum outcome outcome, reported;
  uint32_t copy;
  int64_t samples;        // from `profile`; UNKNOWN if the recording has none
  const char *samples_of; // "loop", "line" or "function"; or NULL
  unsigned weight;
  size_t fold; // the number of its group of duplicates, from 0
  const struct stored_module *module;
};

struct remark_visitor {
  void (*visit)(struct remark_visitor *visitor, struct listed_remark *remark);
};

// Runs a started scan to its end: by rank, unless its filters say `as_made`. A `limit` of 0 visits
// all. Returns how many it left out.
int64_t remark_list(struct remark_scan *scan, size_t limit, struct remark_visitor *visitor);

// Folds as it goes, which takes less memory: it visits every remark that is the first or, so far,
// the hottest of its fold. Returns the counts by fold, to release with free().
int64_t *remark_list_folding(struct remark_scan *scan, struct remark_visitor *visitor);

// Appends the message on one line, demangled, plus "(inlined from FILE:LINE)" if `is_moved`.
void remark_append_text(struct buffer *out, const struct listed_remark *listed);
