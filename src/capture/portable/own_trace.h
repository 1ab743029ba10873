// Reads a time trace that the host has written itself, and finds the stages in it.
#pragma once

#include "base/slice.h"
#include "wire/log_format.h"

struct own_event {
  struct slice name, detail;
  uint64_t start_ns, wall_ns; // on CLOCK_MONOTONIC
  uint32_t thread;
};

// The events of one run of the optimizer or the code generator.
struct own_stage {
  enum log_stage kind;
  const struct own_event *first, *last; // `last` is the code generator's OptModule event
  uint64_t start_ns, end_ns;
};

struct own_trace {
  struct own_event *events; // of each thread, in the order of their ends
  struct own_stage *stages; // in the same order
  size_t event_count, stage_count;
};

// The events point into `json`, in which this undoes the escapes. False if the trace is incomplete
// or memory is short. Free the trace in any case.
bool own_trace_read(struct own_trace *trace, char *json, size_t length);
void own_trace_free(struct own_trace *trace);
