// Which optimizations worked and which failed.
#pragma once

#include "model/remark_list.h"

// remark_groups.c: counts by "pass", "name", "kind", "file", "function" or "module".
size_t remark_group_columns(const char *by, struct column *columns);
bool query_remark_groups(struct database *database, const struct remark_filters *filters,
                         const char *by, size_t limit, struct row_sink *sink,
                         struct row_notes *notes, struct error *error);

// Appends the message on one line, demangled, plus "(inlined from FILE:LINE)" if `is_moved`.
void remark_append_text(struct buffer *out, const struct listed_remark *listed);
