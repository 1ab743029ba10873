// The remarks that optscope itself makes on the loops of Julia and Numba code
// (capture/llvm/jit_loops.cpp). Each is at a line of the user's own code. If a library's function
// is called there, its name is the argument "Callee".
#pragma once

#include "wire/remark.h"

#define JIT_REMARK_PASS "jit-loops"

#define JIT_REMARK_DISPATCH "DynamicDispatch"
#define JIT_REMARK_BOX "BoxedValue"
#define JIT_REMARK_ALLOCATION "Allocation"
#define JIT_REMARK_STRIDE "StridedAccess"
#define JIT_REMARK_SIGNED_INDEX "SignedIndex"
#define JIT_REMARK_BOUNDS_CHECK "BoundsCheck"
#define JIT_REMARK_DOMAIN_CHECK "DomainCheck"
#define JIT_REMARK_OTHER_CHECK "OtherCheck"
// The vectorizer says nothing of an outer loop, and may place another in the library. So each of
// the first three remarks comes with this one, which makes the user's loop a site (model/sites.h).
#define JIT_REMARK_CALLS_RUNTIME "CallsRuntime"

struct jit_remark {
  const char *name;
  enum remark_type type;
  const char *message;
};

// NULL for any other name.
static inline const struct jit_remark *jit_remark_find(const char *name) {
  static const struct jit_remark remarks[] = {
      {JIT_REMARK_DISPATCH, REMARK_MISSED, "dynamic dispatch in a loop"},
      {JIT_REMARK_BOX, REMARK_MISSED, "a value is boxed in a loop"},
      {JIT_REMARK_ALLOCATION, REMARK_MISSED, "allocation in a loop"},
      {JIT_REMARK_STRIDE, REMARK_ANALYSIS, "the innermost loop steps through memory by a stride"},
      {JIT_REMARK_SIGNED_INDEX, REMARK_ANALYSIS, "each iteration tests for a negative index"},
      {JIT_REMARK_BOUNDS_CHECK, REMARK_ANALYSIS, "bounds check in a loop"},
      {JIT_REMARK_DOMAIN_CHECK, REMARK_ANALYSIS, "check for a DomainError in a loop"},
      {JIT_REMARK_OTHER_CHECK, REMARK_ANALYSIS, "check that may throw in a loop"},
      {JIT_REMARK_CALLS_RUNTIME, REMARK_MISSED, "loop not vectorized: it calls the runtime"},
  };
  for (size_t i = 0; i < sizeof remarks / sizeof *remarks; i++)
    if (strcmp(remarks[i].name, name) == 0)
      return &remarks[i];
  return NULL;
}
