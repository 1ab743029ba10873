// Where LLVM's time went.
#pragma once

#include "query/ranking.h"

struct top_request {
  enum grouping grouping;
  struct filters filters;
  size_t limit; // 0 for all
};

// False if `name` is not "pair", "function", "module", "pass" or "template".
bool top_parse_grouping(const char *name, enum grouping *grouping);

// Adds to `notes` only the warnings that are about the filters.
bool query_top(struct database *database, const struct top_request *request, struct row_sink *sink,
               struct row_notes *notes, struct error *error);
