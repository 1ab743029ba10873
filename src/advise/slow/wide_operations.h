// IR instructions that the back end must split into many, because no register holds their values.
#pragma once

#include "base/arena.h"
#include "base/slice.h"

struct wide_operation {
  double pieces;    // a rough count of the machine instructions that it becomes
  const char *name; // "the 4,096-bit multiply"
  const char *advice;
};

// `instruction` is a line of printed IR.
struct wide_operation wide_operation_of(struct arena *arena, struct slice instruction);
