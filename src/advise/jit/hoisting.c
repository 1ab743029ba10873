// Rewrites that move work out of a Julia or Python loop.
#include "advise/jit/syntax.h"

const char *jit_quote_statements(struct draft *draft, struct node first, struct node last,
                                 const splice_list *substitutes) {
  const struct source *source = draft->source;
  struct span span = {node_span(first).start, node_span(last).end};
  for (struct node comment = node_previous(first);
       node_is(comment, "comment line_comment") &&
       source_column_at(source, node_span(comment).start) == source_column_at(source, span.start);
       comment = node_previous(comment))
    span.start = node_span(comment).start;
  const char *rest = source->text.bytes + span.end;
  if (rest[strspn(rest, " \t;")] == '#')
    span.end += strcspn(rest, "\r\n");
  return draft_quote(draft, span, substitutes);
}

static struct node last_statement(struct node loop) {
  struct node last = jit_first_statement(loop);
  while (node_exists(node_next(last)))
    last = node_next(last);
  return last;
}

void jit_split_counters(struct draft *draft, const char *before, const char *macros,
                        const char *after, const splice_list *substitutes) {
  struct node loop = draft->loop, inner = jit_last_counter(loop).binding;
  struct span outer = {node_span(loop).start, node_span(node_previous(inner)).end};
  const char *body =
      jit_quote_statements(draft, jit_first_statement(loop), last_statement(loop), substitutes);
  const char *text =
      DRAFT_TEXT(draft, "%s%s" THE_LOOP "for %s\n%s\nend%s", before, macros,
                 draft_quote(draft, node_span(inner), NULL), draft_indent(draft, body), after);
  draft_replace(
      draft, node_span(loop),
      DRAFT_TEXT(draft, "%s\n%s\nend", draft_quote(draft, outer, NULL), draft_indent(draft, text)));
}

// Puts lines before and after the loop and its macros. `after` may be NULL.
static void surround(struct draft *draft, const char *before, const char *after) {
  struct span whole = node_span(jit_with_macros(draft->loop));
  draft_insert_line(draft, whole.start, before);
  if (!after)
    return;
  // The line after the loop is indented as its first line is, and not as its last.
  const struct source *source = draft->source;
  const char *line =
      source->text.bytes + source_line(source, source_line_at(source, whole.start)).start;
  const char *rest = source->text.bytes + whole.end;
  size_t end = whole.end + (rest[strspn(rest, " \t")] == '#' ? strcspn(rest, "\r\n") : 0);
  VECTOR_PUSH(&draft->splices,
              splice_insertion(source, end,
                               DRAFT_TEXT(draft, "%s%.*s%s",
                                          source->text.bytes[end] == '\r' ? "\r\n" : "\n",
                                          (int)strspn(line, " \t"), line, after)));
}

// ---- A sum in an element

static bool has_several_counters(struct node loop) {
  return node_exists(jit_counter(loop, 1).loop);
}

// The same body, as if only the last counter changed.
static struct jit_body innermost_body(const struct verdict *verdict, struct node loop) {
  struct jit_body body = jit_body_of(verdict, loop);
  size_t kept = 0;
  VECTOR_FOR_EACH(variable, &body.assigned) {
    struct jit_counter counter = jit_counter_named(*variable);
    if (!node_is_same(counter.loop, loop) ||
        node_is_same(counter.name, jit_last_counter(loop).name))
      body.assigned.items[kept++] = *variable;
  }
  body.assigned.count = kept;
  return body;
}

static bool is_only_updated(const struct jit_body *body, const struct jit_access *element) {
  for (unsigned i = 0; i < element->count; i++)
    if (!jit_is_invariant(body, element->indices[i]) ||
        node_is(element->indices[i], "slice range_expression operator"))
      return false;
  VECTOR_FOR_EACH(other, &body->accesses) {
    struct node statement =
        node_around(other->whole, "assignment compound_assignment_expression augmented_assignment");
    if (node_equals(other->whole, element->whole)
            ? !node_exists(jit_update_of(statement, element->whole))
            : node_equals(other->array, element->array) && !jit_are_disjoint(body, element, other))
      return false;
  }
  return jit_is_invariant(body, element->array);
}

struct node jit_updated_element(const struct verdict *verdict, struct node loop) {
  SCOPED(jit_body) body = innermost_body(verdict, loop);
  VECTOR_FOR_EACH(access, &body.accesses)
    if (access->is_written && is_only_updated(&body, access))
      return access->whole;
  return (struct node){0};
}

bool jit_accumulate_in_local(struct draft *draft) {
  SCOPED(jit_body) body = jit_body_of(draft->verdict, draft->loop);
  struct node element = jit_updated_element(draft->verdict, draft->loop);
  struct node statement = node_parent(element);
  statement = node_is(node_parent(statement), "expression_statement") ? node_parent(statement)
                                                                      : jit_with_macros(statement);
  // An update under a condition may be of an element that does not exist.
  if (!node_exists(element) || body.has_jump || body.has_effects || body.has_inner_loop ||
      jit_is_special_loop(draft->loop) || !node_is(draft->loop, "for_statement") ||
      !node_is_same(node_parent(statement), node_parent(jit_first_statement(draft->loop))))
    return false;
  // Numba cuts each sum to the type of an array of integers, but not to that of a variable.
  struct jit_array array = jit_array_of(draft->verdict, element);
  if (!jit_is_julia(element) && (!array.holds_floats || array.dimensions))
    return false;
  const char *name = draft_new_name(draft, "total"),
             *text = draft_quote(draft, node_span(element), NULL);
  SCOPED_LIST(splice_list) substitutes = {0};
  VECTOR_FOR_EACH(access, &body.accesses)
    if (node_equals(access->whole, element))
      VECTOR_PUSH(&substitutes, (struct splice){draft->source, node_span(access->whole), name});
  const char *load = DRAFT_TEXT(draft, "%s = %s", name, text),
             *store = DRAFT_TEXT(draft, "%s = %s", text, name);
  draft->subject = text;
  if (has_several_counters(draft->loop)) {
    jit_split_counters(draft, DRAFT_TEXT(draft, "%s\n", load), "", DRAFT_TEXT(draft, "\n%s", store),
                       &substitutes);
  } else {
    VECTOR_APPEND(&draft->splices, &substitutes);
    surround(draft, load, store);
  }
  return true;
}

// ---- An array that each iteration allocates

#define RESIZING_FUNCTIONS                                                                         \
  "push! pushfirst! insert! resize! pop! popfirst! popat! append! prepend! empty! deleteat! "      \
  "delete! filter! unique! splice! append insert extend pop remove clear"

// Whether the loop changes the length of something that `expression` names.
static bool is_resized(struct node loop, struct node expression) {
  JIT_FOR_EACH(call, loop) {
    struct node resized =
        node_child(jit_is_julia(loop) ? jit_arguments(call) : node_child(call, 0), 0);
    if (node_text_is(jit_callee(call), RESIZING_FUNCTIONS) && !node_text_is(resized, "np numpy"))
      NODE_FOR_EACH(part, expression)
        if (node_equals(part, resized))
          return true;
  }
  return false;
}

// Python's `out[i] = t` copies the elements if `out` is an array, but not if it is a list or a
// dict.
static bool copies_elements(const struct verdict *verdict, struct node target) {
  struct jit_access access = jit_access(target);
  return access.count && jit_array_of(verdict, access.array).is_known;
}

// Whether the array, or this view of it, may still be reachable after the iteration.
static bool escapes(const struct verdict *verdict, struct node use) {
  struct node parent = node_parent(use);
  return node_is_same(jit_assignment(parent).right, use)
             ? node_text_is(jit_assignment(parent).sign, "=") &&
                   (jit_is_julia(use) || !copies_elements(verdict, jit_assignment(parent).left))
             : node_is(parent, "return_statement tuple_expression open_tuple tuple list "
                               "expression_list yield ternary_expression conditional_expression") ||
                   (node_is(parent, "vector_expression") &&
                    !node_is(node_parent(parent), "index_expression")) ||
                   node_text_is(
                       jit_callee(jit_call_with(use)),
                       "push! pushfirst! put! insert! setindex! resize! pop! append insert") ||
                   node_text_is(jit_callee(jit_call_with(use)), "append! empty!");
}

static bool is_reusable(const struct verdict *verdict, const struct jit_body *body,
                        struct jit_pair allocation) {
  if (!node_text_is(allocation.sign, "=") || !jit_is_variable(allocation.left) ||
      !jit_is_invariant(body, allocation.right) || is_resized(body->loop, allocation.right) ||
      is_resized(body->loop, allocation.left) || jit_is_used_outside(body->loop, allocation.left) ||
      jit_role_of(body, allocation.left) != JIT_PRIVATE)
    return false;
  JIT_FOR_EACH(use, body->loop) {
    if (node_is_same(use, allocation.left) || !jit_mentions(use, allocation.left))
      continue;
    if (node_is(use, "arrow_function_expression function_definition lambda") ||
        (node_equals(jit_viewed(verdict, use), allocation.left) && escapes(verdict, use)) ||
        (node_equals(use, allocation.left) && jit_is_assigned(use) &&
         !node_is(node_parent(use), "augmented_assignment")))
      return false;
  }
  return true;
}

// Whether the arguments of an allocation are only numbers, types, and the sizes of arrays. Any
// other may be negative or out of bounds if the loop does not run, as `n - 1` is for `1:n`.
static bool cannot_fail(struct node call) {
  NODE_FOR_EACH_CHILD(argument, node_is(call, "tuple") ? call : jit_arguments(call)) {
    struct node sized = node_is(argument, "subscript") ? node_child(argument, 0) : argument;
    bool is_model = node_text_is(jit_callee(call), "similar zeros_like ones_like empty_like len "
                                                   "length size eltype") &&
                    node_is_same(argument, node_child(jit_arguments(call), 0));
    bool is_nested =
        node_is(argument, "tuple") || node_text_is(jit_callee(argument), "len length size eltype");
    if (is_nested  ? !cannot_fail(argument)
        : is_model ? !jit_is_variable(argument)
                   : !node_is(argument, "integer integer_literal keyword_argument") &&
                         !node_text_is(argument, "undef Int Float32 Float64") &&
                         !(node_is(sized, "attribute") && jit_is_variable(node_child(sized, 0)) &&
                           (node_text_is(node_child(sized, 0), "np numpy") ||
                            node_text_is(node_child(sized, 1), "shape size dtype"))))
      return false;
  }
  return true;
}

// A test of whether the loop runs at all, or NULL if it has none that is simple.
static const char *test_if_it_runs(struct draft *draft, const struct jit_body *body) {
  struct jit_counter counter = jit_counter(draft->loop, 0);
  if (body->has_jump || has_several_counters(draft->loop) ||
      !jit_is_invariant(body, counter.range) ||
      !(node_exists(jit_bounds(counter).last) ||
        node_text_is(jit_callee(counter.range), "eachindex axes")))
    return NULL;
  return DRAFT_TEXT(draft, jit_is_julia(counter.loop) ? "if !isempty(%s)" : "if len(%s) > 0:",
                    draft_quote(draft, node_span(counter.range), NULL));
}

bool jit_allocate_before_loop(struct draft *draft) {
  SCOPED(jit_body) body = jit_body_of(draft->verdict, draft->loop);
  const char *lines = NULL, *test = test_if_it_runs(draft, &body);
  bool needs_test = false;
  if (jit_is_special_loop(draft->loop) || node_exists(node_find_name(draft->loop, "spawn async")))
    return false;
  for (struct node statement = jit_first_statement(draft->loop); node_exists(statement);
       statement = node_next(statement)) {
    struct jit_pair allocation = jit_assignment(statement);
    struct node callee = jit_callee(allocation.right);
    const char *value = node_text_is(callee, "zeros zeros_like") ? "0"
                        : node_text_is(callee, "ones ones_like") ? "1"
                                                                 : NULL;
    bool is_unset = node_text_is(callee, "similar empty empty_like") ||
                    node_text_is(node_child(jit_arguments(allocation.right), 0), "undef");
    if ((!value && !is_unset) || !node_exists(node_next(statement)) ||
        !is_reusable(draft->verdict, &body, allocation) ||
        (!test && !cannot_fail(allocation.right)))
      continue;
    needs_test |= !cannot_fail(allocation.right);
    const char *name = draft->subject = draft_quote(draft, node_span(allocation.left), NULL);
    const char *line = draft_quote(draft, node_span(statement), NULL);
    lines = lines ? DRAFT_TEXT(draft, "%s\n%s", lines, line) : line;
    if (value)
      draft_replace(draft, node_span(statement),
                    jit_is_julia(statement) ? DRAFT_TEXT(draft, "fill!(%s, %s)", name, value)
                                            : DRAFT_TEXT(draft, "%s.fill(%s)", name, value));
    else
      draft_replace(
          draft, (struct span){node_span(statement).start, node_span(node_next(statement)).start},
          "");
  }
  if (needs_test)
    lines = DRAFT_TEXT(draft, "%s\n%s%s", test, draft_indent(draft, lines),
                       jit_is_julia(draft->loop) ? "\nend" : "");
  if (lines)
    surround(draft, lines, NULL);
  return lines != NULL;
}
