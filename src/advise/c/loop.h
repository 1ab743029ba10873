// A loop of C or C++ as the rewrites see it: its counter, and what its statements read and write.
//
// The rewrites assume that memory which is reached through different names does not overlap,
// unless the source shows otherwise, and that a macro or function whose value is used only computes
// that value. Both become part of the fix's promise.
#pragma once

#include "advise/c/syntax.h"

enum { MOST_INDICES = 4 };

// A use of a variable or of memory. `p->rows[y][x]` is four: `p`, `p->rows`, `p->rows[y]`, and
// itself.
struct access {
  struct node node, root; // `root` is the `p`
  struct node origin;     // of the root, as remedy_origin_of() gives it; only if it has an index
  const char *key;        // its text without the indices: "p->rows[][]"
  struct node indices[MOST_INDICES]; // none stands for the 0 of `*p`
  unsigned index_count;
  bool reads, writes;
  bool is_path;       // it is only the base of a longer access, as `p` is in `p->rows`
  bool accumulates;   // as in `x += y;`
  struct node scope;  // the innermost branch or inner loop that holds it, or else the loop's body
  unsigned statement; // its number in the loop's body
};

struct c_loop {
  struct draft *draft;
  struct node whole, body;

  // `counter` is none unless it is `for (counter = start; counter < bound; counter += step)` or the
  // like, and nothing else in the loop changes these.
  struct node counter, start, bound;
  int64_t step;
  bool declares_counter, includes_bound;

  VECTOR(struct access) accesses; // in the order in which they happen; of the head, too
  size_t body_start, body_end;    // the indices of those in the body
  unsigned statement_count;
  string_list calls; // the names of macros and functions that are taken to only compute a value
  bool is_opaque;    // it has something else that may read or write anything
  bool leaves, continues; // it has a `break`, `return` or `goto`; a `continue`
};

struct c_loop c_loop_of(struct draft *draft, struct node whole);
void c_loop_free(struct c_loop *loop);

// The access of the body with this index, or NULL.
static inline const struct access *c_body_access(const struct c_loop *loop, size_t index) {
  return loop->accesses.items && index < loop->body_end ? &loop->accesses.items[index] : NULL;
}

#define C_FOR_EACH_ACCESS(each, loop)                                                              \
  for (const struct access *(each) = c_body_access(loop, (loop)->body_start); each;                \
       (each) = c_body_access(loop, (size_t)((each) - (loop)->accesses.items) + 1))

// Whether it is counted, understood, and runs all of its body each time.
bool c_loop_is_plain(const struct c_loop *loop);

// Whether an expression has the same value in all iterations.
bool c_is_invariant(const struct c_loop *loop, struct node expression);

// Whether the two may be the same memory, or one a part of the other, going by their names.
bool c_keys_meet(const struct access *a, const struct access *b);

static inline bool c_is_variable(const struct access *access) {
  return node_is(access->node, "identifier");
}

// Whether a variable is written before it is read in each iteration. With `in_statement`, that
// must be so within each statement of the body.
bool c_is_private(const struct c_loop *loop, const struct access *variable, bool in_statement);

// The value of a variable that the loop declares and never changes again; or none.
struct node c_constant_value(const struct c_loop *loop, struct node use);

// hidden.c: whether a macro or a call does more than the loop's accesses show.
bool c_loop_hides_something(const struct c_loop *loop);

// ---- text.c: writing the new loop

const char *c_quote(const struct c_loop *loop, struct node node, const splice_list *substitutes);

// In parentheses, if it has an operator.
const char *c_operand(const struct c_loop *loop, struct node expression);

// A statement with its comments, and all statements of a body.
const char *c_quote_statement(const struct c_loop *loop, struct node statement,
                              const splice_list *substitutes);
const char *c_quote_body(const struct c_loop *loop, struct node body,
                         const splice_list *substitutes);

void c_substitute(splice_list *substitutes, struct node node, const char *text);

// `head`, and `lines` in braces.
const char *c_block(const struct c_loop *loop, const char *head, const char *lines);

// Joins two texts of lines, either of which may be empty.
const char *c_lines(const struct c_loop *loop, const char *first, const char *second);

// Of a counted loop: its head, its counter's name, the statement that starts the counter, and the
// first value that the counter does not take.
const char *c_head(const struct c_loop *loop);
const char *c_counter(const struct c_loop *loop);
const char *c_start_statement(const struct c_loop *loop);
const char *c_limit(const struct c_loop *loop);

// The head of a loop that goes on from the counter's current value. `also` is a further condition
// for it, or NULL.
const char *c_head_going_on(const struct c_loop *loop, const char *also);

// Puts statements in place of the loop, in braces if they need them. Returns true.
bool c_replace_loop(const struct c_loop *loop, const char *lines);

// Adds to the draft's promise that the loop's `calls` only compute values.
void c_promise_calls(const struct c_loop *loop);

// The same, and that the loop's arrays do not overlap. False if a caller shows that they do.
bool c_promise_apart(const struct c_loop *loop);
