// Finds and stores the source files that one stage of a log points to.
#pragma once

#include "ingest/job.h"
#include "ingest/sources.h"

struct stage_files {
  struct slice *paths; // by number in the stage; item 0 has no bytes
  size_t count;
  struct map ids; // by the hash of the path; the caller frees it
};

struct stage_files log_files_store(struct sources *sources, struct store *store,
                                   struct arena *arena, const struct log_reader *reader,
                                   const struct job *job);
