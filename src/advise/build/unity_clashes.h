// Which sources cannot share a unity group, because the program would change without any error.
#pragma once

#include "advise/build/compiles.h"

// All zeros is empty.
struct clashes {
  struct build_survey *survey;
  // Of each compile, by its unit: the switches that it defines, each with the number of the file
  // that does, from 1; and those that it tests. A switch is a macro that one of the user's files
  // defines and another file tests.
  struct switches {
    struct map defined, tested;
  } *switches;
  struct map whole_targets; // of which every object is linked
};

void clashes_find(struct clashes *clashes, struct build_survey *survey,
                  const compile_list *compiles);
void clashes_free(struct clashes *clashes);

// Whether it may be in a group at all.
bool clashes_allow_group(const struct clashes *clashes, const struct compile *compile);

// Whether one would see a static name, a type or a macro of the other that it also uses.
bool clashes_between(const struct clashes *clashes, const struct compile *a,
                     const struct compile *b);
