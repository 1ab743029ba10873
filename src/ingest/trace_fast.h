// A fast parser for one event of a -ftime-trace file, in exactly the form that LLVM writes.
// trace_reader.c gives anything else to yajl.
#pragma once

#include "base/buffer.h"

#define TRACE_MAX_US (INT64_C(1) << 52) // two of them still fit as nanoseconds

struct trace_fields {
  struct slice name, detail;
  char phase;
  int64_t start_us, wall_us, pid;
};

// Reads the object at `at`, in bytes that have a NUL at `end`, and returns what follows it. NULL if
// it is cut off there, or is anything but compact JSON with plain strings and small numbers. The
// detail may point into `scratch`.
const char *trace_fast_event(const char *at, const char *end, struct trace_fields *fields,
                             struct buffer *scratch);
