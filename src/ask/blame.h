// Which passes removed, moved, copied or inlined the instructions of a source line.
#pragma once

#include "model/places.h"
#include "model/timeline.h"

struct blame_request {
  struct place_filter place;      // with one line
  struct history_request history; // its function, module and phase may all be NULL
};

// The rows are by function, and then in the order of the passes.
bool query_blame(struct database *database, const struct blame_request *request, size_t limit,
                 struct row_sink *sink, struct row_notes *notes, struct error *error);

// Where some of a row's values are.
enum {
  BLAME_STEP,
  BLAME_EVENT,
  BLAME_INSTRUCTIONS,
  BLAME_LEFT,
  BLAME_PASS,
  BLAME_RUN,
  BLAME_DIFF,
  BLAME_FUNCTION,
  BLAME_MODULE,
  BLAME_PHASE
};
