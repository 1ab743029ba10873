// Where the front end's time went. It is a part of query_top().
#pragma once

#include "ask/top.h"

// `request->grouping` must be BY_HEADER or a later value of enum grouping.
void query_frontend(struct database *database, const struct top_request *request,
                    const struct selection *selection, struct row_sink *sink,
                    struct row_notes *notes);

// Writes the columns of such a grouping, and returns their number.
size_t frontend_columns(enum grouping grouping, struct column *out);
