// Two levels of the tree of modules, functions and passes, with the largest parts of each.
#pragma once

#include "model/rows.h"
#include "store/database.h"

struct breakdown_request {
  bool by_bytes;            // and not by time; then the tree ends at functions
  int64_t module, function; // whose parts are wanted; both 0 for the build's
  size_t skipped;           // of the largest parts, to see into the rest
};

// Each row of level 0 is followed by its own parts, of level 1. What is too small to show is a row
// of the kind "rest", so the rows of a level add up.
bool query_breakdown(struct database *database, const struct breakdown_request *request,
                     struct row_sink *sink, struct error *error);

// Time per pass on one function, the longest first.
bool query_passes_of(struct database *database, int64_t function, struct row_sink *sink,
                     struct error *error);
