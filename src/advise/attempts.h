// Trying one set of changes on one loop or call: quickly on the stored IR, or with the user's own
// compiler on the changed source. Each attempt is added to the verdict's experiments.
#pragma once

#include "advise/remedy.h"

enum finding {
  NOT_TRIED,
  STILL_MISSED,
  UNCLEAR, // as when LLVM no longer speaks of the loop, or the source does not compile
  POOR,    // the loop is vectorized, but in a way that may well be no faster
  WORKS,
};

// What runs the experiments: the worker on the stored IR, or the user's compiler on the source.
struct judge {
  enum { JUDGE_UNASKED, JUDGE_READY, JUDGE_UNUSABLE } state;
  const char *obstacle; // why it is unusable
  struct report baseline;
  struct map findings; // enum finding, by the set of changes
};

// Set the first two members, and zero the rest.
struct attempts {
  struct verdict *verdict;
  struct experiments *experiments;

  struct changes changes;
  uint64_t usable; // omits changes that do not compile, do nothing, or have a false promise
  struct judge worker, compiler;
  bool is_whole;         // the worker has the module, and not an extract
  bool distrusts_worker; // the compiler did not confirm what worked on the IR
  bool has_checked_callers;
  unsigned compiles;
  uint64_t skipped;    // a set that nothing could try
  const char *failure; // the message of the first experiment that failed to run
};

// Repeats the build's outcome without changes, and lists the changes. Returns why nothing can be
// tried, or NULL.
const char *attempts_start(struct attempts *attempts);
void attempts_free(struct attempts *attempts);

// On the IR if that is possible, and else with the compiler. No set is tried twice.
enum finding attempts_try(struct attempts *attempts, uint64_t set);

// NOT_TRIED if the compiler cannot be run, or would take too long; see
// attempts_compiler_obstacle().
enum finding attempts_compile(struct attempts *attempts, uint64_t set);
const char *attempts_compiler_obstacle(struct attempts *attempts);

// Moves the worker from the extract to all of the module, if that is quick. False if it stays.
bool attempts_widen(struct attempts *attempts);

// The usable changes that the worker can make; 0 if it is not used.
uint64_t attempts_on_ir(const struct attempts *attempts);

static inline uint64_t bit(size_t index) {
  return UINT64_C(1) << index;
}

// Whether two changes come from different remedies with the same `assumption`.
bool attempts_are_alternatives(const struct attempts *attempts, size_t first, size_t second);
