// What became of a loop or a call, and which of LLVM's remarks say so.
#pragma once

#include "wire/remark.h"

// `why` lists equally hot sites in this order.
enum outcome {
  OUTCOME_NONE,
  OUTCOME_NOT_VECTORIZED,
  OUTCOME_INTERLEAVED, // interleaved by the vectorizer, but with no vector instructions
  OUTCOME_NOT_INLINED,
  OUTCOME_VECTORIZED,
  OUTCOME_REPLACED, // by memset, memcpy or a closed form, or deleted as unneeded
  OUTCOME_UNROLLED, // fully
  OUTCOME_INLINED,
};

// The outcome that one remark reports, or OUTCOME_NONE. A later remark may overrule it: sites.h has
// the final outcome. Where the pass is not known, as in an experiment's report, give "inline" for a
// remark on a call and NULL for one on a loop.
enum outcome outcome_of(enum remark_type type, const char *pass, const char *name);

// Whether the remark gives a reason why a loop is not vectorized. The vectorizer emits a loop's
// reasons first, and then the remark with its outcome. That one can be a reason too.
bool outcome_is_explained_by(enum remark_type type, const char *pass, const char *name);

// As in JSON: "not-vectorized". NULL for OUTCOME_NONE.
const char *outcome_name(enum outcome outcome);

static inline bool outcome_is_miss(enum outcome outcome) {
  return outcome == OUTCOME_NOT_VECTORIZED || outcome == OUTCOME_INTERLEAVED ||
         outcome == OUTCOME_NOT_INLINED;
}

static inline bool outcome_is_of_call(enum outcome outcome) {
  return outcome == OUTCOME_NOT_INLINED || outcome == OUTCOME_INLINED;
}

// Whether there is no longer a loop in the code.
static inline bool outcome_removes_loop(enum outcome outcome) {
  return outcome == OUTCOME_REPLACED || outcome == OUTCOME_UNROLLED;
}
