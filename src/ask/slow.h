// Why the costliest pairs of a pass and a function took so long, and which templates add up.
#pragma once

#include "model/rows.h"

// Each of the five findings is a clause, or null where it does not hold.
#define SLOW_COLUMN_LIST(X)                                                                        \
  X(SLOW_NS, "self_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL)                                      \
  X(SLOW_SHARE, "share", NULL, COLUMN_SHARE, NEVER_NULL)                                           \
  X(SLOW_PASS, "pass", NULL, COLUMN_TEXT, OR_NULL)                                                 \
  X(SLOW_FUNCTION, "function", NULL, COLUMN_TEXT, OR_NULL)                                         \
  X(SLOW_MODULE, "module", NULL, COLUMN_TEXT, OR_NULL)                                             \
  X(SLOW_CAUSE, "cause", NULL, COLUMN_TEXT, OR_NULL)                                               \
  X(SLOW_ADVICE, "advice", NULL, COLUMN_TEXT, OR_NULL)                                             \
  X(SLOW_BY_SIZE, "by_size", NULL, COLUMN_TEXT, OR_NULL)                                           \
  X(SLOW_BY_INLINING, "by_inlining", NULL, COLUMN_TEXT, OR_NULL)                                   \
  X(SLOW_BY_UNROLLING, "by_unrolling", NULL, COLUMN_TEXT, OR_NULL)                                 \
  X(SLOW_BY_COPIES, "by_copies", NULL, COLUMN_TEXT, OR_NULL)                                       \
  X(SLOW_BY_PASS, "by_pass", NULL, COLUMN_TEXT, OR_NULL)                                           \
  X(SLOW_TEMPLATE, "template", NULL, COLUMN_TEXT, OR_NULL)                                         \
  X(SLOW_COPIES, "copies", NULL, COLUMN_COUNT, OR_NULL)                                            \
  X(SLOW_INSTRUCTIONS, "instructions", NULL, COLUMN_COUNT, OR_NULL)                                \
  X(SLOW_SIZE_RATIO, "size_ratio", NULL, COLUMN_REAL, OR_NULL)                                     \
  X(SLOW_COST_RATIO, "cost_ratio", NULL, COLUMN_REAL, OR_NULL)                                     \
  X(SLOW_SYMBOL, "symbol", NULL, COLUMN_TEXT, OR_NULL)                                             \
  X(SLOW_KEY, "key", NULL, COLUMN_TEXT, OR_NULL)                                                   \
  X(SLOW_MODULE_ID, "module_id", NULL, COLUMN_INTEGER, OR_NULL)                                    \
  X(SLOW_PHASE, "phase", NULL, COLUMN_TEXT, OR_NULL)                                               \
  X(SLOW_CLOCK, "clock", NULL, COLUMN_TEXT, OR_NULL)
enum slow_column { SLOW_COLUMN_LIST(COLUMN_NAME) SLOW_COLUMNS };
