// What clang's front end spent its time on, by its trace. All times are CPU times.
#pragma once

#include "advise/slow/study.h"
#include "model/selection.h"

struct process_time {
  int64_t process, ns;
};

// A constant that the compiler evaluates, or an initializer that is slow to parse for its length.
struct slow_constant {
  const char *path;     // as the recording has it
  uint32_t line;        // 0 if it is not known
  const char *variable; // NULL for an expression, as in a static_assert
  bool is_evaluated;
  int64_t ns;
  VECTOR(struct process_time) compiles;
  const char *cause, *advice;
};

// The largest parts of one compile's front end, apart from its constants.
struct front_end_parts {
  int64_t header_ns, instantiation_ns;
  const char *header, *template; // the costliest of each, or NULL
  int64_t top_header_ns, top_template_ns;
};

// All zeros is empty.
struct traced_front_ends {
  VECTOR(struct slow_constant) constants; // those with LEAST_CAUSE_SHARE or more, slowest first
  struct map parts_again; // struct front_end_parts *, by each process that was compiled again
};

// Reads the recording's traces. Of the slowest front ends that have none, up to `tries` are
// compiled again with one, if `modules` (which may be NULL for all) holds them.
void front_ends_read(struct traced_front_ends *front_ends, struct study *study, size_t tries,
                     const struct id_set *modules);
void front_ends_free(struct traced_front_ends *front_ends);

// False if the process has no trace.
bool front_ends_parts_of(const struct traced_front_ends *front_ends, struct study *study,
                         int64_t process, struct front_end_parts *parts);
