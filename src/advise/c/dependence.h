// Which iterations of a loop of C or C++ reach the same memory, going by the indices.
#pragma once

#include "advise/c/loop.h"

enum { MOST_TERMS = 8, MOST_FACTORS = 4 };

// An index as a sum of products, such as `y * width + x - 1`.
struct sum {
  struct term {
    int64_t number;
    const char *factors[MOST_FACTORS]; // sorted: counters, and expressions that do not change
    unsigned factor_count;
  } terms[MOST_TERMS];
  unsigned count;
  bool is_unknown; // it has something else
};

// A loop, and one directly in it or NULL. Expressions are tested for invariance in the outer one.
struct nest {
  const struct c_loop *loops[2];
};

// `expression` may be none, for 0.
struct sum sum_of(struct nest nest, struct node expression);

// a + times * b
struct sum sum_add(struct sum a, int64_t times, struct sum b);

// Whether it is a plain number.
bool sum_is_number(struct sum sum, int64_t *number);

// By how much it grows when a loop's counter grows by 1.
struct sum sum_slope(struct sum sum, const struct c_loop *loop);

#define ANY_DISTANCE INT64_MAX

// False if the two never reach the same memory. Else `distances` has the dependence distance in
// each loop of the nest: how many iterations after `a` the access `b` reaches that memory.
bool c_may_meet(struct nest nest, const struct access *a, const struct access *b,
                int64_t distances[2]);

// Whether the next iteration of a loop of the nest reaches memory that is far from this one's.
bool c_strides_far(struct nest nest, const struct access *access, const struct c_loop *loop);
