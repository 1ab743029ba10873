// The columns that the viewer's page gets besides a question's own. They hold the short forms that
// it shows (see names/short.h), so that rows are sorted and filtered by what the user sees.
//
// Rows with a "function" or an "inlinee" get "short_name" and "last_name". Remarks get
// "short_text". Rows with a "phase" get "lto_phase".
#pragma once

#include "base/buffer.h"
#include "model/rows.h"

// A sink that passes each row on to `next` with those columns at its end.
struct short_columns {
  struct row_sink sink, *next;
  VECTOR(struct column) columns;
  VECTOR(struct value) values;
  size_t own_count;
  size_t name_column, text_column, phase_column; // each is `own_count` if there is none
  struct buffer name, text;
};

// `adder` is all zeros, or was started before. `columns` are those of rows that come without a call
// of begin(), and may be NULL.
void short_columns_start(struct short_columns *adder, const struct column *columns, size_t count,
                         struct row_sink *next);
void short_columns_free(struct short_columns *adder);

// The phase of a module, or NULL for "compile" and "jit", which the page does not show.
const char *lto_phase(const char *phase);
