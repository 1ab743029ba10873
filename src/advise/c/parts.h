// Cutting a loop's body into parts that each get a loop of their own.
//
// A variable that carries a value from one part to another needs a copy for each iteration. So it
// becomes an array ("scalar expansion"), and the loops then work on one block of iterations at a
// time. A constant that only depends on the counter, such as an index, is repeated instead.
#pragma once

#include "advise/c/dependence.h"

enum { MOST_STATEMENTS = 64 };

// Sets have a bit for each statement of the body.
struct parts {
  const struct c_loop *loop;
  struct node statements[MOST_STATEMENTS];
  uint64_t repeated; // the declarations of those constants
  uint64_t sets[MOST_STATEMENTS];
  size_t count;

  // parts_expand() sets these.
  unsigned block;          // its length, or 0 if the loops run over all iterations
  const char *first, *end; // the range of the counter in each part's loop
  const char *arrays;      // their declarations
  splice_list substitutes;
};

// False if the loop cannot be cut. The caller then fills `sets`.
bool parts_start(struct parts *parts, struct c_loop *loop);
void parts_free(struct parts *parts);

// Whether an access can be left out of the dependences between statements.
bool parts_ignore(const struct parts *parts, const struct access *access);

// Makes the arrays. With a `block` of 0, there are blocks only if there are arrays. False if it
// cannot be done.
bool parts_expand(struct parts *parts, unsigned block);

// The head of a part's loop, from `first` and as long as `also` holds. Both may be NULL.
const char *parts_head(const struct parts *parts, const char *first, const char *also);

// The first gives the `repeated` declarations that `user` needs. The second gives the statements of
// a set, preceded by the `repeated` declarations that they need.
const char *parts_constants(const struct parts *parts, struct node user);
const char *parts_statements(const struct parts *parts, uint64_t set);

// Puts the parts' loops in place of the loop. Returns true.
bool parts_replace_loop(const struct parts *parts, const char *loops);
