// The rewrites of Rust that remedies.c lists, and what they share to write code.
#pragma once

#include "advise/draft.h"
#include "advise/rust/index.h"

// slices.c
bool rust_cut_slices(struct draft *draft);

// unchecked.c
bool rust_check_ends(struct draft *draft);
bool rust_drop_checks(struct draft *draft);

// lanes.c
bool rust_accumulate_in_local(struct draft *draft);
bool rust_accumulate_in_lanes(struct draft *draft);

// nests.c
bool rust_swap_loops(struct draft *draft);

// iterators.c
bool rust_exclude_end(struct draft *draft);
bool rust_use_exact_chunks(struct draft *draft);
bool rust_extend(struct draft *draft);
bool rust_write_as_loop(struct draft *draft);
bool rust_split_at_period(struct draft *draft);
// Finds an index that wraps around, such as `i % n` or `i & 255`, where `i` counts the loop's
// iterations from 0. Returns the first after `previous`, which may be none.
struct node rust_wrapping_index(struct node loop, struct node previous);

// arithmetic.c
bool rust_wrap_around(struct draft *draft);
bool rust_convert_unchecked(struct draft *draft);
bool rust_load_before(struct draft *draft);

// remedies.c: if a call was not inlined because its callee needs more of the CPU than its
// caller has, those features, as in "avx2,fma". Or NULL.
const char *rust_features_of_callee(struct verdict *verdict, const struct note *call);

// ---- text.c. The texts are new text, as advise/draft.h describes it.

#define TEXT(...) DRAFT_TEXT(draft, __VA_ARGS__)

static inline struct node rust_body(struct node loop) {
  return node_field(loop, "body");
}

// Whether it is a `for` loop that runs its whole body for every item, and hides nothing in macros.
bool rust_is_plain_for(struct node loop);

void rust_substitute(splice_list *substitutes, struct node node, const char *text);

// `substitutes` may be NULL. rust_operand() adds parentheses where `.method()` would need them.
const char *rust_quote(struct draft *draft, struct node node, const splice_list *substitutes);
const char *rust_operand(struct draft *draft, struct node node, const splice_list *substitutes);

// `*pointer`, with parentheses if it needs them to stand in place of `node`.
const char *rust_dereference(struct draft *draft, struct node node, const char *pointer);

// "header {", the indented statements, and "}". The header may be "".
const char *rust_block(struct draft *draft, const char *header, const char *statements);

// `first` and `second` on lines of their own. Either may be "".
const char *rust_lines(struct draft *draft, const char *first, const char *second);

// `sum + number`, or the simplest form of that.
const char *rust_plus(struct draft *draft, const char *sum, int64_t number);

// A new name such as "rows_cut", for the place `self.rows[y]` and the ending "cut".
const char *rust_name_after(struct draft *draft, struct node place, const char *ending);

// An index as it can be written in front of the loop: with the values of the loop's own variables
// in place of their names, and with `counter` in place of the loop's counter.
const char *rust_index_outside(struct draft *draft, struct node index, const char *counter);

// Whether the code has a use of the variable with this name that no substitute covers.
bool rust_still_uses(struct node code, struct node name, const splice_list *substitutes);

// Puts statements in place of a loop, in a block if it is not a statement itself. Returns true.
bool rust_replace_loop(struct draft *draft, struct node loop, const char *statements);

// The first gives the statement `let count = ...;` with the number of an iterator's items. The
// second gives an iterator over `length` of those items, from number `first` on; or NULL unless all
// come from slices and ranges.
const char *rust_count_items(struct draft *draft, struct node items, const char *count);
const char *rust_some_items(struct draft *draft, struct node items, const char *first,
                            const char *length);

// Adds to what the rewrite asks the user to promise.
void rust_promise(struct draft *draft, const char *promise);
