// Chooses the best precompiled header for compiles that have the same flags.
//
// Its headers come before all else in a file. So a file uses it only if it includes all of them
// anyway, apart from those of the standard library, and defines no macro that they test.
#pragma once

#include "advise/build/compiles.h"

struct pch_entry {
  uint32_t file;
  const struct include_line *line; // one that includes it
};

// All zeros is no header.
struct pch_choice {
  VECTOR(struct pch_entry) entries; // in the order in which to include them
  struct map files;                 // all that those lead to
  compile_list users;
  int64_t making_ns, gain_ns; // the gain is what the users save, less the making
};

// `banned` has the numbers of files that must not be an entry, or a user's source.
struct pch_choice pch_choose(struct build_survey *survey, const compile_list *compiles,
                             const struct map *banned);

// What a user would save if this were the only change.
int64_t pch_saving(const struct pch_choice *choice, const struct compile *user);

void pch_choice_free(struct pch_choice *choice);
