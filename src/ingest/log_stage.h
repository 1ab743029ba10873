// Turns one stage of a log into its rows in the store.
#pragma once

#include "ingest/log_inputs.h"
#include "ingest/log_remarks.h"

// The time of one pass on the current unit.
struct pass_total {
  uint64_t self_ns;
  uint64_t runs; // the number of runs plus one; 0 until the pass is seen on this unit
  int64_t pass;  // the store's id
};

// State shared by the stages of one log. Set the first seven members, and zero the rest.
struct stage_ingest {
  struct store *store;
  struct log_remarks *remarks;
  struct log_inputs *inputs;
  const struct log_reader *reader;
  const struct job *job;
  int64_t process;
  bool running;

  VECTOR(struct pass_total) totals; // item 0 is the log's pass 1
  struct pair_record *pairs; // the current unit's time in each pass; room for totals.count + 1
  size_t pair_count;
  uint32_t lto_pass; // the number of NameAnonGlobalPass, which only pre-link pipelines run
};

// Stores `ingest->reader->stage`.
void stage_ingest_add(struct stage_ingest *ingest);

void stage_ingest_free(struct stage_ingest *ingest);

// log_code.c. They store the origin of the code's bytes, and the size of the object. `function_ids`
// has one for each unit of the stage.
void log_code_store(struct store *store, const struct logged_stage *stage,
                    const struct stage_files *files, const int64_t *function_ids);
void log_code_store_object_size(struct store *store, const struct logged_stage *stage);

// log_references.c. Stores which of the stage's functions use which others.
void log_references_store(const struct stage_ingest *ingest, struct arena *arena);

// log_names.c. The names that a JIT gave to the units of the stage, in an array in the arena. An
// item is all NULL if its unit got none.
struct given_name *log_names_of(struct arena *arena, const struct logged_stage *stage,
                                const struct job *job);
