// How a query hands over its answer: typed rows, one at a time, to a sink that knows the format.
#pragma once

#include "base/arena.h"
#include "base/value.h"
#include "base/vector.h"

// The type of a column's values, and how a table shows them to a person.
enum column_type {
  COLUMN_TEXT,
  COLUMN_PROSE, // text that a table leaves blank where it is null
  COLUMN_BOOLEAN,
  COLUMN_JSON, // an array or an object
  COLUMN_ANY,  // a number in some rows, and text in others
  // The rest are numbers.
  COLUMN_INTEGER, // an id or a line
  COLUMN_COUNT,
  COLUMN_CHANGE, // a count with its sign
  COLUMN_NANOSECONDS,
  COLUMN_REAL,
  COLUMN_SHARE,
};

struct column {
  const char *key;     // in JSON and CSV; part of the public contract
  const char *heading; // in a table; NULL to leave the column out there
  enum column_type type;
  enum { OR_NULL, NEVER_NULL } presence;
};

static inline bool column_is_number(const struct column *column) {
  return column->type >= COLUMN_INTEGER;
}

// `columns` stays valid until the query returns; `values` only during the call of row().
struct row_sink {
  void (*begin)(struct row_sink *sink, const struct column *columns, size_t count);
  void (*row)(struct row_sink *sink, const struct value *values);
};

// A no-op `begin`, for a sink that already knows its columns.
static inline void row_sink_ignore_columns(struct row_sink *sink, const struct column *columns,
                                           size_t count) {
  (void)sink, (void)columns, (void)count;
}

// What goes with the rows. All zeros is empty.
struct row_notes {
  int64_t omitted;   // rows beyond the limit
  const char *title; // a line above a table, or NULL
  bool counts_hidden;
  int64_t hidden;          // what is left out as unlikely to matter
  const char *hidden_note; // a line on that, or NULL
  string_list warnings;
  struct arena arena; // holds the warnings
};

void row_notes_warn(struct row_notes *notes, const char *format, ...) PRINTF_LIKE(2);

// Puts copies of `warnings` before the warnings already in `notes`, without duplicates.
void row_notes_warn_first(struct row_notes *notes, const string_list *warnings);

static inline void row_notes_free(struct row_notes *notes) {
  VECTOR_FREE(&notes->warnings);
  arena_free(&notes->arena);
}

// Columns that code refers to by name are declared once, in a macro that applies its argument to
// each column's name and `struct column`. These two make the enum and the array from such a list.
#define COLUMN_NAME(name, ...) name,
#define COLUMN_ITEM(name, ...) {__VA_ARGS__},
