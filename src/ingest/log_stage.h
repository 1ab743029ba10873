// Turns one stage of a log into its rows in the store.
#pragma once

#include "ingest/job.h"
#include "ingest/log_inputs.h"
#include "ingest/log_remarks.h"

// The time of one pass on the unit at hand.
struct pass_total {
  uint64_t self_ns;
  uint64_t runs; // plus one, so that it is 0 only while the pass has no time on the unit
  int64_t pass;  // the store's id
};

// What the stages of one log share. All zeros but the first seven members is a valid start.
struct stage_folder {
  struct store *store;
  struct log_remarks *remarks;
  struct log_inputs *inputs;
  const struct log_reader *reader;
  const struct job *job;
  int64_t process;
  bool running;

  VECTOR(struct pass_total) totals; // by the pass's number in the log, less one
  struct pair_record *pairs;        // of the unit at hand; it has room for one more than `totals`
  size_t pair_count;
  uint32_t lto_pass; // the number of the pass that marks a pre-link pipeline
};

// Stores `folder->reader->stage`.
void stage_folder_add(struct stage_folder *folder);

void stage_folder_free(struct stage_folder *folder);
