// A function's text at one point of its history, or the difference between two.
#pragma once

#include "model/timeline.h"

struct ir_request {
  struct history_request history;
  int64_t step;               // or UNKNOWN
  const char *before, *after; // passes, or NULL
  bool diff, assembly;
  unsigned style; // of enum ir_style
  size_t context;
};

// The answer is one row, which starts with these.
enum { IR_TITLE_COLUMN, IR_TEXT_COLUMN };

// assembly.c: appends the function's final assembly, from a replay of the module that emitted it.
bool query_assembly(struct database *database, const struct function_instance *where,
                    const struct ir_request *request, struct buffer *out, const char **doubt,
                    struct row_notes *notes, struct error *error);
