// Rewrites of a loop that accumulates into one place.
//
// Stable Rust cannot allow LLVM to reorder a sum of floats. But the loop can keep several sums, of
// which each takes every eighth term. Those do not wait for each other, and fit a vector:
//
//   for first in (0..whole).step_by(8) {
//       for (lane, x) in values[first..][..8].iter().enumerate() {
//           sum_lanes[lane] += x;
#include "advise/rust/rewrites.h"

#define LANES "8"

// ---- Finding accumulators

// If `node` is an assignment to a place that stays the same throughout the loop, that place.
static struct node accumulator_of(struct node loop, struct node node) {
  struct node place = node_field(node, "left");
  if (!node_is(node, "assignment_expression compound_assignment_expr") ||
      !node_exists(rust_root(place)) || node_holds(loop, rust_declaration(rust_root(place))))
    return (struct node){0};
  for (struct node part = place; node_exists(part); part = node_child(part, 0))
    if (node_is(part, "index_expression") && !rust_is_invariant(loop, node_child(part, 1)))
      return (struct node){0};
  // No other place may be the same, and each accumulator is found at its first assignment only.
  RUST_FOR_EACH_MENTION(other, loop, place)
  if (node_equals(other, place)
          ? rust_is_written(other) && node_span(other).start < node_span(place).start
          : !rust_is_only_measured(other) && !rust_never_meet(loop, place, other))
    return (struct node){0};
  return place;
}

static void substitute_all(splice_list *substitutes, struct node loop, struct node place,
                           const char *text) {
  RUST_FOR_EACH_MENTION(other, rust_body(loop), place)
  if (node_equals(other, place))
    rust_substitute(substitutes, other, text);
}

// ---- An element in a local variable

bool rust_accumulate_in_local(struct draft *draft) {
  struct rust_range range = rust_range_of(draft->loop);
  struct node loop = draft->loop, body = rust_body(loop), place = {0};
  if (!node_exists(range.range) || !rust_is_plain_for(loop) ||
      !rust_is_invariant((struct node){0}, range.range))
    return false;
  NODE_FOR_EACH(node, body)
    if (!node_exists(place) &&
        node_exists(node_find(node_field(node, "left"), "index_expression")) &&
        rust_always_runs(node, body))
      place = accumulator_of(loop, node);
  if (!node_exists(place))
    return false;
  SCOPED_LIST(splice_list) substitutes = {0};
  const char *name = rust_name_after(draft, place, "so_far");
  const char *element = rust_index_outside(draft, place, "");
  substitute_all(&substitutes, loop, place, name);
  const char *statements = TEXT("let mut %s = %s;\n" THE_LOOP "%s\n%s = %s;", name, element,
                                rust_quote(draft, loop, &substitutes), element, name);
  const char *runs = TEXT("if !%s.is_empty()", rust_operand(draft, range.range, NULL));
  return rust_replace_loop(draft, loop, rust_block(draft, runs, statements));
}

// ---- Lanes

// How a read of the accumulator leads to its next value: "+", "*", "max", "min", or a comparison
// that the new value must pass, such as ">". NULL if it is used in any other way.
static const char *operation_of_read(struct node read, struct node place) {
  struct node node = read, parent = node_parent(read), sign = node_field(parent, "operator");
  const char *operation = NULL;
  if (node_text_is(sign, "< > <= >=")) { // if x > best { best = x; }
    struct node test = node_parent(parent), block = node_field(test, "consequence");
    struct node change = rust_inner(node_child(block, 0));
    bool is_left = node_is_same(node_field(parent, "left"), read);
    bool fits = node_count(block) == 1 && !node_exists(node_field(test, "alternative")) &&
                node_is(change, "assignment_expression") &&
                node_equals(node_field(change, "left"), place) &&
                node_equals(node_field(change, "right"), node_child(parent, is_left));
    return !fits ? NULL : node_text_is(sign, "< <=") == is_left ? ">" : "<";
  }
  struct node call = node_around(parent, "call_expression");
  struct node name = node_exists(rust_method_name(call))
                         ? rust_method_name(call)
                         : node_field(node_field(call, "function"), "name");
  if (node_is_same(rust_receiver(call, NULL), read) || node_is(parent, "arguments")) {
    bool is_added = node_text_is(name, "mul_add") && node_is_same(rust_argument(call, 1), read);
    operation = node_text_is(name, "max")   ? "max"
                : node_text_is(name, "min") ? "min"
                : is_added                  ? "+"
                                            : NULL;
    node = call;
  } else {
    operation = node_text_is(sign, "*") ? "*" : "+";
    while (node_text_is(node_field(node_parent(node), "operator"), operation) ||
           (operation[0] == '+' && node_text_is(node_field(node_parent(node), "operator"), "-") &&
            node_is_same(node_field(node_parent(node), "left"), node)))
      node = node_parent(node);
  }
  while (node_is(node_parent(node), "block") && node_count(node_parent(node)) == 1)
    node = node_parent(node);
  return node_is(node_parent(node), "assignment_expression") &&
                 node_equals(node_field(node_parent(node), "left"), place)
             ? operation
             : NULL;
}

// The one operation by which the loop accumulates into `place`, or NULL.
static const char *operation_of(struct node loop, struct node place) {
  const char *operation = NULL;
  int unmatched = 0; // each plain assignment must have one read
  RUST_FOR_EACH_MENTION(use, loop, place) {
    struct node parent = node_parent(use), sign = node_field(parent, "operator");
    bool is_target = node_is_same(node_field(parent, "left"), use) && rust_is_written(use);
    if (!node_equals(use, place))
      continue;
    if (is_target && node_is(parent, "assignment_expression")) {
      unmatched++;
      continue;
    }
    unmatched -= !is_target;
    const char *each = !is_target                    ? operation_of_read(use, place)
                       : node_text_is(sign, "+= -=") ? "+"
                       : node_text_is(sign, "*=")    ? "*"
                                                     : NULL;
    if (!each || (operation && strcmp(operation, each) != 0))
      return NULL;
    operation = each;
  }
  return unmatched ? NULL : operation;
}

static const char *join_lanes(struct draft *draft, const char *operation, const char *total,
                              const char *lane) {
  return strchr("+*", operation[0]) ? TEXT("%s %s= %s;", total, operation, lane)
         : strchr("<>", operation[0])
             ? rust_block(draft, TEXT("if %s %s %s", lane, operation, total),
                          TEXT("%s = %s;", total, lane))
             : TEXT("%s = %s.%s(%s);", total, lane, operation, total);
}

bool rust_accumulate_in_lanes(struct draft *draft) {
  struct node loop = draft->loop, body = rust_body(loop), items = node_field(loop, "value");
  if (!rust_is_plain_for(loop) || rust_range_of(loop).is_inclusive ||
      node_exists(node_find(body, LOOP_TYPES)))
    return false;
  SCOPED_LIST(splice_list) substitutes = {0};
  const char *lane = draft_new_name(draft, "lane"), *before = "", *after = "";
  unsigned found = 0;
  NODE_FOR_EACH(node, body) {
    struct node place = accumulator_of(loop, node);
    if (!node_exists(place) || rust_number_of(place) == RUST_INTEGER)
      continue;
    const char *operation = operation_of(loop, place);
    if (!operation) // each iteration waits for the last anyway
      return false;
    // The lanes are added to it in any case, so an element must be known to exist.
    if (node_exists(node_find(place, "index_expression")) && !rust_always_runs(node, body))
      return false;
    const char *total = rust_index_outside(draft, place, "");
    const char *lanes = rust_name_after(draft, place, "lanes");
    lanes = strstr(before, TEXT(" %s =", lanes)) ? TEXT("%s%u", lanes, found + 1) : lanes;
    found++;
    const char *start = operation[0] == '+' ? "0.0" : operation[0] == '*' ? "1.0" : total;
    before = rust_lines(draft, before, TEXT("let mut %s = [%s; " LANES "];", lanes, start));
    after = rust_lines(draft, after,
                       rust_block(draft, TEXT("for %s in %s", lane, lanes),
                                  join_lanes(draft, operation, total, lane)));
    substitute_all(&substitutes, loop, place, TEXT("%s[%s]", lanes, lane));
  }
  const char *count = draft_new_name(draft, "length"), *whole = draft_new_name(draft, "whole"),
             *first = draft_new_name(draft, "first");
  const char *group = found ? rust_some_items(draft, items, first, LANES) : NULL;
  if (!group)
    return false;
  const char *pattern = rust_quote(draft, node_field(loop, "pattern"), NULL);
  const char *groups =
      rust_block(draft, TEXT(THE_LOOP "for %s in (0..%s).step_by(" LANES ")", first, whole),
                 TEXT("for (%s, %s) in %s.enumerate() %s", lane, pattern, group,
                      rust_quote(draft, body, &substitutes)));
  const char *rest = rust_some_items(draft, items, whole, TEXT("%s - %s", count, whole));
  return rust_replace_loop(
      draft, loop,
      TEXT("%s\nlet %s = %s / " LANES " * " LANES ";\n%s\n%s",
           rust_count_items(draft, items, count), whole, count,
           rust_block(draft, TEXT("if %s > 0", whole), TEXT("%s\n%s\n%s", before, groups, after)),
           rust_block(draft, TEXT("if %s < %s", whole, count),
                      TEXT("for %s in %s %s", pattern, rest, rust_quote(draft, body, NULL)))));
}
