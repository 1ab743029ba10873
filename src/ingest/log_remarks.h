// Stores the remarks of one stage of a log.
#pragma once

#include "ingest/log_files.h"

// What all logs share. All zeros is a valid start.
struct log_remarks {
  struct sources sources;
  struct log_files files;
  struct remark_builder builder;
  VECTOR(struct remark_argument) arguments;
  VECTOR(struct remark_frame) frames;
  int64_t damaged;
};

// `symbols` and `names` have one for each unit of the stage.
void log_remarks_store(struct log_remarks *remarks, struct store *store,
                       const struct log_reader *reader, const struct job *job,
                       const struct stage_files *files, const struct slice *symbols,
                       const struct given_name *names);

// Adds the warnings that concern all logs.
void log_remarks_finish(const struct log_remarks *remarks, struct store *store);
void log_remarks_free(struct log_remarks *remarks);
