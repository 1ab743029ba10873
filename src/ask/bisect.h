// What the text form of `bisect` shares with the question.
#pragma once

#include "ask/request.h"

// clang-format off
#define BISECT_COLUMN_LIST(X)                                                                      \
  X(BISECTED_MODULE, "module", "module", COLUMN_TEXT, NEVER_NULL)                                  \
  X(BISECTED_FUNCTION, "function", "function", COLUMN_TEXT, OR_NULL)                               \
  X(BISECTED_SYMBOL, "symbol", NULL, COLUMN_TEXT, OR_NULL)                                         \
  X(BISECTED_INLINED_INTO, "inlined_into", NULL, COLUMN_TEXT, OR_NULL)                             \
  X(BISECTED_PASS, "pass", "pass", COLUMN_TEXT, OR_NULL)                                           \
  X(BISECTED_PHASE, "phase", NULL, COLUMN_TEXT, OR_NULL)                                           \
  X(BISECTED_STEP, "step", "step", COLUMN_INTEGER, OR_NULL)                                        \
  X(BISECTED_FILE, "file", "file", COLUMN_TEXT, OR_NULL)                                           \
  X(BISECTED_LINE, "line", "line", COLUMN_INTEGER, OR_NULL)                                        \
  X(BISECTED_LINES, "lines", NULL, COLUMN_JSON, NEVER_NULL)                                        \
  X(BISECTED_KIND, "kind", "kind", COLUMN_TEXT, OR_NULL)                                           \
  X(BISECTED_CAUSE, "cause", NULL, COLUMN_TEXT, OR_NULL)                                           \
  X(BISECTED_CONFIRMED_BY, "confirmed_by", NULL, COLUMN_TEXT, OR_NULL)                             \
  X(BISECTED_EVIDENCE, "evidence", NULL, COLUMN_TEXT, NEVER_NULL)                                  \
  X(BISECTED_IR_BEFORE, "ir_before", NULL, COLUMN_TEXT, OR_NULL)                                   \
  X(BISECTED_IR_AFTER, "ir_after", NULL, COLUMN_TEXT, OR_NULL)                                     \
  X(BISECTED_IR_DIFF, "ir_diff", NULL, COLUMN_TEXT, OR_NULL)                                       \
  X(BISECTED_TRIALS, "trials", NULL, COLUMN_COUNT, NEVER_NULL)
// clang-format on
enum bisect_column { BISECT_COLUMN_LIST(COLUMN_NAME) BISECTED_COLUMNS };

#define DEFAULT_REPRODUCER "repro"

struct culprit;

// The request's `text_form_data`.
struct bisect_extras {
  void (*log)(const char *line); // tells of each step; may be NULL
  // Writes the reproducer of a pass run of this recording. For the texts, see
  // `miscompile` and `source_fault` in struct repro_request.
  bool (*write_reproducer)(struct request *request, struct database *recording,
                           const struct culprit *culprit, const char *failure,
                           const char *source_fault);

  // ---- Set by the question
  struct map sources;  // a row's lines, ready to print, by the map_hash_string() of its `lines`
  string_list closing; // sentences for after the rows
};

static inline void bisect_extras_free(struct bisect_extras *extras) {
  map_free(&extras->sources);
  VECTOR_FREE(&extras->closing);
}
