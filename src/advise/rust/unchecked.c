// Removes bounds checks with get_unchecked(), for the loops that slices.c cannot help: those
// that step by a variable, that index under a condition, or that may stop early.
#include "advise/rust/rewrites.h"

struct unchecking {
  struct draft *draft;
  bool needs_proof; // only an index whose first and last values can be checked before the loop
  splice_list substitutes;
  const char *checks; // statements that check those values
};

static bool is_element(struct node node) {
  return node_is(node, "index_expression") &&
         !node_is(node_child(node, 1), "integer_literal range_expression tuple_expression "
                                       "array_expression reference_expression string_literal");
}

// A linear index is in bounds throughout the loop if it is at both ends.
static bool check_at_ends(struct unchecking *unchecking, struct node access) {
  struct draft *draft = unchecking->draft;
  struct node loop = draft->loop, base = node_child(access, 0), index = node_child(access, 1);
  struct rust_linear linear = rust_linear_of(loop, index);
  if (!linear.is_linear || linear.has_other_counter || !rust_is_fixed_place(loop, base) ||
      !rust_always_runs(access, rust_body(loop)))
    return false;
  const char *counter = rust_quote(draft, node_field(loop, "pattern"), NULL);
  const char *check = TEXT("let _ = &%s[%s];", rust_index_outside(draft, base, counter),
                           rust_index_outside(draft, index, counter));
  if (!strstr(unchecking->checks, check))
    unchecking->checks = rust_lines(draft, unchecking->checks, check);
  return true;
}

// ---- Indices that the loops around them bound

// The part of a loop's head that limits its counter `name`, or none if that is not its counter.
static struct node limits_of(struct node loop, struct node name) {
  struct node items = rust_inner(node_field(loop, "value")), pattern = node_field(loop, "pattern");
  struct node test = node_field(loop, "condition");
  if (node_text_is(node_field(test, "operator"), "< <=") &&
      node_equals(node_field(test, "left"), name) && rust_linear_of(loop, name).is_linear)
    return node_field(test, "right");
  if (!node_is_same(rust_declaration(name), loop))
    return (struct node){0};
  while (node_exists(rust_receiver(items, "rev step_by skip take")))
    items = rust_inner(rust_receiver(items, NULL));
  if (node_exists(rust_receiver(items, "enumerate")) && node_equals(node_child(pattern, 0), name))
    return rust_method_name(items);
  return node_is(items, "range_expression") && node_count(items) == 2 ? items : (struct node){0};
}

static bool is_in_range_of(struct node loop, struct node part) {
  struct node range = rust_range_of(loop).range;
  NODE_FOR_EACH(each, range)
    if (node_equals(each, part) && node_is_same(rust_declaration(each), rust_declaration(part)))
      return !node_exists(node_find(range, "index_expression"));
  return false;
}

// Whether it is computed only from constants, the counters of the loops around `access`, and their
// bounds, as `y * w + x` is under `for x in 0..w`. Sets `counts` if it has a counter.
static bool is_bounded(struct node access, struct node part, bool *counts, unsigned depth) {
  enum { DEEPEST = 12 };
  part = rust_inner(part);
  struct node declaration = rust_declaration(part);
  if (depth++ == DEEPEST)
    return false;
  if (node_is(part, "integer_literal scoped_identifier") ||
      (node_is(part, "identifier") && !node_exists(declaration)))
    return true;
  for (struct node loop = node_around(access, LOOP_TYPES); node_exists(loop);
       loop = node_around(node_parent(loop), LOOP_TYPES)) {
    struct node limits = node_is(part, "identifier") ? limits_of(loop, part) : (struct node){0};
    *counts |= node_exists(limits);
    if (node_exists(limits) || is_in_range_of(loop, part))
      return !node_exists(node_find(limits, "index_expression"));
  }
  if (node_is(part, "binary_expression"))
    return is_bounded(access, node_field(part, "left"), counts, depth) &&
           is_bounded(access, node_field(part, "right"), counts, depth);
  struct node value = node_is(part, "type_cast_expression")
                          ? node_field(part, "value")
                          : rust_local_value(node_around(access, "function_item"), part);
  return node_exists(value) && is_bounded(access, value, counts, depth);
}

// An index that is loaded from data, or that a caller gives, may be anything. It keeps its check.
static bool is_bounded_by_loop(struct node access) {
  bool counts = false;
  return is_bounded(access, node_child(access, 1), &counts, 0) && counts;
}

// ---- The new loop

static void uncheck(struct unchecking *unchecking, struct node node) {
  struct draft *draft = unchecking->draft;
  splice_list *substitutes = &unchecking->substitutes;
  NODE_FOR_EACH_CHILD(child, node)
    uncheck(unchecking, child);
  if (!is_element(node) ||
      !(unchecking->needs_proof ? check_at_ends(unchecking, node) : is_bounded_by_loop(node)))
    return;
  const char *pointer = TEXT(
      "%s.get_unchecked%s(%s)", rust_quote(draft, node_child(node, 0), substitutes),
      rust_is_written(node) ? "_mut" : "", rust_quote(draft, node_child(node, 1), substitutes));
  struct node parent = node_parent(node);
  bool is_followed = node_is(parent, "index_expression field_expression") &&
                     !node_is_same(rust_whole_place(node), node); // which dereferences it
  rust_substitute(substitutes, node,
                  is_followed ? pointer : rust_dereference(draft, node, pointer));
}

// The loop in an `unsafe` block, or NULL if it has no index to change.
static const char *unchecked_loop(struct unchecking *unchecking) {
  struct draft *draft = unchecking->draft;
  struct node loop = draft->loop, keyword = node_token(loop, "for while loop");
  if (!draft->verdict->checks.counts[CHECK_BOUNDS] || !rust_is_readable(loop))
    return NULL;
  uncheck(unchecking, rust_body(loop));
  uncheck(unchecking, node_field(loop, "condition"));
  if (!unchecking->substitutes.count)
    return NULL;
  rust_substitute(&unchecking->substitutes, keyword,
                  TEXT(THE_LOOP "%s", rust_quote(draft, keyword, NULL)));
  const char *text = rust_quote(draft, loop, &unchecking->substitutes);
  VECTOR_FREE(&unchecking->substitutes);
  return node_exists(node_around(loop, "unsafe_block")) ? text : rust_block(draft, "unsafe", text);
}

bool rust_check_ends(struct draft *draft) {
  struct rust_range range = rust_range_of(draft->loop);
  if (!node_exists(range.counter) || !rust_is_plain_for(range.loop) ||
      !rust_is_invariant((struct node){0}, range.range))
    return false;
  struct unchecking unchecking = {draft, .needs_proof = true, .checks = ""};
  const char *loop = unchecked_loop(&unchecking);
  if (!loop)
    return false;
  const char *numbers = rust_operand(draft, node_field(range.loop, "value"), NULL);
  const char *ends = TEXT("for %s in %s.take(1).chain(%s.next_back())",
                          rust_quote(draft, range.counter, NULL), numbers, numbers);
  return rust_replace_loop(draft, range.loop,
                           rust_lines(draft, rust_block(draft, ends, unchecking.checks), loop));
}

bool rust_drop_checks(struct draft *draft) {
  const char *loop = unchecked_loop(&(struct unchecking){draft, .needs_proof = false});
  if (loop)
    draft_replace(draft, node_span(draft->loop), loop);
  return loop != NULL;
}
