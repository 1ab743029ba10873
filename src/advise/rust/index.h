// How the indices in a Rust loop move from one iteration to the next, and whether two can meet.
//
// There is no algebra here. An index is evaluated, modulo 2^64, with a hash for each variable that
// the loop does not change. So `(y + y0) * w + x` and `x - 1 + w * (y0 + y)` come out 1 apart, and
// an index whose value grows evenly over a few iterations is linear.
#pragma once

#include "advise/rust/syntax.h"

// The header of `for counter in (start..end).step_by(step)`, or of the same with `.rev()`.
struct rust_range {
  struct node loop;
  struct node range;   // without the calls on it; none if the loop is of another form
  struct node counter; // none for `_`
  struct node start, end;
  int64_t step;
  bool is_inclusive, is_reversed;
};

struct rust_range rust_range_of(struct node loop);

// An index as `offset + stride * n` in the loop's iteration n. For a reversed loop, n counts from
// the start of its range.
struct rust_linear {
  bool is_linear;
  bool has_other_counter; // it uses a variable that the body advances, as with `k += 2`
  int64_t stride, offset; // each is a hash, unless rust_is_constant() says otherwise
  int64_t constant;       // the part of `offset` that has no variable in it
};

struct rust_linear rust_linear_of(struct node loop, struct node index);

static inline bool rust_is_constant(int64_t value) {
  return value > INT32_MIN && value < INT32_MAX;
}

// Whether the expression has no effects, and one value throughout the loop.
bool rust_is_invariant(struct node loop, struct node expression);

// Whether it names the same place throughout the loop, though its elements may change.
bool rust_is_fixed_place(struct node loop, struct node place);

// The value of a variable that is declared in the loop as `let name = value;`, or none.
struct node rust_local_value(struct node loop, struct node name);

// What the statements before `name` add to that variable, if the body advances it by constants.
int64_t rust_advance_before(struct node loop, struct node name);

// By how much an index grows with the counter of `loop`, while the counters of the loops inside
// that stand still. It is a hash if that is no constant.
int64_t rust_slope(struct node loop, struct node index);

// Whether the ranges of the loops around them prove that two places differ, whichever iterations
// of `loop` they are in. That holds for `a[i][j]` and `a[i][k]` under `for k in 0..j`.
bool rust_never_meet(struct node loop, struct node first, struct node second);

// Whether two places can be the same only within one iteration of `loop`, even if they are in loops
// inside it. That holds for `a[k][j]` and `a[k + 1][j]` under `for j`.
bool rust_meet_in_one_iteration(struct node loop, struct node first, struct node second);
