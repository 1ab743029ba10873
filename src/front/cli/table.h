// Rows as a table for people.
#pragma once

#include "base/buffer.h"
#include "model/rows.h"

struct table_column {
  size_t index; // in a row's values
  enum column_type type;
  bool numeric;
  size_t width;
};

// Start one with table_start(), and give its `sink` to a query.
struct table {
  struct row_sink sink;
  VECTOR(struct table_column) columns;
  string_list cells; // row after row, the headings first
  struct arena arena;
};

void table_start(struct table *table);

// Prints the table, if it has rows. On a terminal, long text is shortened to fit.
void table_print(struct table *table, FILE *stream, const char *indent);

void table_free(struct table *table);
