// Which optimizations worked and which failed.
#pragma once

#include "model/remark_list.h"

// With `filters->as_made` each remark is a row. Else copies are folded, and the rows are ranked.
bool query_remarks(struct database *database, const struct remark_filters *filters, size_t limit,
                   struct row_sink *sink, struct row_notes *notes, struct error *error);

// remark_groups.c: counts by "pass", "name", "kind", "file", "function" or "module".
bool remark_groups_exist(const char *by);
bool query_remark_groups(struct database *database, const struct remark_filters *filters,
                         const char *by, size_t limit, struct row_sink *sink,
                         struct row_notes *notes, struct error *error);

// Its message on one line, with source names, and where it came from if it was moved.
void remark_append_text(struct buffer *out, const struct listed_remark *listed);
