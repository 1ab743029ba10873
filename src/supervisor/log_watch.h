// Polls the log folder while the build runs: ingests finished logs, and makes the status line.
#pragma once

#include "ingest/log.h"

// Set the first three members, and zero the rest.
struct log_watch {
  const char *folder;
  struct log_ingest *ingest;
  const char *outer_folder; // see nesting.h; or NULL

  // As of the last poll:
  int64_t live_logs, live_modules; // logs still open, and the modules finished in them
  const char *slow_path;           // the log with the pass that has run longest, if over a second
  size_t slow_depth;
  uint64_t slow_start_ns;

  struct arena poll_arena, description_arena;
  const char *description;
  uint64_t described_start_ns;
};

// Stores and deletes each log whose compiler has closed it or died. With `last`, all of them.
void log_watch_poll(struct log_watch *watch, bool last);

// The text of the status line, valid until the next poll.
const char *log_watch_status(struct log_watch *watch);

void log_watch_free(struct log_watch *watch);
