// An optimization remark, as it passes from a compiler or a file to the store and out again. It
// owns none of its strings. Those of a remark that was read from the store contain no NUL.
#pragma once

#include "base/slice.h"

#include <stdint.h>

// These numbers are logged and stored.
enum remark_type {
  REMARK_PASSED,
  REMARK_MISSED,
  REMARK_ANALYSIS,
  REMARK_ANALYSIS_FP_COMMUTE,
  REMARK_ANALYSIS_ALIASING,
  REMARK_FAILURE,
  REMARK_TYPES,
};

struct remark_place {
  struct slice file; // its bytes are NULL if there is no place
  uint32_t line, column;
};

struct remark_argument {
  struct slice key, value;
  struct remark_place place;
};

// One frame of an inline stack: the location of an inlined call, and the caller.
struct remark_frame {
  struct slice function;
  struct remark_place place;
};

struct remark {
  enum remark_type type;
  struct slice pass, name, symbol;
  struct remark_place place;
  bool has_hotness;
  uint64_t hotness;
  const struct remark_argument *arguments; // their values, joined, are the message
  size_t argument_count;
  const struct remark_frame *frames; // innermost first
  size_t frame_count;
  // NULL, or a small number for each argument. Among the remarks of one piece of YAML, arguments
  // with the same number have the same key and value, which saves hashing them.
  const uint32_t *argument_ids;
};

// The type's YAML tag, without the "!".
static inline const char *remark_type_tag(enum remark_type type) {
  static const char *const tags[] = {"Passed",           "Missed", "Analysis", "AnalysisFPCommute",
                                     "AnalysisAliasing", "Failure"};
  return tags[type];
}

// The kind that users see. AnalysisFPCommute and AnalysisAliasing count as "analysis".
static inline const char *remark_type_kind(enum remark_type type) {
  static const char *const kinds[] = {"passed",   "missed",   "analysis",
                                      "analysis", "analysis", "failure"};
  return kinds[type];
}

// Returns REMARK_TYPES for an unknown tag.
static inline enum remark_type remark_type_of_tag(struct slice tag) {
  int type = 0;
  while (type < REMARK_TYPES && !slice_is(tag, remark_type_tag((enum remark_type)type)))
    type++;
  return (enum remark_type)type;
}
