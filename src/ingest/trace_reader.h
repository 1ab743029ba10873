// Reads the events of a file from clang's -ftime-trace, without holding the whole file in memory.
#pragma once

#include "base/arena.h"
#include "base/stream.h"
#include "base/vector.h"

// The numbers of the event names that optscope knows. An event with any other name is taken to be a
// pass.
enum trace_word {
  TRACE_EMPTY,
  TRACE_SOURCE,
  TRACE_CLASS,
  TRACE_FUNCTION,
  TRACE_COMPILER,
  TRACE_FRONTEND,
  TRACE_BACKEND,
  TRACE_OPTIMIZER,
  TRACE_MODULE_PASSES,
  TRACE_FUNCTION_PASSES,
  TRACE_CODEGEN,
  TRACE_OLD_MODULE, // these four are of the old pass manager
  TRACE_OLD_FUNCTION,
  TRACE_OLD_PASS,
  TRACE_OLD_LOOP_PASS,
  TRACE_LOOP_ADAPTOR,
  TRACE_WHOLE_MODULE,
  TRACE_WORDS
};

struct trace_event {
  int64_t start_ns, wall_ns;
  uint32_t name, detail; // numbers of texts
};

typedef VECTOR(struct trace_event) trace_events;

// All zeros is empty.
struct time_trace {
  // `frontend` has the headers and instantiations, and `others` the rest. Both are sorted by end
  // time.
  trace_events frontend, others;
  trace_events declarations; // likewise; see trace_is_of_declaration()
  int64_t origin_ns, pid;    // 0 if the trace does not tell
  string_list texts;
  struct map numbers; // of texts, from 1
  struct arena arena;
};

bool trace_recognize(struct slice head);

// Fails with the place and the cause, and without the file's name. Free the trace either way.
bool trace_read(struct time_trace *trace, struct stream *stream, struct error *error);

// Whether an event is the parsing of a declaration or the evaluation of a constant, and is long
// enough to keep.
bool trace_is_of_declaration(struct slice name, int64_t wall_ns);

// Prepares an empty trace for a caller that adds the events itself.
void trace_start(struct time_trace *trace);

// The number of a text, which is copied if it is new.
uint32_t trace_intern(struct time_trace *trace, struct slice text);

void trace_free(struct time_trace *trace);
