// The answer of `diff` for people: on a terminal, or as a comment on a pull request.
#pragma once

#include "compare/gates.h"
#include "front/export/markdown.h"

// Turns the rows of `diff`, whose figures have several units, into rows of text.
struct diff_view {
  struct row_sink sink;
  struct row_sink *next;
  struct arena *arena;
  const char *function, *module; // of the first row that `diff --function` can say more on
  const char *lost_at;           // the place of the first row, if that is a lost optimization
  size_t row_count;
};

// Returns the sink to give to the query.
struct row_sink *diff_view_start(struct diff_view *view, struct arena *arena,
                                 struct row_sink *next);

typedef VECTOR(struct gate) gate_list;

struct diff_comment {
  const struct markdown_table *table;
  const struct row_notes *notes;
  const gate_list *gates;
  const struct comparison *comparison; // which the gates have judged
  const char *ir_diff, *next;          // either may be NULL
};

void diff_view_print_comment(const struct diff_comment *comment);

// diff_gates.c. The verdicts of --fail-on, and the gaps that kept them from passing, in each
// format.
void diff_gates_print(FILE *stream, const gate_list *gates, const struct comparison *comparison,
                      bool shows_passed);
void diff_gates_append_markdown(struct buffer *out, const gate_list *gates,
                                const struct comparison *comparison);

// The member "gates" of a JSON object, after a comma.
void diff_gates_append_json(struct buffer *out, const gate_list *gates,
                            const struct comparison *comparison);
