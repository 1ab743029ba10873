// What was inlined into one function, through any number of calls, by the inliner's remarks.
#pragma once

#include "advise/evidence.h"

struct inlined_call {
  size_t callee; // an index in the graph's `functions`
  double count;  // in one copy of the caller
  const struct note *first;
  size_t told_by; // the function whose remarks gave `count`; those of others may repeat it
};

struct inlined_function {
  const char *symbol;
  struct spot defined;
  VECTOR(struct inlined_call) calls;
  bool is_forced; // by always_inline
  double copies;  // how often its body ends up in the root
  // The instructions that the front end made for it and for all that it inlines. That overstates
  // what is left after optimizing, but is good enough to compare two functions.
  double weight;
  size_t caller; // the one that most of its copies come through
  double copies_by_caller;
  size_t finish; // its place in a walk that takes callees first, from 1; 0 if it is not reached
};

// The root is the first function. Its strings and notes are the evidence's.
struct inline_graph {
  VECTOR(struct inlined_function) functions;
  struct map numbers; // from 1, by the hash of the symbol
};

struct inline_graph inline_graph_of(struct database *database, const struct evidence *evidence,
                                    int64_t module, const char *symbol);
void inline_graph_free(struct inline_graph *graph);

// The share of the root's weight that goes if this function is no longer inlined.
double inline_graph_saving(const struct inline_graph *graph,
                           const struct inlined_function *function);

// A chain of calls along which the number of copies multiplies, level after level.
struct inline_tree {
  const struct inlined_function *top, *leaf; // NULL if there is no such chain
  const struct inlined_function *cut; // of the chain, the one that saves most if it is not inlined
  unsigned levels;
};

struct inline_tree inline_graph_find_tree(const struct inline_graph *graph);
