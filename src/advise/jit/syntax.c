#include "advise/jit/syntax.h"

// ---- Expressions

struct node jit_without_parentheses(struct node node) {
  while (node_is(node, "parenthesized_expression") && node_count(node) == 1)
    node = node_child(node, 0);
  return node;
}

bool jit_is_variable(struct node node) {
  if (!node_is(node, "identifier"))
    return false;
  struct node parent = node_parent(node);
  bool is_first = node_is_same(node_child(parent, 0), node);
  return !node_is(parent, is_first ? "named_argument keyword_argument macro_identifier"
                                   : "field_expression attribute");
}

bool jit_mentions(struct node root, struct node name) {
  NODE_FOR_EACH(each, root)
    if (node_is(each, "identifier") && node_equals(each, name) && jit_is_variable(each))
      return true;
  return false;
}

static struct jit_pair pair_of(struct node node) {
  if (jit_is_julia(node))
    return (struct jit_pair){node_child(node, 0), node_child(node, 1), node_child(node, 2)};
  struct node sign = node_field(node, "operator");
  return (struct jit_pair){node_field(node, "left"),
                           node_exists(sign) ? sign : node_token(node, "="),
                           node_field(node, "right")};
}

struct jit_pair jit_operation(struct node node) {
  return node_is(node, JIT_OPERATION_TYPES) ? pair_of(node) : (struct jit_pair){0};
}

struct jit_pair jit_assignment(struct node node) {
  if (node_is(node, "expression_statement"))
    node = node_child(node, 0);
  return node_is(node, "assignment compound_assignment_expression augmented_assignment")
             ? pair_of(node)
             : (struct jit_pair){0};
}

struct node jit_callee(struct node call) {
  struct node callee = node_is(call, "call call_expression broadcast_call_expression")
                           ? node_child(call, 0)
                           : (struct node){0};
  return node_is(callee, "field_expression attribute")     ? node_child(callee, 1)
         : node_is(callee, "parametrized_type_expression") ? node_child(callee, 0)
                                                           : callee;
}

struct node jit_arguments(struct node call) {
  return node_exists(jit_callee(call)) ? node_child(call, 1) : (struct node){0};
}

struct node jit_call_with(struct node argument) {
  struct node list = node_parent(argument);
  return node_is(list, "argument_list") && node_exists(jit_callee(node_parent(list)))
             ? node_parent(list)
             : (struct node){0};
}

bool jit_number(struct node node, long *number) {
  node = jit_without_parentheses(node);
  if (!node_is(node, "integer integer_literal"))
    return false;
  char *end;
  *number = strtol(node.source->text.bytes + node_span(node).start, &end, 10);
  return end == node.source->text.bytes + node_span(node).end && *number < INT32_MAX;
}

bool jit_offset(struct node node, struct node name, long *offset) {
  node = jit_without_parentheses(node);
  *offset = 0;
  if (node_equals(node, name))
    return true;
  struct jit_pair sum = jit_operation(node);
  if (node_text_is(sum.sign, "+") && jit_number(sum.left, offset))
    return node_equals(sum.right, name);
  if (!node_text_is(sum.sign, "+ -") || !node_equals(sum.left, name) ||
      !jit_number(sum.right, offset))
    return false;
  *offset = node_text_is(sum.sign, "-") ? -*offset : *offset;
  return true;
}

// `x`, or what holds it in `x, y = ...` and `x::Int = ...`.
static struct node whole_target(struct node node) {
  while (node_is(node_parent(node), "open_tuple tuple_expression pattern_list tuple_pattern") ||
         (node_is(node_parent(node), "typed_expression") &&
          node_is_same(node_child(node_parent(node), 0), node)))
    node = node_parent(node);
  return node;
}

bool jit_is_assigned(struct node variable) {
  struct node target = whole_target(variable), parent = node_parent(target);
  if (node_is(parent, "for_binding let_binding for_in_clause") ||
      (node_is(parent, "for_statement") && !jit_is_julia(parent)))
    return node_is_same(node_child(parent, 0), target);
  struct jit_pair assignment = jit_assignment(parent);
  // Julia's `x .= y` changes the array, and not the variable.
  return node_is_same(assignment.left, target) &&
         variable.source->text.bytes[node_span(assignment.sign).start] != '.';
}

struct jit_access jit_access(struct node node) {
  struct node parent = node_parent(node);
  struct jit_access access = {.whole = node, .array = node};
  if (!node_is(node, JIT_ACCESS_TYPES) ||
      (node_is(parent, JIT_ACCESS_TYPES) && node_is_same(node_child(parent, 0), node)))
    return access;
  for (; node_is(access.array, JIT_ACCESS_TYPES); access.array = node_child(access.array, 0)) {
    struct node list = jit_is_julia(node) ? node_child(access.array, 1) : access.array;
    unsigned count = node_count(list);
    for (unsigned i = jit_is_julia(node) ? 0 : 1; i < count && access.count < JIT_MOST_INDICES; i++)
      access.indices[access.count++] = node_child(list, jit_is_julia(node) ? i : count - i);
  }
  struct node target = whole_target(node);
  access.is_written = node_is_same(jit_assignment(node_parent(target)).left, target);
  return access;
}

// ---- Loops

struct jit_counter jit_counter(struct node loop, unsigned number) {
  struct node binding = node_child(loop, number);
  if (node_is(loop, "for_statement") && node_is(binding, "for_binding"))
    return (struct jit_counter){loop, node_child(binding, 0), node_child(binding, 2), binding};
  if (node_is(loop, "for_statement") && !jit_is_julia(loop) && !number)
    return (struct jit_counter){loop, node_field(loop, "left"), .range = node_field(loop, "right")};
  return (struct jit_counter){0};
}

struct jit_counter jit_last_counter(struct node loop) {
  unsigned number = 0;
  while (node_exists(jit_counter(loop, number + 1).loop))
    number++;
  return jit_counter(loop, number);
}

struct jit_counter jit_counter_named(struct node variable) {
  for (struct node loop = node_around(variable, "for_statement"); node_exists(loop);
       loop = node_around(node_parent(loop), "for_statement"))
    for (unsigned i = 0; node_exists(jit_counter(loop, i).loop); i++)
      if (node_equals(jit_counter(loop, i).name, variable))
        return jit_counter(loop, i);
  return (struct jit_counter){0};
}

struct jit_bounds jit_bounds(struct jit_counter counter) {
  struct node range = jit_without_parentheses(counter.range), start = node_child(range, 0);
  if (node_is(range, "range_expression"))
    return node_is(start, "range_expression")
               ? (struct jit_bounds){node_child(start, 0), node_child(start, 1),
                                     node_child(range, 1)}
               : (struct jit_bounds){start, .last = node_child(range, 1)};
  struct node list = jit_arguments(range);
  if (jit_is_julia(range) || !node_text_is(jit_callee(range), "range prange"))
    return (struct jit_bounds){0};
  return node_count(list) == 1
             ? (struct jit_bounds){.last = node_child(list, 0)}
             : (struct jit_bounds){node_child(list, 0), node_child(list, 2), node_child(list, 1)};
}

struct node jit_first_statement(struct node loop) {
  if (!jit_is_julia(loop))
    return node_child(node_field(loop, "body"), 0);
  struct node first = node_child(loop, 1);
  while (node_is(first, "for_binding"))
    first = node_next(first);
  return first;
}

// Julia also has `f(x) = ...`, `f(x)::T = ...` and `f(x) where T = ...`.
static bool is_function(struct node node) {
  struct node head = node_is(node, "assignment") ? node_child(node, 0) : (struct node){0};
  while (node_is(head, "where_expression typed_expression"))
    head = node_child(head, 0);
  return node_is(node, "function_definition") || node_is(head, "call_expression");
}

struct node jit_function_around(struct node node) {
  struct node function = {0};
  for (; node_exists(node); node = node_parent(node))
    function = is_function(node) ? node : function;
  return function;
}

// ---- Julia's macros

bool jit_is_macro(struct node node, const char *names) {
  return node_is(node, "macrocall_expression") &&
         node_text_is(node_find(node, "macro_identifier"), names);
}

bool jit_is_under_macro(struct node node, const char *names) {
  while (node_exists(node = node_parent(node)))
    if (jit_is_macro(node, names))
      return true;
  return false;
}

struct node jit_with_macros(struct node loop) {
  while (node_is(node_parent(loop), "macro_argument_list"))
    loop = node_parent(node_parent(loop));
  return loop;
}

bool jit_has_macro(struct node loop, const char *names) {
  while (node_is(node_parent(loop), "macro_argument_list"))
    if (jit_is_macro((loop = node_parent(node_parent(loop))), names))
      return true;
  return false;
}

bool jit_is_special_loop(struct node loop) {
  if (!jit_is_julia(loop))
    return node_text_is(jit_callee(jit_counter(loop, 0).range), "prange") ||
           node_exists(node_field(loop, "alternative"));
  while (node_is(node_parent(loop), "macro_argument_list"))
    if (!jit_is_macro((loop = node_parent(node_parent(loop))), "@inbounds @simd @fastmath @views"))
      return true;
  return false;
}
