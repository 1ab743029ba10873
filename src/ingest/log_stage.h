// Turns one stage of a log into its rows in the store.
#pragma once

#include "base/map.h"
#include "ingest/job.h"
#include "store/writer.h"

// The time of one pass on the unit at hand.
struct pass_total {
  struct pair_record pair;
  uint32_t shared; // the index of the total that counts for this pass: its own, or a namesake's
  bool touched;
};

// What the stages of one log share. All zeros but the first five members is a valid start.
struct stage_folder {
  struct store *store;
  const struct log_reader *reader;
  const struct job *job;
  int64_t process;
  bool running;

  VECTOR(struct pass_total) totals; // by the pass's number in the log, less one
  struct map total_of_id;           // by its id in the store
  VECTOR(struct pass_total *) touched;
  VECTOR(struct pair_record) pairs;
  uint32_t lto_pass; // the number of the pass that marks a pre-link pipeline
};

// Stores `folder->reader->stage`.
void stage_folder_add(struct stage_folder *folder);

void stage_folder_free(struct stage_folder *folder);
