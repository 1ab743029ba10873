// Filtering, sorting and paging the rows of any question, in that order.
#pragma once

#include "model/rows.h"

// Without a direction, numbers come largest first and texts from A to Z. Nulls always come last.
// A "location" sorts by its file, line and column. Where rows have a "unit", the figures of each
// unit stay together.
enum sort_direction { SORT_BY_TYPE, SORT_ASCENDING, SORT_DESCENDING };

struct arrangement {
  const char *sort; // a column's key, or NULL to keep the order
  enum sort_direction direction;
  // Keeps the rows that have this text, in any case, in a column that a table shows. If no column
  // has a heading, all count. NULL keeps all rows.
  const char *filter;
  const char *filtered_keys; // the shown columns, for text_is_listed(); or NULL for the rule above
  size_t offset, limit;      // a limit of 0 stands for all
};

// A sink that passes the wanted rows on to `next`. Rows stream through unless they are sorted, and
// then it holds at most twice `offset + limit` of them.
struct arranger {
  struct row_sink sink, *next;
  struct arrangement wanted;
  struct row_notes *notes;

  // For the "Next:" hint. Set `key` to a column before the first row. `text` then gets that
  // column's value in the first row shown, skipping placeholders such as "(module)" and, if
  // `needed_key` is set, rows that are null in that column.
  struct {
    const char *key, *needed_key, *text;
    size_t column, needed_column;
  } first;

  const struct column *columns; // unless begin() gives others before the first row
  bool has_begun;
  const char *known_keys; // all column keys, for the error; NULL unless `wanted.sort` is unknown
  size_t column_count, sort_column, matched, passed_on;
  size_t unit_column; // `column_count` unless it decides before `sort_column`
  bool sorts_places;
  VECTOR(size_t) searched_columns;
  VECTOR(struct held_row *) held;
  bool is_full; // the first `offset + limit` of `held` are in order, and all others were dropped
};

// `columns` may be NULL.
void arranger_start(struct arranger *arranger, struct arrangement wanted,
                    const struct column *columns, size_t column_count, struct row_sink *next,
                    struct row_notes *notes);

// After the last row: passes on the sorted rows, or drops them unless the answer `is_complete`.
void arranger_flush(struct arranger *arranger, bool is_complete);

// Flushes and frees it. The rows that matched the filter and were not passed on are added to the
// notes' `omitted`.
void arranger_finish(struct arranger *arranger, bool is_complete);
