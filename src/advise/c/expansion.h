// What the preprocessor makes of the function around a loop.
//
// The rewrites read the source as it is written, where `AT` looks like a constant even if a header
// has `#define AT (i + 1)`. So the recorded command is run with -E, on a copy of the source that
// lists the function's names and calls right before the loop. That gives the expansion of each
// macro, and the declarations of the headers.
#pragma once

#include "advise/verdict.h"
#include "model/tree.h"

struct c_macro {
  const char *name;
  const char *use;         // as it is written: the name, or a call with its arguments
  const char *text;        // what that expands to
  struct source statement; // the same in a function, for c_macro_value()
};

struct c_expansion {
  bool is_known; // false if the preprocessor could not be run
  VECTOR(struct c_macro) macros;
  struct source unit; // the preprocessed file; of system headers, only the typedefs
  size_t loop_at;     // in `unit`
};

// Made at the first call, and owned by the verdict.
const struct c_expansion *c_expansion_of(struct verdict *verdict);

// The same with another preprocessor, which is given the text of the verdict's source.
typedef bool c_preprocessor(struct verdict *verdict, struct slice text, struct buffer *output);
struct c_expansion *c_expansion_make(struct verdict *verdict, c_preprocessor *preprocess);
void c_expansion_free(struct c_expansion *expansion);

// The macro that a name or a call is a use of, or NULL. For a call that an earlier rewrite has
// given other arguments, it is the first use of that macro.
const struct c_macro *c_macro_at(const struct c_expansion *expansion, struct node use);

// Its expansion as an expression, or none if it is not one.
struct node c_macro_value(const struct c_macro *macro);

// Whether the expansion has this name, and the use does not show it.
bool c_macro_hides(const struct c_macro *macro, const char *name);

bool c_has_word(const char *text, const char *word);
