// What changed between two builds: in all, or in the history of one function.
#pragma once

#include "compare/comparison.h"
#include "model/timeline.h"

// What `diff --allow-missing` takes.
#define GAP_NAMES                                                                                  \
  "cache, gcc, compiler, link, remote, build, recording, remarks, outdated, assembly, "            \
  "unbuilt or sizes"

// The columns of `diff`.
#define DIFF_COLUMN_LIST(X)                                                                        \
  X(DIFF_CHANGE, "change", NULL, COLUMN_TEXT, NEVER_NULL)                                          \
  X(DIFF_DIRECTION, "direction", NULL, COLUMN_TEXT, NEVER_NULL)                                    \
  X(DIFF_OPTIMIZATION, "optimization", NULL, COLUMN_TEXT, OR_NULL)                                 \
  X(DIFF_FUNCTION, "function", NULL, COLUMN_TEXT, OR_NULL)                                         \
  X(DIFF_SYMBOL, "symbol", NULL, COLUMN_TEXT, OR_NULL)                                             \
  X(DIFF_KEY, "key", NULL, COLUMN_TEXT, OR_NULL)                                                   \
  X(DIFF_MODULE, "module", NULL, COLUMN_TEXT, OR_NULL)                                             \
  X(DIFF_MODULE_ID, "module_id", NULL, COLUMN_INTEGER, OR_NULL)                                    \
  X(DIFF_FILE, "file", NULL, COLUMN_TEXT, OR_NULL)                                                 \
  X(DIFF_LINE, "line", NULL, COLUMN_INTEGER, OR_NULL)                                              \
  X(DIFF_OLD_LINE, "old_line", NULL, COLUMN_INTEGER, OR_NULL)                                      \
  X(DIFF_LOCATION, "location", NULL, COLUMN_TEXT, OR_NULL)                                         \
  X(DIFF_PASS, "pass", NULL, COLUMN_TEXT, OR_NULL)                                                 \
  X(DIFF_CALLEE, "callee", NULL, COLUMN_TEXT, OR_NULL)                                             \
  X(DIFF_OLD, "old", NULL, COLUMN_ANY, OR_NULL)                                                    \
  X(DIFF_NEW, "new", NULL, COLUMN_ANY, OR_NULL)                                                    \
  X(DIFF_UNIT, "unit", NULL, COLUMN_TEXT, OR_NULL)                                                 \
  X(DIFF_CLOCK, "clock", NULL, COLUMN_TEXT, OR_NULL)                                               \
  X(DIFF_CAUSE, "cause", NULL, COLUMN_TEXT, OR_NULL)                                               \
  X(DIFF_BY, "by", NULL, COLUMN_CHANGE, OR_NULL)                                                   \
  X(DIFF_OUTCOME, "outcome", NULL, COLUMN_TEXT, OR_NULL)                                           \
  X(DIFF_OLD_OUTCOME, "old_outcome", NULL, COLUMN_TEXT, OR_NULL)                                   \
  X(DIFF_RUN_OF, "run_of", NULL, COLUMN_TEXT, OR_NULL)                                             \
  X(DIFF_RUN_OLD, "run_old", NULL, COLUMN_INTEGER, OR_NULL)                                        \
  X(DIFF_RUN_NEW, "run_new", NULL, COLUMN_INTEGER, OR_NULL)                                        \
  X(DIFF_RUN_UNIT, "run_unit", NULL, COLUMN_TEXT, OR_NULL)
enum { DIFF_COLUMN_LIST(COLUMN_NAME) DIFF_COLUMNS };

// Turns the `request` that found `subject` in NEW into one that finds the same function in OLD.
bool diff_find_partner(struct database *old, const struct subject *subject,
                       struct subject_request *request, struct error *error);
