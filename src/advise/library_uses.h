// The user's lines that are slow to compile because of the library code that they pull in, and what
// can be done about each. `why --slow` explains them, and `why --build` proposes the changes.
#pragma once

#include "advise/patch.h"
#include "model/inclusive.h"
#include "model/tree.h"

// A kind of library code that is known to be large, with a cheaper way to do the same.
struct library_rule {
  const char *host;
  const char *callee; // a part of the name of the function that the line uses
  const char *what;   // follows "pulls in"
  const char *advice;
  // These two may be NULL. `edit` is given the first node of the line. It appends nothing if the
  // code there has no form that it can rewrite with the same result.
  void (*edit)(struct arena *arena, struct node first, splice_list *splices);
  const char *promise;
  double kept_share; // of the cost, which the cheaper way has too
};

struct library_use {
  const struct origin *origin;
  const struct source_function *function;
  const char *function_name;
  int64_t ns;                      // of what it pulls in, with its part of what other lines share
  const struct library_rule *rule; // NULL if the library code is of no known kind
  const char *cause, *advice;
};

struct library_uses {
  struct inclusive_costs costs;
  VECTOR(struct library_use) all; // the costliest first
};

// In a large build it looks only at the costliest compiles. `modules` may be NULL; else only the
// compiles with one of those count. Strings are in the arena.
void library_uses_find(struct library_uses *uses, struct database *recording,
                       const struct build_cost *cost, const struct id_set *modules,
                       struct arena *arena);
void library_uses_free(struct library_uses *uses);

// library_rules.c. NULL if there is none.
const struct library_rule *library_rule_for(const char *host, const char *callee);
