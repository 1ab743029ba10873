// clang's -ftime-trace files into a store.
#pragma once

#include "ingest/job.h"
#include "ingest/trace_reader.h"
#include "store/writer.h"

// All zeros is a valid start; free the map afterwards.
struct traces {
  struct map headers; // ids of names, by the path as a trace has it and its compiler's folder
};

// Adds only the front end, to a process that was recorded. A failure becomes a warning.
void traces_add_recorded(struct traces *traces, struct store *store, const char *path,
                         const struct job *job, int64_t process);

// ---- What its files share

// A path in an imported trace, as the recording holds it.
const char *traces_shown_path(struct arena *arena, const char *root, const char *path);

// trace_frontend.c. `job` is NULL for an import.
void trace_store_frontend(struct traces *traces, struct store *store,
                          const struct time_trace *trace, const struct job *job, int64_t process);

// trace_declarations.c
void trace_add_declarations(struct frontend_times *times, struct store *store,
                            const struct time_trace *trace, const struct job *job);
