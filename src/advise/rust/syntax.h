// What the remedies for Rust need to know about an expression, going by its syntax alone. Where the
// syntax does not tell, the answer is the one that withholds a rewrite, unless a wrong answer could
// only give code that rustc rejects.
#pragma once

#include "model/tree.h"

// Without its parentheses, or its semicolon.
struct node rust_inner(struct node node);

// For a call `receiver.name(...)` with one of these names, its receiver. NULL accepts any name.
struct node rust_receiver(struct node call, const char *names);
struct node rust_method_name(struct node call);
struct node rust_argument(struct node call, unsigned index);

// Whether it is an integer literal, such as `1_000usize`.
bool rust_integer(struct node node, int64_t *value);

// The `let`, parameter, `for` or pattern that binds the variable at `name`. None for a constant.
struct node rust_declaration(struct node name);

// The variable that a place starts with: `a` for `(*a).rows[y]`.
struct node rust_root(struct node place);

// Whether the place is reached through a `mut` variable or a `&mut`.
bool rust_is_mutable(struct node place);

enum rust_number { RUST_UNKNOWN, RUST_INTEGER, RUST_FLOAT };

// What kind of number an expression is, or holds.
enum rust_number rust_number_of(struct node node);

// ---- Places: Rust's term for expressions that name memory, such as `a[i].x`

// A place with every index left out, so that places which may overlap start alike: "a.rows[]" for
// `(*a).rows[y]`. NULL if `node` is not a place.
const char *rust_path(struct arena *arena, struct node node);

// Whether `inner` is the path `outer`, or a part of it.
bool rust_path_holds(const char *outer, const char *inner);

// The longest place that starts with `place`: from `a`, all of `a[i].x`.
struct node rust_whole_place(struct node place);

// Finds the places in `scope` that may overlap `place`, which is one of them if it is in `scope`.
// Returns the first that starts after `previous`, which may be none.
struct node rust_next_mention(struct node scope, struct node place, struct node previous);

#define RUST_FOR_EACH_MENTION(each, scope, place)                                                  \
  for (struct node each = rust_next_mention(scope, place, (struct node){0}); node_exists(each);    \
       (each) = rust_next_mention(scope, place, each))

// Whether the place, or a part of it, may be changed where it stands: by an assignment, through
// `&mut`, or by a call.
bool rust_is_written(struct node place);

// Whether it is the `a` of `a.len()`.
static inline bool rust_is_only_measured(struct node place) {
  return node_is_same(rust_receiver(node_around(place, "call_expression"), "len"), place);
}

// Whether code in `scope` may change a place. Changes of its elements and fields count only
// `with_parts`.
bool rust_changes(struct node scope, struct node place, bool with_parts);

// ---- Control

// Whether it is a call of a method of the standard library that changes nothing.
bool rust_is_pure_call(struct node call);

// Whether all that the code reads and writes can be seen. A macro other than assert! hides that.
bool rust_is_readable(struct node code);

// Whether it has a `break`, `continue`, `return` or `?`.
bool rust_jumps(struct node code);

// Whether `node` is evaluated exactly once each time that `block` runs to its end.
bool rust_always_runs(struct node node, struct node block);
