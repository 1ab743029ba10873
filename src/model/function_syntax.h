// A function's definition and its parameters, in the syntax tree of C, C++, Rust or Zig.
#pragma once

#include "model/tree.h"

// The definition that LLVM places on `line`, given its symbol. `source` may be NULL.
struct node function_defined_at(const struct source *source, uint32_t line, const char *symbol);

// The line of that definition's name. It parses the source only if the text leaves a doubt.
uint32_t function_name_line(const struct source *source, uint32_t line, const char *symbol);

// With any qualifiers, as in `Image::invert`.
struct node function_name(struct node function);
struct node function_parameters(struct node function);

// The name in a declarator of C or C++: `p` in `*const p[3] = {0}`.
struct node declarator_name(struct node declarator);

struct parameter_syntax {
  struct node whole, name;
  enum { PARAMETER_OTHER, PARAMETER_POINTER, PARAMETER_ARRAY } kind; // in Rust, only raw pointers
  unsigned width; // how many arguments it is likely to be in the IR
};

// `parameter` is a child of function_parameters().
struct parameter_syntax function_parameter(struct node parameter);
