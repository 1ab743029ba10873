// What the iterations of a Julia or Python loop have to do with each other, as far as its text
// shows. Whatever is not understood counts as a dependence.
#include "advise/jit/syntax.h"

// They look only at an array's size or type.
#define SIZE_FUNCTIONS "size length axes eltype eachindex firstindex lastindex ndims typeof len"
#define SIZE_FIELDS "shape size ndim dtype"
#define EFFECTFUL_FUNCTIONS                                                                        \
  "print println printstyled show display write read readline error throw rand randn time "        \
  "time_ns "                                                                                       \
  "sleep lock unlock ccall append extend insert pop remove add sort fill next shuffle seed"

// ---- Reading the body

static bool has_effect(struct node node, bool follows_calls);

// Whether the file defines the function, and that stores to an array or a global, or has an effect.
static bool defines_with_effects(struct node callee) {
  NODE_FOR_EACH_CHILD(statement, tree_root(callee.source)) {
    struct node function = node_find(statement, "function_definition assignment");
    if (!node_is_same(jit_function_around(function), function) ||
        !node_equals(node_find(function, "identifier"), callee))
      continue;
    NODE_FOR_EACH(each, function)
      if (jit_access(each).is_written || has_effect(each, false))
        return true;
  }
  return false;
}

static bool has_effect(struct node node, bool follows_calls) {
  struct node callee = jit_callee(node);
  struct jit_pair assignment = jit_assignment(node);
  if (node_exists(callee))
    return callee.source->text.bytes[node_span(callee).end - 1] == '!' ||
           node_text_is(callee, EFFECTFUL_FUNCTIONS) ||
           node_exists(node_find_name(node_child(node, 0), "random")) ||
           node_exists(node_find_name(jit_arguments(node), "out")) !=
               jit_mentions(jit_arguments(node), node_find_name(jit_arguments(node), "out")) ||
           (follows_calls && defines_with_effects(callee));
  if (node_exists(assignment.left)) // `p.x = 1` and `x .= y`, but not a function's definition
    return node_is(assignment.left, "field_expression attribute") ||
           (node_is(assignment.left, "identifier") && !jit_is_assigned(assignment.left));
  return node_is(node, "global_statement nonlocal_statement do_clause") ||
         (node_is(node, "macrocall_expression") &&
          !jit_is_macro(node, "@inbounds @simd @fastmath @view @views @inline @evalpoly"));
}

// Whether an array's name is used for more than to reach an element or its size.
static bool is_used_whole(struct node name) {
  struct node parent = node_parent(name);
  return !(node_is(parent, JIT_ACCESS_TYPES) && node_is_same(node_child(parent, 0), name)) &&
         !node_text_is(jit_callee(jit_call_with(name)), SIZE_FUNCTIONS) &&
         !(node_is(parent, "attribute") && node_text_is(node_child(parent, 1), SIZE_FIELDS));
}

static bool assigns(const struct jit_body *body, struct node variable) {
  VECTOR_FOR_EACH(assigned, &body->assigned)
    if (node_equals(*assigned, variable))
      return true;
  return false;
}

struct jit_body jit_body_of(const struct verdict *verdict, struct node loop) {
  struct jit_body body = {loop, .has_effects = node_has_error(loop)};
  NODE_FOR_EACH(each, loop) {
    struct jit_access access = jit_access(each);
    if (access.count)
      VECTOR_PUSH(&body.accesses, access);
    if (jit_is_variable(each) && jit_is_assigned(each) && !assigns(&body, each))
      VECTOR_PUSH(&body.assigned, each);
    body.has_jump |= node_is(each, "break_statement continue_statement return_statement "
                                   "raise_statement assert_statement yield") ||
                     jit_is_macro(each, "@goto");
    body.has_effects |= has_effect(each, true);
    body.has_inner_loop |= node_is(each, LOOP_TYPES) && !node_is_same(each, loop);
  }
  // An array that is written may be reached in ways that the accesses do not show: by a callee, or
  // through a variable that the loop sets to a row or a view.
  JIT_FOR_EACH(each, loop) {
    if (!node_is(each, "identifier field_expression attribute") || !jit_body_writes(&body, each))
      continue;
    struct jit_pair assignment = jit_assignment(node_parent(each));
    bool is_new =
        node_text_is(jit_callee(assignment.right), "zeros ones empty similar copy Vector");
    body.has_effects |=
        assigns(&body, each) ? jit_is_assigned(each) && !is_new : is_used_whole(each);
  }
  body.has_effects = body.has_effects || jit_writes_through_view(verdict, &body);
  return body;
}

void jit_body_free(struct jit_body *body) {
  VECTOR_FREE(&body->accesses);
  VECTOR_FREE(&body->assigned);
}

bool jit_body_writes(const struct jit_body *body, struct node array) {
  VECTOR_FOR_EACH(access, &body->accesses)
    if (access->is_written && node_equals(access->array, array))
      return true;
  return false;
}

bool jit_is_invariant(const struct jit_body *body, struct node expression) {
  NODE_FOR_EACH(each, expression)
    if ((jit_is_variable(each) && assigns(body, each)) || has_effect(each, true) ||
        (jit_access(each).count && jit_body_writes(body, jit_access(each).array)))
      return false;
  return true;
}

// ---- Variables

static bool holds_equal(struct node root, struct node wanted) {
  NODE_FOR_EACH(each, root)
    if (node_equals(each, wanted))
      return true;
  return false;
}

struct node jit_update_of(struct node statement, struct node target) {
  struct jit_pair assignment = jit_assignment(statement),
                  operation = jit_operation(assignment.right);
  struct node operand = {0}, list = jit_arguments(assignment.right);
  if (!node_equals(assignment.left, target))
    return operand;
  if (node_text_is(assignment.sign, "+= -= *= &= |= ⊻="))
    operand = assignment.right;
  else if (!node_text_is(assignment.sign, "="))
    return operand;
  else if (node_text_is(operation.sign, "+ - * & | ⊻") && node_equals(operation.left, target))
    operand = operation.right;
  else if (node_text_is(operation.sign, "+ * & | ⊻") && node_equals(operation.right, target))
    operand = operation.left;
  else if (node_text_is(jit_callee(assignment.right), "min max") && node_count(list) == 2)
    operand = node_equals(node_child(list, 0), target)   ? node_child(list, 1)
              : node_equals(node_child(list, 1), target) ? node_child(list, 0)
                                                         : operand;
  return holds_equal(operand, target) ? (struct node){0} : operand;
}

struct node jit_running_extremum(struct node loop) {
  JIT_FOR_EACH(each, loop) {
    struct jit_pair assignment = jit_assignment(each);
    if (node_text_is(jit_callee(assignment.right), "min max") &&
        node_exists(jit_update_of(each, assignment.left)))
      return assignment.right;
  }
  return (struct node){0};
}

// Whether the statement or binding that assigns `target` always runs before `use` in an iteration.
static bool sets_before(struct node target, struct node use) {
  struct node setter = node_around(target, "assignment for_binding for_statement for_in_clause");
  if (node_is(setter, "assignment") && (!node_text_is(jit_assignment(setter).sign, "=") ||
                                        node_span(setter).end > node_span(use).start))
    return false;
  if (!node_is(setter, "assignment"))
    return node_holds(
               node_around(setter,
                           "for_statement comprehension_expression generator list_comprehension"),
               use) &&
           node_holds(node_child(setter, 0), target);
  struct node scope = node_parent(setter);
  while (node_is(
      scope,
      "expression_statement assignment local_statement macro_argument_list macrocall_expression"))
    scope = node_parent(scope);
  // Julia's `else` lies within its `if`, and `c && (x = 1)` within an expression.
  struct node other_branch = node_field(scope, "alternative");
  return node_holds(scope, use) &&
         !(node_exists(other_branch) && node_span(use).start >= node_span(other_branch).start);
}

// A character for the operation of a statement that jit_update_of() accepts. `+` and `-` are alike.
static char operation_of_update(struct node statement) {
  struct jit_pair assignment = jit_assignment(statement);
  struct node callee = jit_callee(assignment.right), sign = assignment.sign;
  if (node_text_is(sign, "=") && node_exists(callee))
    return node_text_is(callee, "min") ? '<' : '>';
  sign = node_text_is(sign, "=") ? jit_operation(assignment.right).sign : sign;
  char first = sign.source->text.bytes[node_span(sign).start];
  return first == '-' ? '+' : first;
}

enum jit_role jit_role_of(const struct jit_body *body, struct node variable) {
  bool is_private = true, is_reduction = true;
  char operation = 0;
  JIT_FOR_EACH(use, body->loop) {
    if (!node_equals(use, variable) || !jit_is_variable(use))
      continue;
    struct node statement =
        node_around(use, "assignment compound_assignment_expression augmented_assignment");
    is_reduction &= node_exists(jit_update_of(statement, variable));
    if (is_reduction) { // with both `s += x` and `s = max(s, 0)`, the order matters
      is_reduction = !operation || operation == operation_of_update(statement);
      operation = operation_of_update(statement);
    }
    bool is_set = jit_is_assigned(use) &&
                  !node_is(node_parent(use), "compound_assignment_expression augmented_assignment");
    NODE_FOR_EACH(target, body->loop)
      is_set = is_set || (node_equals(target, variable) && jit_is_assigned(target) &&
                          !node_is(node_parent(target),
                                   "compound_assignment_expression augmented_assignment") &&
                          sets_before(target, use));
    is_private &= is_set;
  }
  return is_private ? JIT_PRIVATE : is_reduction ? JIT_REDUCTION : JIT_CARRIED;
}

enum jit_role jit_highest_role(const struct jit_body *body) {
  enum jit_role highest = JIT_PRIVATE;
  VECTOR_FOR_EACH(variable, &body->assigned) {
    enum jit_role role = jit_role_of(body, *variable);
    highest = role > highest ? role : highest;
  }
  return highest;
}

bool jit_is_used_outside(struct node loop, struct node variable) {
  struct node function = jit_function_around(loop);
  NODE_FOR_EACH(each, function)
    if (node_equals(each, variable) && jit_is_variable(each) && !node_holds(loop, each) &&
        !node_exists(jit_counter_named(each).loop))
      return true;
  return !node_exists(function);
}

// ---- Arrays

// Whether `a` is below `b`, or with `or_equal` at most `b`, by the bounds of the loops around them.
static bool is_below(struct node a, struct node b, bool or_equal, unsigned depth) {
  long offset, first, second;
  if (jit_number(a, &first) && jit_number(b, &second))
    return first < second + or_equal;
  if (jit_offset(a, b, &offset))
    return offset < or_equal;
  if (jit_offset(b, a, &offset))
    return -offset < or_equal;
  struct jit_bounds of_a = jit_bounds(jit_counter_named(a)),
                    of_b = jit_bounds(jit_counter_named(b));
  if (!depth--)
    return false;
  if (node_exists(of_a.last) && !node_exists(of_a.step)) {
    struct jit_pair less = jit_operation(jit_without_parentheses(of_a.last));
    if (is_below(of_a.last, b, or_equal || !jit_is_julia(a), depth) ||
        (node_text_is(less.sign, "-") && jit_number(less.right, &offset) && offset > 0 &&
         is_below(less.left, b, true, depth)))
      return true;
  }
  return node_exists(of_b.first) && !node_exists(of_b.step) &&
         is_below(a, of_b.first, or_equal, depth);
}

bool jit_are_disjoint(const struct jit_body *body, const struct jit_access *a,
                      const struct jit_access *b) {
  enum { DEEPEST = 3 };
  for (unsigned i = 0; a->count == b->count && i < a->count; i++) {
    struct node x = a->indices[i], y = b->indices[i];
    if ((jit_is_invariant(body, x) || jit_is_invariant(body, y)) &&
        (is_below(x, y, false, DEEPEST) || is_below(y, x, false, DEEPEST)))
      return true;
  }
  return false;
}

// Whether the index has another value for each value of the counter, and depends on nothing else
// that the loop changes.
static bool follows(const struct jit_body *body, struct node index, struct node counter) {
  index = jit_without_parentheses(index);
  struct jit_pair operation = jit_operation(index);
  if (node_is(index, "juxtaposition_expression"))
    return follows(body, node_child(index, 1), counter);
  if (node_text_is(jit_callee(index), "uint64"))
    return follows(body, node_child(jit_arguments(index), 0), counter);
  if (!node_text_is(operation.sign, "+ - *"))
    return node_equals(index, counter);
  return jit_is_invariant(body, operation.left)
             ? follows(body, operation.right, counter)
             : jit_is_invariant(body, operation.right) && follows(body, operation.left, counter);
}

// How many values of the counter lie between two iterations in which the accesses meet.
static bool find_distance(const struct jit_body *body, const struct jit_access *a,
                          const struct jit_access *b, struct node counter, long *distance) {
  for (unsigned i = 0; a->count == b->count && i < a->count; i++) {
    long first = 0, second = 0;
    if (node_equals(a->indices[i], b->indices[i])
            ? follows(body, a->indices[i], counter)
            : jit_offset(a->indices[i], counter, &first) &&
                  jit_offset(b->indices[i], counter, &second)) {
      *distance = first - second;
      return true;
    }
  }
  return false;
}

bool jit_is_seen_negative(struct node index, struct jit_counter counter) {
  struct jit_bounds bounds = jit_bounds(counter);
  long offset, first = 0;
  if (node_exists(node_find(index, "unary_operator")) || node_is(bounds.first, "unary_operator"))
    return !jit_offset(index, counter.name, &offset) || offset <= 0;
  return jit_offset(index, counter.name, &offset) &&
         (!node_exists(bounds.first) || jit_number(bounds.first, &first)) &&
         !node_exists(bounds.step) && first + offset < 0;
}

// Python's `a[i - 1]` is the last element if `i` is 0, and so not at the usual distance.
static bool wraps_around(const struct jit_access *access) {
  for (unsigned i = 0; !jit_is_julia(access->whole) && i < access->count; i++) {
    struct jit_counter counter = jit_counter_named(node_find(access->indices[i], "identifier"));
    if (node_exists(counter.loop) && jit_is_seen_negative(access->indices[i], counter))
      return true;
  }
  return false;
}

// False for `reverse(1:n)`, and for any other range whose order the text does not show.
static bool rises(struct node name) {
  struct jit_counter counter = jit_counter_named(name);
  struct jit_bounds bounds = jit_bounds(counter);
  return node_text_is(jit_callee(counter.range), "eachindex axes") ||
         (node_exists(bounds.last) && !node_exists(bounds.step));
}

bool jit_keep_order(const struct jit_body *body, const struct jit_access *a,
                    const struct jit_access *b, struct node outer, struct node inner) {
  if (!a->is_written || !node_equals(a->array, b->array) || assigns(body, a->array) ||
      jit_are_disjoint(body, a, b))
    return true;
  long across = 0, along = 0;
  bool has_across = find_distance(body, a, b, outer, &across);
  bool has_along = node_exists(inner) && find_distance(body, a, b, inner, &along);
  bool both_rise = rises(outer) && rises(inner) && !wraps_around(a) && !wraps_around(b);
  return (has_across && !across) || (has_along && !along) ||
         (has_across && has_along && both_rise && (across < 0) == (along < 0));
}

bool jit_are_independent(const struct jit_body *body, struct node counter) {
  VECTOR_FOR_EACH(a, &body->accesses)
    VECTOR_FOR_EACH(b, &body->accesses)
      if (!jit_keep_order(body, a, b, counter, (struct node){0}))
        return false;
  return true;
}
