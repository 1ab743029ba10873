// Ingests compilers' logs (wire/log_format.h) into a store.
#pragma once

#include "ingest/log_inputs.h"
#include "ingest/log_portable.h"
#include "ingest/log_remarks.h"

// Set the first three members and `remarks.sources.skip_text`, and zero the rest.
struct log_ingest {
  struct store *store;
  bool keep_probes;
  bool removes_traces; // delete each -ftime-trace file once it is read
  struct log_remarks remarks;
  struct log_inputs inputs;
  struct traces traces;
  struct portable_shortfalls shortfalls;
  int64_t modules;     // stored so far
  int64_t probes;      // configure probes skipped so far
  int64_t earlier;     // logs skipped because the recording already had their process
  int64_t stopped;     // logs that a compiler could not write to their end
  uint32_t stop_errno; // the cause of the last of those
};

// Pass `running` if the log's compiler is still alive. Fails if the file is unreadable or is not a
// log. Of a damaged log, the part before the damage is stored, with a warning.
bool log_ingest_file(struct log_ingest *ingest, const char *path, bool running,
                     struct error *error);

// The same for a log in memory, aligned to 8 bytes. `path` is only for messages.
bool log_ingest_bytes(struct log_ingest *ingest, const char *path, const void *bytes, size_t length,
                      bool running, struct error *error);

// Adds the warnings that concern all logs.
void log_ingest_finish(struct log_ingest *ingest);
void log_ingest_free(struct log_ingest *ingest);

// What the compiler of a live log is in the middle of, as "PASS on FUNCTION (MODULE)", or NULL.
// `depth` is that of the pass in the header's stack.
const char *log_describe_pass(struct arena *arena, const char *path, const char *root,
                              size_t depth);
