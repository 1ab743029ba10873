// Stores the remarks of one stage of a log, and finds the files that they point to.
#pragma once

#include "ingest/job.h"
#include "ingest/sources.h"

// What all logs share. All zeros is a valid start.
struct log_remarks {
  struct sources sources;
  struct remark_builder builder;
  VECTOR(struct remark_argument) arguments;
  VECTOR(struct remark_frame) frames;
  int64_t damaged;
};

// `symbols` has one for each unit of the stage.
void log_remarks_store(struct log_remarks *remarks, struct store *store,
                       const struct log_reader *reader, const struct job *job,
                       const struct slice *symbols);

// Adds the warnings that concern all logs.
void log_remarks_finish(const struct log_remarks *remarks, struct store *store);
void log_remarks_free(struct log_remarks *remarks);
