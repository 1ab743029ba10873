// Reading the loops of Julia and Python, whose grammars differ but whose numeric code is alike.
#pragma once

#include "advise/draft.h"

static inline bool jit_is_julia(struct node node) {
  return node.source && node.source->language == LANGUAGE_JULIA;
}

// ---- Expressions

#define JIT_ACCESS_TYPES "index_expression subscript"
#define JIT_OPERATION_TYPES "binary_expression binary_operator"

struct node jit_without_parentheses(struct node node);

// Whether the node is an identifier that names a variable, and not a field or a keyword argument.
bool jit_is_variable(struct node node);

// Whether `root` holds a variable with the same text as `name`.
bool jit_mentions(struct node root, struct node name);

// Both parts of `a + b`, `a = b` or `a += b`. All are none for any other node.
struct jit_pair {
  struct node left, sign, right;
};
struct jit_pair jit_operation(struct node node);
struct jit_pair jit_assignment(struct node node);

// The last name of what is called: `sqrt` of `np.sqrt(x)`. None if the node is no call.
struct node jit_callee(struct node call);
struct node jit_arguments(struct node call);

// The call of which the node is an argument, or none.
struct node jit_call_with(struct node argument);

// The first reads an integer literal. The second reads `name`, `name + 2` or `name - 2`, and gives
// the constant. Each is false for any other node.
bool jit_number(struct node node, long *number);
bool jit_offset(struct node node, struct node name, long *offset);

// Whether the variable is given a value here: by an assignment, or as a loop's counter.
bool jit_is_assigned(struct node variable);

// An element or a slice of an array. The first index is the one along which elements are adjacent
// in the language's usual layout, so Python's are reversed.
enum { JIT_MOST_INDICES = 8 };
struct jit_access {
  struct node whole, array, indices[JIT_MOST_INDICES];
  unsigned count;
  bool is_written;
};

// The result has no indices if the node is no access, or is only the `a[i]` of `a[i][j]`.
struct jit_access jit_access(struct node node);

// ---- Loops

// One `i in RANGE` of a loop. Julia's may have several.
struct jit_counter {
  struct node loop, name, range;
  struct node binding; // all of `i in RANGE`; only in Julia
};

// The loop's counter of that number, from 0. Its `loop` is none after the last.
struct jit_counter jit_counter(struct node loop, unsigned number);
struct jit_counter jit_last_counter(struct node loop);

// The counter that a variable stands for, among the loops around it.
struct jit_counter jit_counter_named(struct node variable);

// Of `first:step:last` or `range(first, last, step)`. `last` is none for any other range. In
// Python, `last` is exclusive, and `first` may be none.
struct jit_bounds {
  struct node first, step, last;
};
struct jit_bounds jit_bounds(struct jit_counter counter);

struct node jit_first_statement(struct node loop);

// Declares `each` as every node of the loop's body in turn.
#define JIT_FOR_EACH(each, loop)                                                                   \
  for (struct node each = jit_first_statement(loop); node_exists(each);                            \
       (each) = node_walk(loop, each))

// The outermost function that the node is written in, or none.
struct node jit_function_around(struct node node);

// ---- Julia's macros. `names` are as for node_text_is(): "@simd @inbounds".

bool jit_is_macro(struct node node, const char *names);
bool jit_is_under_macro(struct node node, const char *names);

// The loop with the macros that stand right before it; and whether one of those has such a name.
struct node jit_with_macros(struct node loop);
bool jit_has_macro(struct node loop, const char *names);

// Whether it is a `prange` loop, or has a macro that optscope does not know, such as @threads.
bool jit_is_special_loop(struct node loop);

// ---- dependence.c: what the iterations of a loop have to do with each other

// Iterations are compared by the text of their accesses. So two arrays with different names are
// taken not to overlap, and a fix that relies on this has to say so.
struct jit_body {
  struct node loop;
  VECTOR(struct jit_access) accesses;
  VECTOR(struct node) assigned; // each variable once, with the counters of the loop and inner ones
  bool has_jump;                // such as `break`, `continue` or `return`
  bool has_effects;             // it may change more than `assigned` and `accesses` show
  bool has_inner_loop;
};

struct jit_body jit_body_of(const struct verdict *verdict, struct node loop);
void jit_body_free(struct jit_body *body);

bool jit_body_writes(const struct jit_body *body, struct node array);

// Whether an expression has the same value throughout the loop.
bool jit_is_invariant(const struct jit_body *body, struct node expression);

enum jit_role {
  JIT_PRIVATE,   // each iteration sets it before it reads it; so is a counter
  JIT_REDUCTION, // it is only added to, multiplied, or made a minimum or maximum
  JIT_CARRIED,   // an iteration may read what an earlier one left in it
};
enum jit_role jit_role_of(const struct jit_body *body, struct node variable);

// The highest role of all assigned variables.
enum jit_role jit_highest_role(const struct jit_body *body);

// If the statement updates `target` as a reduction does, what it combines it with; or else none.
struct node jit_update_of(struct node statement, struct node target);

// The first `max(m, x)` or `min(m, x)` in the loop that is assigned to `m`, or none.
struct node jit_running_extremum(struct node loop);

// Whether two accesses of one array never meet, in any iterations.
bool jit_are_disjoint(const struct jit_body *body, const struct jit_access *a,
                      const struct jit_access *b);

// Whether iterations with different values of the counter share no element that one of them writes.
bool jit_are_independent(const struct jit_body *body, struct node counter);

// Whether a store `a` and an access `b` reach an element in the same order if the two counters of a
// nest are swapped. Without `inner`: whether they meet only for one value of `outer`.
bool jit_keep_order(const struct jit_body *body, const struct jit_access *a,
                    const struct jit_access *b, struct node outer, struct node inner);

// Whether the function reads the variable outside the loop, other than as another loop's counter.
bool jit_is_used_outside(struct node loop, struct node variable);

// Whether a Python index counts from the array's end in some iteration: `a[i - 1]` from 0, or
// `a[-i]`.
bool jit_is_seen_negative(struct node index, struct jit_counter counter);

// ---- arrays.c

struct jit_array {
  bool is_known; // to be an array or a part of one, and not a list or a dict
  // 0 for an element. If it is not known, this is the most indices that the function gives it.
  unsigned dimensions;
  bool holds_floats;
};
struct jit_array jit_array_of(const struct verdict *verdict, struct node expression);

// The variable whose elements an expression shares: `a` for `a`, `a[1:]` and `view(a, :)`. Or none.
struct node jit_viewed(const struct verdict *verdict, struct node node);

// Whether the loop changes an array that it also reaches under another name, such as a row of it.
bool jit_writes_through_view(const struct verdict *verdict, const struct jit_body *body);

// ---- Rewrites that serve both languages

// interchange.c
bool jit_interchange(struct draft *draft);

// The counter that it would make the innermost, if any.
struct jit_counter jit_best_inner_counter(const struct verdict *verdict, struct node loop);

// The first access in the loop that its innermost counter walks across the array's layout, or none.
struct node jit_strided_access(const struct verdict *verdict, struct node loop);

// hoisting.c
bool jit_accumulate_in_local(struct draft *draft);
bool jit_allocate_before_loop(struct draft *draft);

// The element that each iteration updates, such as `y[i]` in a loop over `j`; or none.
struct node jit_updated_element(const struct verdict *verdict, struct node loop);

// Splits Julia's `for i in a, j in b` into two nested loops. The inner gets only the last counter.
// `before` and `after` are lines to put around the inner one, and `macros` go right before it.
void jit_split_counters(struct draft *draft, const char *before, const char *macros,
                        const char *after, const splice_list *substitutes);

// The text of a loop's statements, with their comments.
const char *jit_quote_statements(struct draft *draft, struct node first, struct node last,
                                 const splice_list *substitutes);

#define JIT_NO_OVERLAP "the arrays that the loop writes overlap no others that it uses"

// causes.c: the first division in a Python loop whose divisor may be zero, or none.
struct node numba_division(struct node loop);
