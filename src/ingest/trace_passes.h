// Turns the events inside a trace's "Backend" event into self times of passes on functions.
#pragma once

#include "ingest/trace_reader.h"
#include "store/writer.h"
#include "wire/log_format.h"

enum { TRACE_MODULE_UNIT = 0, TRACE_NO_PASS = TRACE_EMPTY };

// The self time of one pass run. The runs on one unit in one stage form a linked list.
struct trace_run {
  int64_t self_ns;
  uint32_t pass; // the number of its name
  uint32_t next; // from 1
};

struct trace_unit {
  uint32_t symbol, cycle_size;
  uint32_t first_run[STORE_CODEGEN + 1];
};

// A run of over LOG_LONG_SPAN_NS, with the passes inside it.
struct trace_span {
  int64_t start_ns, wall_ns;
  uint32_t pass, unit, depth;
  enum store_stage stage;
};

struct trace_passes {
  VECTOR(struct trace_run) runs;
  VECTOR(struct trace_unit) units;
  VECTOR(struct trace_span) spans; // the last to end comes first
  bool saw_codegen;
};

struct trace_passes trace_find_passes(struct time_trace *trace);
void trace_free_passes(struct trace_passes *passes);

// A trace has only the names of passes, so these go by them.
enum log_pass_kind trace_pass_kind(const char *name);
bool trace_pass_is_legacy(const char *name);
