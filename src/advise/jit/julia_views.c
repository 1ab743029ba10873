// In Julia, `A[:, j]` copies its elements to a new array, and `@view A[:, j]` does not.
#include "advise/jit/julia_rewrites.h"

static bool is_slice(struct node node) {
  struct jit_access access = jit_access(node);
  for (unsigned i = 0; i < access.count && node_is_same(access.array, node_child(node, 0)); i++)
    if (node_text_is(access.indices[i], ":") ||
        node_is(jit_without_parentheses(access.indices[i]), "range_expression"))
      return true;
  return false;
}

static bool is_copying_slice(struct node node) {
  return is_slice(node) && !jit_access(node).is_written &&
         !jit_is_under_macro(node, "@view @views");
}

struct node julia_copying_slice(struct node loop, uint32_t line) {
  JIT_FOR_EACH(each, loop)
  if (is_copying_slice(each) &&
      (!line || source_line_at(each.source, node_span(each).start) == line))
    return each;
  return (struct node){0};
}

static bool changes_arguments(struct node call) {
  struct node callee = jit_callee(call);
  return node_exists(callee) && callee.source->text.bytes[node_span(callee).end - 1] == '!';
}

// Whether the array is changed or kept where this node stands, and not only read.
static bool is_changed_or_kept(struct node use) {
  struct node parent = node_parent(use), call = jit_call_with(use);
  struct jit_pair assignment = jit_assignment(parent);
  if (node_is(parent, "index_expression"))
    return jit_access(parent).is_written;
  if (node_exists(call))
    return changes_arguments(call) && (node_is_same(node_child(node_parent(use), 0), use) ||
                                       !node_text_is(jit_callee(call), "copyto! mul! append!"));
  if (node_is_same(assignment.right, use))
    return node_text_is(assignment.sign, "=") && !is_slice(assignment.left);
  if (node_is_same(assignment.left, use))
    return !jit_is_assigned(use) || jit_is_under_macro(use, "@.");
  return node_is(parent, "return_statement tuple_expression open_tuple ternary_expression "
                         "comprehension_expression") ||
         (node_is(parent, "vector_expression") &&
          !node_is(node_parent(parent), "index_expression"));
}

// A slice that a variable holds may be a view only while neither it nor its array is changed.
static bool variable_may_be_view(struct node loop, struct node variable, struct node array) {
  JIT_FOR_EACH(each, loop) {
    bool is_other_use = node_equals(each, variable) && !node_is_same(each, variable);
    if ((is_other_use && jit_is_assigned(each)) ||
        ((is_other_use || node_equals(each, array)) && is_changed_or_kept(each)))
      return false;
  }
  return !jit_is_used_outside(loop, variable);
}

static bool may_be_view(struct node loop, struct node slice) {
  struct jit_pair assignment = jit_assignment(node_parent(slice));
  if (jit_is_under_macro(slice, "@."))
    return false;
  // `for x in a[1:k]` would see what its body stores in `a`.
  struct node walk = node_is(node_parent(slice), "for_binding") ? node_parent(node_parent(slice))
                                                                : (struct node){0};
  NODE_FOR_EACH(each, walk)
    if (node_equals(each, jit_access(slice).array) && is_changed_or_kept(each))
      return false;
  // A callee that changes the array would see the change through the view.
  for (struct node call = node_parent(slice); node_holds(loop, call); call = node_parent(call))
    if (changes_arguments(call) &&
        jit_mentions(node_child(jit_arguments(call), 0), jit_access(slice).array))
      return false;
  return node_is_same(assignment.right, slice) && node_text_is(assignment.sign, "=") &&
                 jit_is_variable(assignment.left)
             ? variable_may_be_view(loop, assignment.left, jit_access(slice).array)
             : !is_changed_or_kept(slice);
}

// `A[:, j] = x .+ y` makes an array of the sums, and then copies it. With `.=` it does not.
static bool could_be_in_place(struct jit_pair assignment) {
  struct node sign = jit_operation(assignment.right).sign;
  return is_slice(assignment.left) && node_text_is(assignment.sign, "=") &&
         (node_is(assignment.right, "broadcast_call_expression") ||
          (node_exists(sign) && sign.source->text.bytes[node_span(sign).start] == '.'));
}

bool julia_make_views(struct draft *draft) {
  size_t before = draft->splices.count;
  JIT_FOR_EACH(each, draft->loop) {
    struct jit_pair assignment = jit_assignment(each);
    if (could_be_in_place(assignment) && !jit_is_under_macro(each, "@."))
      draft_insert(draft, node_span(assignment.sign).start, ".");
    // `A[:, j] .+= x` reads a copy of the slice.
    if (is_slice(assignment.left) && node_text_is(assignment.sign, ".+= .-= .*= ./=") &&
        !jit_is_under_macro(each, "@views @.")) {
      draft_insert(draft, node_span(assignment.left).start, "@view(");
      draft_insert(draft, node_span(assignment.left).end, ")");
    }
    if (!is_copying_slice(each) || !may_be_view(draft->loop, each))
      continue;
    struct node parent = node_parent(each);
    bool needs_parentheses = !node_is_same(jit_assignment(parent).right, each) &&
                             !(node_is(parent, "argument_list") && node_count(parent) == 1);
    draft_insert(draft, node_span(each).start, needs_parentheses ? "@view(" : "@view ");
    if (needs_parentheses)
      draft_insert(draft, node_span(each).end, ")");
  }
  return draft->splices.count > before;
}
