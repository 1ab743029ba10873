// Estimates of how often code ran, in the shape of LLVM's sample profiles: functions, the calls
// that were inlined into them, and a count for each probe or line.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

// These numbers are stored.
enum profile_basis { BASIS_LINES, BASIS_PROBES };

struct profile_node {
  uint32_t parent; // a lower number; 0 for a function that is not inlined
  uint32_t site;   // in the parent: a probe's index, or a line counted from the function's first
  uint32_t discriminator;
  const char *symbol; // of a function; NULL for a count
  uint64_t checksum;  // of a function with probes
  uint64_t count;
};

// All zeros is empty.
struct profile_tree {
  VECTOR(struct profile_node) nodes; // item 0 is number 1
  struct map numbers;
  struct arena arena;
};

// The number of the node that is like this one in all but its count. A new one has a count of 0.
uint32_t profile_tree_find(struct profile_tree *tree, struct profile_node node);

// Valid until the next node is added.
static inline struct profile_node *profile_tree_node(const struct profile_tree *tree,
                                                     uint32_t number) {
  return &tree->nodes.items[number - 1];
}

void profile_tree_free(struct profile_tree *tree);
