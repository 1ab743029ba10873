// The run-time checks of Rust and Zig that are left in a loop after optimization. No remark tells
// of them, so they are counted in the function's IR: each is a branch from the loop to a call of a
// panic function.
#pragma once

#include "advise/vector_quality.h"

enum check_kind { CHECK_BOUNDS, CHECK_OVERFLOW, CHECK_KINDS };

// It owns no memory. Of several copies of a loop, it describes the one with the most checks.
struct checks {
  bool is_counted;              // else `counts` only tells which kinds the front end made
  unsigned counts[CHECK_KINDS]; // in each iteration
  uint32_t lines[8];            // of those whose line is in the loop's file; 0 after the last
};

// The kind of check whose failure calls this symbol, or CHECK_KINDS.
enum check_kind checks_kind_of(struct slice callee);

// Runs `replay`, which must not have run yet, and counts the checks in the function's IR.
// The replay may be a recompile_of() with edits. The caller frees it.
struct checks checks_by_replay(struct replay *replay, const struct vector_subject *subject);

// As in "2 bounds checks and 1 overflow check". NULL if there are none.
const char *checks_describe(struct arena *arena, const unsigned counts[CHECK_KINDS]);

// For a remedy's `gain`: compiles the trial's draft once more, and says which checks it removes.
struct trial;
const char *checks_removed(const struct trial *trial);
