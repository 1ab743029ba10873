// What a loop of C or C++ does with its variables, going by its syntax alone.
#pragma once

#include "advise/c/syntax.h"

// From the most harmless to the one that is hardest to vectorize.
enum variable_role {
  VARIABLE_PRIVATE,         // each iteration sets it before it reads it
  VARIABLE_COUNTER,         // it moves by a fixed step
  VARIABLE_SUM,             // or a product, or the like
  VARIABLE_CONDITIONAL_SUM, // only some iterations add to it
  VARIABLE_MINIMUM,
  VARIABLE_MAXIMUM,
  VARIABLE_LAST_MATCH,  // it is set under a condition, and not read
  VARIABLE_DELAYED,     // it holds a value from the iteration before, which does not depend on it
  VARIABLE_RUNNING_SUM, // a sum that the loop also reads
  VARIABLE_UNEVEN_COUNTER, // a counter that only some iterations advance
  VARIABLE_RECURRENCE,     // any other value that depends on its own earlier one
};

struct loop_variable {
  struct node name;   // such as `sum` or `state->bits`
  struct node update; // the assignment that decides its role
  enum variable_role role;
};

// The variables that the loop changes. Array elements are not among them.
struct loop_variables {
  struct node loop; // does not exist if the parser did not understand the verdict's loop
  VECTOR(struct loop_variable) all;
};

struct loop_variables loop_variables_of(const struct verdict *verdict);

static inline void loop_variables_free(struct loop_variables *variables) {
  VECTOR_FREE(&variables->all);
}

// The first of them that `expression` reads, or NULL.
const struct loop_variable *loop_variable_in(const struct loop_variables *variables,
                                             struct node expression);

// Whether only some iterations of `loop` reach the node.
bool loop_is_conditional(struct node loop, struct node node);

// Whether the node runs in each iteration, and not in the loop's initializer.
bool loop_repeats(struct node loop, struct node node);
