// Markdown, as GitHub and GitLab read it. Text from a recording stays text: it makes no link,
// mention, tag or table cell.
#pragma once

#include "base/buffer.h"
#include "model/rows.h"

void markdown_append_text(struct buffer *out, const char *text);

// Lines of code as a block, in the given language.
void markdown_append_block(struct buffer *out, const char *language, const char *lines);

// Gathers the columns that have a heading. Start it with markdown_table_start(), give its `sink` to
// a query, and free its `text`. That stays empty without rows.
struct markdown_table {
  struct row_sink sink;
  const struct column *columns;
  size_t column_count;
  size_t most_bytes; // rows that would pass this are only counted
  int64_t omitted;
  struct buffer text;
};

void markdown_table_start(struct markdown_table *table, size_t most_bytes);
