// Rules that a comparison must keep, for CI.
#pragma once

#include "compare/comparison.h"

enum gate_kind {
  GATE_LOST_VECTORIZATION,
  GATE_LOST_INLINING,
  GATE_SIZE,
  GATE_TIME,
  GATE_FUNCTION_SIZE,
  GATE_STACK,
  GATE_KINDS
};

enum gate_result {
  GATE_PASSED,
  GATE_FAILED,    // the rule is broken, or a gap may hide a violation
  GATE_UNCHECKED, // the recordings lack the data that the rule needs
};

struct gate {
  const char *rule; // as it was written
  enum gate_kind kind;
  double percent;
  unsigned allowed_gaps; // a bit for each kind: see gaps.h

  enum gate_result result;
  const char *finding; // in the comparison's arena
};

bool gate_parse(struct gate *gate, const char *rule, struct error *error);
void gate_judge(struct gate *gate, struct comparison *comparison);

// Whether the gap keeps the gate from passing.
static inline bool gate_is_blocked_by(const struct gate *gate, const struct missing_part *gap) {
  return (gap->gates >> gate->kind & 1) && !(gate->allowed_gaps >> gap->kind & 1);
}
