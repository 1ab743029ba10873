// What `probes --check` finds. probe_check.c looks at one file, and probe_match.c at two.
#pragma once

#include "ask/probes.h"

// The gravest first.
enum probe_problem_kind {
  PROBLEM_CHECKSUM,
  PROBLEM_RENAMED,
  PROBLEM_SCHEME,
  PROBLEM_OUTSIDE,
  PROBLEM_SPLIT,
  PROBLEM_GARBLED,
  PROBLEM_MIXED,
  PROBLEM_NO_SYMBOL,
  PROBLEM_COLLISION,
  PROBLEM_STALE,
  PROBLEM_AMBIGUOUS,
  PROBLEM_NO_DESCRIPTOR,
  PROBLEM_DISCRIMINATOR,
};

struct probe_problem {
  enum probe_problem_kind kind;
  uint64_t guid;   // or the hash of a symbol
  uint64_t probes; // how many probes are affected
  const char *message;
  bool is_of_file; // the problem is with the whole file, not one function
};

// All zeros is empty.
struct probe_problems {
  VECTOR(struct probe_problem) list;
  struct map probes_of; // the number of probes of each GUID
  struct arena arena;
};

// Adds the functions that a profile of `other` would not fit, and warns of what cannot be compared.
void probe_match(const struct probe_set *set, const struct probe_inventory *other,
                 struct probe_problems *problems, struct row_notes *notes);
