// The verdicts of `diff --fail-on`, and the gaps that kept them from passing, in each format.
#pragma once

#include "compare/gates.h"

typedef VECTOR(struct gate) gate_list;

void diff_gates_print(FILE *stream, const gate_list *gates, const struct comparison *comparison,
                      bool shows_passed);
void diff_gates_append_markdown(struct buffer *out, const gate_list *gates,
                                const struct comparison *comparison);

// The member "gates" of a JSON object, after a comma.
void diff_gates_append_json(struct buffer *out, const gate_list *gates,
                            const struct comparison *comparison);
