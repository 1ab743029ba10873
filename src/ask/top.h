// Where the time went.
#pragma once

#include "model/ranking.h"

struct top_request {
  enum grouping grouping;
  struct filters filters;
  size_t limit;     // 0 for all
  const char *name; // keep only headers or templates whose name contains this; or NULL
};

// Adds to `notes` only the warnings that are about the filters or the front end.
bool query_top(struct database *database, const struct top_request *request, struct row_sink *sink,
               struct row_notes *notes, struct error *error);

// frontend.c: the same for BY_HEADER and the later groupings, and their columns.
void query_frontend(struct database *database, const struct top_request *request,
                    const struct selection *selection, struct row_sink *sink,
                    struct row_notes *notes);
size_t frontend_columns(enum grouping grouping, struct column *out);
