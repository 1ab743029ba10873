// What changed between two builds: in all, or in the history of one function.
#pragma once

#include "compare/comparison.h"
#include "model/timeline.h"

// What `diff --allow-missing` takes.
#define GAP_NAMES                                                                                  \
  "cache, gcc, compiler, link, remote, build, recording, remarks, outdated, assembly, "            \
  "unbuilt or sizes"

// The columns of `diff`.
enum {
  DIFF_CHANGE,
  DIFF_DIRECTION,
  DIFF_OPTIMIZATION,
  DIFF_FUNCTION,
  DIFF_SYMBOL,
  DIFF_KEY,
  DIFF_MODULE,
  DIFF_MODULE_ID,
  DIFF_FILE,
  DIFF_LINE,
  DIFF_OLD_LINE,
  DIFF_LOCATION,
  DIFF_PASS,
  DIFF_CALLEE,
  DIFF_OLD,
  DIFF_NEW,
  DIFF_UNIT,
  DIFF_CLOCK,
  DIFF_CAUSE,
  DIFF_BY,
  DIFF_OUTCOME,
  DIFF_OLD_OUTCOME,
  DIFF_COLUMNS
};

// Turns the `request` that found `subject` in NEW into one that finds the same function in OLD.
bool diff_find_partner(struct database *old, const struct subject *subject,
                       struct subject_request *request, struct error *error);
