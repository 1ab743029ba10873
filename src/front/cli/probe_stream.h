// The table of all of a binary's probes, printed as it comes. A table that fits its columns to its
// cells would have to hold them first, in several times the memory of the probes themselves.
#pragma once

#include "base/buffer.h"
#include "model/rows.h"

struct probe_stream {
  struct row_sink sink;
  struct row_notes *notes; // its title is printed first, and then removed
  const struct column *columns;
  struct buffer text;
};

// Returns the sink to give to query_probes(), with a request for people.
struct row_sink *probe_stream_start(struct probe_stream *stream, struct row_notes *notes);

// Prints what is left, and frees it.
void probe_stream_finish(struct probe_stream *stream);
