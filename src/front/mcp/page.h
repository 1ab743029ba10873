// One page of an answer's rows, short enough for a language model to read: the JSON rows of the
// command line without their nulls, and with long texts in parts.
#pragma once

#include "ask/request.h"

enum { PAGE_BYTES = 16000, PAGE_CELL_BYTES = 8000 };

struct page {
  struct row_sink sink;
  const char *const *wanted_keys; // up to a NULL. If there is none, it has all but `left_out`
  const char *left_out;           // keys, as for text_is_listed(); or NULL
  size_t text_offset;             // where the texts of the first row start
  bool is_unlimited;              // it takes all rows, whole

  const struct column *columns;
  size_t column_count;
  struct buffer rows;
  size_t row_count;
  size_t dropped;   // rows that did not fit
  bool ends_in_cut; // the last row has a text that goes on
  struct arena arena;
};

// The caller sets the four members after `sink`, and leaves the rest zero.
struct row_sink *page_start(struct page *page);
void page_free(struct page *page);

// Fails if a wanted key is not a column.
bool page_check_keys(const struct page *page, struct request *request);

// Appends the members "rows" and "omitted" and, if there is more to read, "next": the arguments to
// change for the following page.
void page_append(struct buffer *out, struct page *page, const struct request *request);
