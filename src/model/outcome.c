#include "model/outcome.h"

#include "base/text.h"
#include "wire/jit_remarks.h"

enum { ANY_TYPE = REMARK_TYPES };

// The first matching row is used. A NULL name matches any name.
static const struct {
  const char *pass, *name;
  int type;
  enum outcome outcome;
} rules[] = {
    {"inline", NULL, REMARK_PASSED, OUTCOME_INLINED},
    {"inline", NULL, REMARK_MISSED, OUTCOME_NOT_INLINED},
    {"always-inline", NULL, REMARK_PASSED, OUTCOME_INLINED},
    {"loop-vectorize", "Vectorized", REMARK_PASSED, OUTCOME_VECTORIZED},
    {"loop-vectorize", "Interleaved", REMARK_PASSED, OUTCOME_INTERLEAVED},
    {"loop-vectorize", "MissedDetails", ANY_TYPE, OUTCOME_NOT_VECTORIZED},
    // Only as REMARK_MISSED: as an analysis remark, it is followed by "Interleaved".
    {"loop-vectorize", "VectorizationNotBeneficial", REMARK_MISSED, OUTCOME_NOT_VECTORIZED},
    // After each of these, the vectorizer gives up without emitting "MissedDetails".
    {"loop-vectorize", "PotentiallyFaultingLoadsNotSupported", ANY_TYPE, OUTCOME_NOT_VECTORIZED},
    {"loop-vectorize", "UncountableEarlyExitLoopsDisabled", ANY_TYPE, OUTCOME_NOT_VECTORIZED},
    {"loop-vectorize", "MissedExplicitlyDisabled", ANY_TYPE, OUTCOME_NOT_VECTORIZED},
    {"loop-vectorize", "MissedForceOnly", ANY_TYPE, OUTCOME_NOT_VECTORIZED},
    {"loop-vectorize", "AllDisabled", ANY_TYPE, OUTCOME_NOT_VECTORIZED},
    {JIT_REMARK_PASS, JIT_REMARK_CALLS_RUNTIME, ANY_TYPE, OUTCOME_NOT_VECTORIZED},
    {"loop-unroll", "FullyUnrolled", REMARK_PASSED, OUTCOME_UNROLLED},
    {"loop-delete", "Invariant", REMARK_PASSED, OUTCOME_REPLACED},
    {"loop-delete", "NeverExecutes", REMARK_PASSED, OUTCOME_REPLACED},
};

// The vectorizer leaves out its name on a loop that has a pragma. So does loop-distribute, but the
// names of its remarks are in no rule.
static bool is_pass(const char *pass, const char *wanted) {
  return pass ? strcmp(pass[0] ? pass : "loop-vectorize", wanted) == 0
              : text_after(wanted, "loop-") != NULL;
}

enum outcome outcome_of(enum remark_type type, const char *pass, const char *name) {
  for (size_t i = 0; i < COUNT_OF(rules); i++)
    if ((rules[i].type == ANY_TYPE || rules[i].type == (int)type) && is_pass(pass, rules[i].pass) &&
        (!rules[i].name || strcmp(name, rules[i].name) == 0))
      return rules[i].outcome;
  return OUTCOME_NONE;
}

bool outcome_is_explained_by(enum remark_type type, const char *pass, const char *name) {
  return type != REMARK_PASSED && is_pass(pass, "loop-vectorize") &&
         !text_after(name, "Interleaving") && !strstr(name, "Distribut") &&
         strcmp(name, "MissedDetails") != 0;
}

const char *outcome_name(enum outcome outcome) {
  static const char *const names[] = {
      [OUTCOME_NOT_VECTORIZED] = "not-vectorized",
      [OUTCOME_INTERLEAVED] = "interleaved",
      [OUTCOME_NOT_INLINED] = "not-inlined",
      [OUTCOME_VECTORIZED] = "vectorized",
      [OUTCOME_REPLACED] = "replaced",
      [OUTCOME_UNROLLED] = "unrolled",
      [OUTCOME_INLINED] = "inlined",
  };
  return names[outcome];
}
