// Where the time went.
#pragma once

#include "model/ranking.h"

struct top_request {
  enum grouping grouping;
  struct filters filters;
  size_t limit;     // 0 for all
  const char *name; // a part of the names of the front end to keep, or NULL
};

// Adds to `notes` only the warnings that are about the filters or the front end.
bool query_top(struct database *database, const struct top_request *request, struct row_sink *sink,
               struct row_notes *notes, struct error *error);
