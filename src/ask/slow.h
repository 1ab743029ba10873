// Why the costliest parts of a build took so long: front ends, constants, passes on functions, and
// templates that add up.
#pragma once

#include "advise/library_uses.h"
#include "advise/slow/front_end.h"

// Each finding, from SLOW_BY_CONSTANT to SLOW_BY_PASS, is a clause, or null where it does not hold.
#define SLOW_COLUMN_LIST(X)                                                                        \
  X(SLOW_NS, "self_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL)                                      \
  X(SLOW_SHARE, "share", NULL, COLUMN_SHARE, NEVER_NULL)                                           \
  X(SLOW_KIND, "kind", NULL, COLUMN_TEXT, NEVER_NULL)                                              \
  X(SLOW_PASS, "pass", NULL, COLUMN_TEXT, OR_NULL)                                                 \
  X(SLOW_FUNCTION, "function", NULL, COLUMN_TEXT, OR_NULL)                                         \
  X(SLOW_MODULE, "module", NULL, COLUMN_TEXT, OR_NULL)                                             \
  X(SLOW_FILE, "file", NULL, COLUMN_TEXT, OR_NULL)                                                 \
  X(SLOW_LINE, "line", NULL, COLUMN_INTEGER, OR_NULL)                                              \
  X(SLOW_CAUSE, "cause", NULL, COLUMN_TEXT, OR_NULL)                                               \
  X(SLOW_ADVICE, "advice", NULL, COLUMN_TEXT, OR_NULL)                                             \
  X(SLOW_BY_CONSTANT, "by_constant", NULL, COLUMN_TEXT, OR_NULL)                                   \
  X(SLOW_BY_HEADERS, "by_headers", NULL, COLUMN_TEXT, OR_NULL)                                     \
  X(SLOW_BY_INSTANTIATION, "by_instantiation", NULL, COLUMN_TEXT, OR_NULL)                         \
  X(SLOW_BY_LIBRARY, "by_library", NULL, COLUMN_TEXT, OR_NULL)                                     \
  X(SLOW_BY_EXPANSION, "by_expansion", NULL, COLUMN_TEXT, OR_NULL)                                 \
  X(SLOW_BY_DEBUG, "by_debug_records", NULL, COLUMN_TEXT, OR_NULL)                                 \
  X(SLOW_BY_SIZE, "by_size", NULL, COLUMN_TEXT, OR_NULL)                                           \
  X(SLOW_BY_INLINING, "by_inlining", NULL, COLUMN_TEXT, OR_NULL)                                   \
  X(SLOW_BY_UNROLLING, "by_unrolling", NULL, COLUMN_TEXT, OR_NULL)                                 \
  X(SLOW_BY_COPIES, "by_copies", NULL, COLUMN_TEXT, OR_NULL)                                       \
  X(SLOW_BY_PASS, "by_pass", NULL, COLUMN_TEXT, OR_NULL)                                           \
  X(SLOW_VARIABLE, "variable", NULL, COLUMN_TEXT, OR_NULL)                                         \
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

// ---- For the files of this question

// A row that is being explained. Its strings are in the notes' arena.
struct slow_row {
  struct value values[SLOW_COLUMNS];
  const char *advice[SLOW_COLUMNS]; // for each finding
  const char *otherwise;            // the cause if there is no finding
};

static inline void slow_row_find(struct slow_row *row, enum slow_column finding, const char *clause,
                                 const char *advice) {
  row->values[finding] = value_text(clause);
  row->advice[finding] = clause ? advice : NULL;
}

// A part of the build that may get a row. Only those that do are explained, since that can be slow.
struct slow_part {
  int64_t ns;
  void (*explain)(void *data, const struct slow_part *part, struct slow_row *row);
  void *data;
  int64_t id, pass, count; // for `explain`
  int64_t rank_ns; // if it is more than `ns`: all passes on the function, for its slowest pass
};

typedef VECTOR(struct slow_part) slow_part_list;

struct slow_query {
  struct study study;
  struct selection selection;
  bool is_narrowed; // by a filter; then even parts under LEAST_CAUSE_SHARE get rows
  size_t tries;     // how many front ends, and how many functions, may be compiled again
  size_t most_pairs;
  slow_part_list parts;
};

static inline bool slow_query_wants(const struct slow_query *query, int64_t ns) {
  return query->is_narrowed || cost_share(&query->study.cost, ns) >= LEAST_CAUSE_SHARE;
}

// slow_front_ends.c
struct slow_front_ends {
  struct slow_query *query;
  struct traced_front_ends traced;
};
void slow_front_ends_add(struct slow_front_ends *front_ends);

// slow_library.c. It fills in `uses`. Free that after the last part is explained.
void slow_library_add(struct slow_query *query, struct library_uses *uses);

// slow_passes.c. Free the result after the last part is explained.
struct slow_passes *slow_passes_add(struct slow_query *query);
void slow_passes_free(struct slow_passes *passes);
