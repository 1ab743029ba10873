// Importing the files that clang writes for -ftime-trace.
#pragma once

#include "ingest/traces.h"

// Imports a whole trace as one module. `subject` is the file as the recording names it. On failure,
// nothing was added; the error has no file name, and is empty for a trace of another program.
bool trace_files_import(struct traces *traces, struct store *store, struct stream *stream,
                        const char *subject, struct error *error);

// In trace_backend.c. It stores both stages, and adds the module even if no pass ran.
void trace_store_backend(struct store *store, struct time_trace *trace, struct stage_record stage);
