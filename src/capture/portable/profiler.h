// Times passes with LLVM's own time-trace profiler, of which each thread may have one.
#pragma once

#include "capture/recorder/recorder.h"

// Starts a profiler that keeps every event. False if this thread has one already, or LLVM has none.
bool profiler_start(void);

// Only after profiler_start() has returned true. A host that finds a profiler running writes a
// file.
void profiler_stop(void);

// Whether events can be read from a profiler that is still in use. If not, they can only be taken,
// as JSON, from one that was started for the run.
bool profiler_is_readable(void);

// One run of a pass manager.
struct profiled_run {
  bool owns_profiler;
  size_t first_event;
  struct log_trace trace;
};

void profiler_begin_run(struct profiled_run *run);

// Call as soon as the passes have ended.
void profiler_end_run(struct profiled_run *run);

// Logs the run's events, and stops a profiler that was started for it. `with_frontend` adds the
// long events from before the run.
void profiler_log_run(const struct profiled_run *run, struct recorder *log, bool with_frontend);
