// Removes bounds checks with get_unchecked(), for the loops that slices.c cannot help: those
// that step by a variable, that look up a table, or that may stop early.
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

static void uncheck(struct unchecking *unchecking, struct node node) {
  struct draft *draft = unchecking->draft;
  splice_list *substitutes = &unchecking->substitutes;
  NODE_FOR_EACH_CHILD(child, node)
    uncheck(unchecking, child);
  if (!is_element(node) || (unchecking->needs_proof && !check_at_ends(unchecking, node)))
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

// Changes each macro of the function that the loop uses, and that only indexes a variable:
// `macro_rules! at { ($x:expr) => { data[start + $x] } }`.
static bool uncheck_macros(struct draft *draft) {
  struct node function = node_around(draft->loop, "function_item");
  size_t before = draft->splices.count;
  NODE_FOR_EACH(rule, function) {
    struct node result = node_is(rule, "macro_rule") ? node_field(rule, "right") : (struct node){0};
    struct node base = node_child(result, 0), index = node_child(result, 1);
    struct span all = {node_span(base).start, node_span(index).end}, tokens = node_span(index);
    if (node_count(result) != 2 || !node_is(base, "identifier") ||
        node_span(base).end != tokens.start || !node_exists(node_token(index, "[")) ||
        node_exists(node_token(index, ".. ..=")) ||
        syntax_skip(draft->source, node_span(result).start + 1) != all.start ||
        !node_exists(node_find_name(
            draft->loop, rust_quote(draft, node_field(node_parent(rule), "name"), NULL))))
      continue;
    draft_replace(draft, all,
                  TEXT("*unsafe { %s.get_unchecked%s(%s) }", rust_quote(draft, base, NULL),
                       rust_is_mutable(base) ? "_mut" : "",
                       draft_quote(draft, (struct span){tokens.start + 1, tokens.end - 1}, NULL)));
  }
  return draft->splices.count > before;
}

bool rust_drop_checks(struct draft *draft) {
  if (!rust_is_readable(draft->loop))
    return draft->verdict->checks.counts[CHECK_BOUNDS] && uncheck_macros(draft);
  const char *loop = unchecked_loop(&(struct unchecking){draft, .needs_proof = false});
  if (loop)
    draft_replace(draft, node_span(draft->loop), loop);
  return loop != NULL;
}
