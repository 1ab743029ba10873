// Groups of units whose remarks on loops and calls are the same on both sides, as most are in a
// large build. No optimization can have changed there, so their remarks are not read. The little
// else that the comparison needs of them comes from digests.
#pragma once

#include "compare/paired_sites.h"
#include "store/digests.h"

struct grouped_module {
  uint32_t group, module; // see unit_group(); an index in the comparison's modules
};

// The modules that are read, sorted by group and then by index.
typedef VECTOR(struct grouped_module) grouped_modules;

// Where the group ends that starts at `first`.
static inline size_t group_end(const grouped_modules *modules, size_t first) {
  size_t end = first + 1;
  while (end < modules->count && modules->items[end].group == modules->items[first].group)
    end++;
  return end;
}

struct equal_groups {
  struct paired_sites *sites;
  const grouped_modules *modules;
  uint64_t *signatures;  // for each of those, or 0 if it has none; NULL if no group can be equal
  size_t end_of_unequal; // of the last group that is not equal

  // Callees are numbered in the order in which remarks first name them, and the numbers break ties
  // between changes. So an equal group must number those that a later group will name.
  struct map named_later; // by summarized_callee.lasting
  bool may_all_be_named;
};

struct equal_groups equal_groups_find(struct paired_sites *sites, const grouped_modules *modules);
void equal_groups_free(struct equal_groups *groups);

// If the group with these modules is equal, does to the comparison all that reading and judging its
// remarks would, and returns true. Call it for each group in turn.
bool equal_groups_take(struct equal_groups *groups, size_t first, size_t end);

// Reads a text that is in the comparison's `unread_texts`.
void equal_groups_read_text(struct comparison *comparison, uint32_t number);

void equal_groups_make(struct digest_update *update);
