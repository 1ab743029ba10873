// Stores what one stage of a log holds for a replay, and the IR that it holds.
#pragma once

#include "ingest/job.h"
#include "store/writer.h"

// What all logs share. All zeros is a valid start; free the map afterwards.
struct log_inputs {
  struct map assets; // their hashes, by path and time of change
};

// `symbols` has one for each unit of the stage.
void log_inputs_store(struct log_inputs *inputs, struct store *store,
                      const struct log_reader *reader, const struct job *job,
                      const struct job_module *module, const struct slice *symbols);

// log_histories.c. The ids are the store's, by the log's numbers less one.
void log_histories_store(struct store *store, const struct log_reader *reader,
                         const int64_t *function_ids, const int64_t *pass_ids);
