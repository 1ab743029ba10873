// Whether modules replay exactly.
#pragma once

#include "base/output_file.h"
#include "model/selection.h"
#include "rerun/replay.h"

struct replays_request {
  const char *module;         // a filter, or NULL for all
  struct output_file *output; // where to put what the one module emits, or NULL
  struct replay_options replay;
};

// Sets `inexact` to the number of those that did not.
bool query_replays(struct database *database, const struct replays_request *request,
                   struct row_sink *sink, int64_t *inexact, struct error *error);
