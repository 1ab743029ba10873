// What each name of a remark means, whether it is worth acting on, and what to try.
#pragma once

#include "model/rows.h"
#include "model/source.h"
#include "wire/remark.h"

enum { REMARK_ROUTINE = 0 }; // the weight of remarks that LLVM emits nearly everywhere

enum worth { WORTH_NO, WORTH_IF_HOT, WORTH_YES };

// What keeps a loop from being vectorized, from the most telling to the least: a loop with a call
// or a dependence gets many remarks that only follow from that.
enum obstacle {
  OBSTACLE_NONE,
  OBSTACLE_DISABLED,
  OBSTACLE_CALL,
  OBSTACLE_DEPENDENCE,
  OBSTACLE_FLOAT_ORDER,
  OBSTACLE_VOLATILE,
  OBSTACLE_EXIT,
  OBSTACLE_COUNT,
  OBSTACLE_CARRIED,
  OBSTACLE_ADDRESS,
  OBSTACLE_CONTROL,
  OBSTACLE_SIZE,
  OBSTACLE_OTHER,
  OBSTACLE_COST,
};

struct catalogue_entry {
  const char *pass, *name;
  unsigned weight; // higher matters more
  enum worth worth;
  enum obstacle obstacle;
  const char *meaning; // a clause, in lower case and without a full stop
  const char *advice;  // likewise, and for any language; NULL if there is nothing to do
};

// In catalogue_entries.c. It ends with an entry whose `pass` is NULL.
extern const struct catalogue_entry catalogue_entries[];

// NULL if there is no such entry. `pass` is matched with remark_pass_is().
const struct catalogue_entry *catalogue_find(const char *pass, const char *name);

// The entry's advice in the words of a language, if it has any there. `entry` may be NULL.
const char *catalogue_advice(const struct catalogue_entry *entry, enum language language);

const char *catalogue_worth(enum worth worth);
