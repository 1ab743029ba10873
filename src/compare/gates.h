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

struct gate {
  const char *rule; // as it was written
  enum gate_kind kind;
  double percent;

  bool has_failed;
  const char *finding; // in the comparison's arena
};

bool gate_parse(struct gate *gate, const char *rule, struct error *error);

// False if the recordings lack what the rule is about: a gate must not pass for that reason.
bool gate_judge(struct gate *gate, struct comparison *comparison, struct error *error);
