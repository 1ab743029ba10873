// One way to change the program: edits of its sources, and flags for the compile of one module.
#pragma once

#include "advise/patch.h"

// Its strings live in its verdict's arena, and the sources of its splices in `verdict->sources`.
struct fix {
  string_list assumptions; // the names of its remedies, such as "interchange"
  const char *advice;
  const char *promise; // NULL if it asks for none
  splice_list splices; // of whole lines in the recorded texts
  string_list flags;
  bool is_complete;    // the splices and flags are all of the advice; else the user must edit
  bool changes_floats; // it may change floating-point results
  bool is_verified;    // the user's compiler optimized the loop or call with it
};

typedef VECTOR(struct fix) fix_list;

static inline void fix_free(struct fix *fix) {
  VECTOR_FREE(&fix->assumptions);
  VECTOR_FREE(&fix->splices);
  VECTOR_FREE(&fix->flags);
}
