// What changed between two builds: in all, or in the history of one function.
#pragma once

#include "compare/comparison.h"
#include "model/timeline.h"

// What `diff --allow-missing` takes.
#define GAP_NAMES                                                                                  \
  "cache, gcc, compiler, link, remote, build, recording, remarks, outdated, assembly, "            \
  "unbuilt or sizes"

// The columns of query_diff().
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

// `notes->title` gets the totals, and `notes->warnings` what could not be compared.
bool query_diff(struct comparison *comparison, size_t limit, struct row_sink *sink,
                struct row_notes *notes, struct error *error);

// Rows: first the passes at which the two histories diverge, then those that contribute most to the
// size difference. `first_diff` gets the IR diff at the first divergence.
bool query_diff_function(struct database *const databases[SIDES],
                         const struct history_request *request, size_t limit, struct row_sink *sink,
                         struct buffer *first_diff, struct row_notes *notes, struct error *error);

// Turns the `request` that found `subject` in NEW into one that finds the same function in OLD.
bool diff_find_partner(struct database *old, const struct subject *subject,
                       struct subject_request *request, struct error *error);
