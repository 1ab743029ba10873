// Writing a recording in other tools' formats. Each is one file, and one row in front/cli/export.c.
#pragma once

#include "front/export/contents.h"
#include "model/remark_list.h"

struct export_job {
  struct database *database;
  struct remark_filters filters;
  FILE *out; // the caller checks it for errors
  struct row_notes *notes;
  uint64_t llvm_major; // whose format to write; 0 for the newest
  const char *basis;   // of a sample profile: "probes", "lines", or NULL for lines
  struct export_parts parts;
  uint64_t limit;            // of SARIF results; 0 for none
  unsigned empty_tables;     // a bit for each
  const char *build, *label; // see tables.h
  size_t table;
};

bool export_remarks_yaml(const struct export_job *job, struct error *error);
bool export_remarks_bitstream(const struct export_job *job, struct error *error);

enum { SARIF_MOST_RESULTS = 25000 }; // GitHub refuses a file with more
bool export_sarif(const struct export_job *job, struct error *error);
bool export_is_sarif(struct slice contents); // from export_sarif(), and not from another tool

// Of the filters, it heeds the pass, function and module.
bool export_time_passes(const struct export_job *job, struct error *error);

// It heeds the same filters.
bool export_trace(const struct export_job *job, struct error *error);

bool export_julia_names(const struct export_job *job, struct error *error);
bool export_julia_timings(const struct export_job *job, struct error *error);

bool export_sample_profile(const struct export_job *job, struct error *error);

bool export_html(const struct export_job *job, struct error *error);
bool export_is_html(struct slice contents);

// Sets the title of the job's notes to what the copy holds.
bool export_recording(const struct export_job *job, struct error *error);

// Writes out and empties a buffer that is being filled, once it is long or at the `end`.
static inline void export_flush(const struct export_job *job, struct buffer *text, bool end) {
  if (text->length >= 65536 || end)
    buffer_flush(text, job->out);
}
