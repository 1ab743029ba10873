// Completes a stage of the portable tier, so that it can be stored like an adapter's.
//
// Such a stage holds the events of LLVM's time trace in place of spans, and YAML in place of
// remarks.
#pragma once

#include "ingest/traces.h"

// For the stages of one log. All zeros is a valid start.
struct log_portable {
  struct map passes; // the numbers of those added to the reader, by name and stage
  struct map units;  // the current stage's numbers, by symbol and cycle size
  uint64_t *span_words;
  struct buffer remarks;
  struct time_trace frontend; // has events only if clang's front end was traced
  bool lacks_remarks;         // the current module
  struct arena arena;
};

// How many modules of all logs fell short in each way.
struct portable_shortfalls {
  int64_t untimed, coarse, without_remarks, damaged_remarks;
};

// The tier's one logged pass, which stands for a whole run of a pass manager.
enum { PORTABLE_WHOLE_RUN = 1 };

// Changes `reader->stage`, and adds to `reader->passes`. Those are valid until the next call.
// False if the stage is no compile, and is to be left out.
bool log_portable_complete(struct log_portable *portable, struct log_reader *reader,
                           const struct job *job, struct portable_shortfalls *shortfalls);

void log_portable_warn(const struct portable_shortfalls *shortfalls, struct store *store);
void log_portable_free(struct log_portable *portable);

// ---- What its files share

// The number of the stage's unit with this symbol. One that the log lacks is added.
uint32_t log_portable_unit(struct log_portable *portable, struct logged_stage *stage,
                           struct slice symbol, uint32_t cycle_size);

// log_portable_times.c. False if the stage has no trace that can be read.
bool log_portable_times(struct log_portable *portable, struct log_reader *reader);

// log_portable_remarks.c. Returns how many were damaged.
int64_t log_portable_remarks(struct log_portable *portable, struct logged_stage *stage);
