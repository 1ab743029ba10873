// Swaps a loop with the one around it, so that the inner loop walks along a row. The statements
// before and after the inner loop get loops of their own:
//
//   for j in 0..n {                         for j in 0..n { c[j] = 0.0; }
//       c[j] = 0.0;                         for k in 0..m {
//       for k in 0..m { c[j] += b[k][j]; }      for j in 0..n { c[j] += b[k][j]; }
//   }                                       }
//
// That keeps every result, bit for bit, if the iterations of the outer loop are independent. A
// variable that each of them starts anew becomes a Vec, with an element for each.
#include "advise/rust/rewrites.h"

struct nest {
  struct draft *draft;
  struct rust_range outer;
  struct node body;
  bool is_perfect;              // the inner loop is all of the body
  VECTOR(struct node) repeated; // the `let`s that each of the new loops repeats
  VECTOR(struct node) expanded; // the names of the variables that become Vecs
  splice_list substitutes;
  const char *before, *after; // statements around the new loops
};

static void nest_free(struct nest *nest) {
  VECTOR_FREE(&nest->repeated);
  VECTOR_FREE(&nest->expanded);
  VECTOR_FREE(&nest->substitutes);
}

// ---- Whether it pays

// How many elements in `code` are far from those of the previous iteration of `loop`.
static unsigned count_jumps(struct node loop, struct node code) {
  enum { NEAR = 4 };
  unsigned count = 0;
  NODE_FOR_EACH(access, code) {
    if (!node_is(access, "index_expression"))
      continue;
    int64_t slope = rust_slope(loop, node_child(access, 1));
    bool picks_row = node_is(node_parent(access), "index_expression") &&
                     node_is_same(node_child(node_parent(access), 0), access) &&
                     !node_is(node_child(node_parent(access), 1), "integer_literal");
    count += picks_row ? slope != 0 : slope > NEAR || slope < -NEAR;
  }
  return count;
}

static bool gains_by_swap(const struct nest *nest, struct node inner) {
  struct node range = rust_range_of(inner).range, body = rust_body(inner);
  // The range moves above a `let n = n - 1;` of the outer loop, where `n` is another variable.
  NODE_FOR_EACH(name, range)
    if (node_is(name, "identifier") && node_holds(nest->body, rust_declaration(name)))
      return false;
  return node_exists(range) && rust_is_invariant(nest->outer.loop, range) &&
         !node_exists(node_find(body, LOOP_TYPES)) &&
         count_jumps(inner, body) > count_jumps(nest->outer.loop, body);
}

// ---- The variables of one iteration

static bool is_expanded(const struct nest *nest, struct node name) {
  VECTOR_FOR_EACH(each, &nest->expanded)
    if (node_equals(*each, name))
      return true;
  return false;
}

// `start` is `let name = value;` or `name = value;`, and comes before all other uses of the name.
static bool expand(struct nest *nest, struct node start, struct node name, struct node value) {
  struct draft *draft = nest->draft;
  const struct rust_range *outer = &nest->outer;
  if (outer->is_reversed || outer->step != 1 || !node_exists(value) || is_expanded(nest, name))
    return false;
  bool is_let = node_is(start, "let_declaration");
  const char *all = rust_name_after(draft, name, "all"),
             *counter = rust_quote(draft, outer->counter, NULL);
  const char *element =
      node_text_is(outer->start, "0 0usize")
          ? TEXT("%s[%s]", all, counter)
          : TEXT("%s[%s - %s]", all, counter, rust_operand(draft, outer->start, NULL));
  struct node declaration = is_let ? start : rust_declaration(name);
  struct node type = node_field(declaration, "type");
  NODE_FOR_EACH(use, nest->body) {
    if (!node_is(use, "identifier") || !node_equals(use, name) || node_is_same(use, name))
      continue;
    if (node_span(use).start < node_span(start).end ||
        !node_is_same(rust_declaration(use), declaration))
      return false;
    rust_substitute(&nest->substitutes, use, element);
  }
  rust_substitute(
      &nest->substitutes, start,
      TEXT("%s.push(%s)%s", all, rust_quote(draft, value, &nest->substitutes), is_let ? ";" : ""));
  const char *of = node_exists(type) ? TEXT(": Vec<%s>", rust_quote(draft, type, NULL)) : "";
  nest->before = rust_lines(draft, nest->before, TEXT("let mut %s%s = Vec::new();", all, of));
  const char *last = draft_new_name(draft, "last");
  if (!is_let)
    nest->after = rust_lines(draft, nest->after,
                             rust_block(draft, TEXT("if let Some(%s) = %s.pop()", last, all),
                                        TEXT("%s = %s;", rust_quote(draft, name, NULL), last)));
  VECTOR_PUSH(&nest->expanded, name);
  return true;
}

// Whether a later copy of `let name = value;` gives the same value.
static bool can_repeat(const struct nest *nest, struct node let) {
  struct node value = node_field(let, "value");
  if (!node_is(node_child(let, 0), "identifier") || !node_exists(value))
    return false;
  struct node borrowed = rust_root(node_field(value, "value"));
  NODE_FOR_EACH(part, value) {
    bool is_read = node_is(part, "identifier self") &&
                   !(node_is(value, "reference_expression") && node_is_same(part, borrowed));
    if ((node_is(part, "call_expression") && !rust_is_pure_call(part)) ||
        (is_read &&
         (is_expanded(nest, part) || rust_changes(nest->body, rust_whole_place(part), true))))
      return false;
  }
  return true;
}

static bool separate_variables(struct nest *nest) {
  NODE_FOR_EACH_CHILD(statement, nest->body) {
    struct node inner = rust_inner(statement), name = node_field(inner, "left");
    if (node_is(inner, "let_declaration")) {
      name = node_field(inner, "pattern");
      if (node_equals(name, nest->outer.counter))
        return false;
      if (can_repeat(nest, inner))
        VECTOR_PUSH(&nest->repeated, inner);
      else if (!node_is(name, "identifier") ||
               !expand(nest, inner, name, node_field(inner, "value")))
        return false;
    } else if (node_is(inner, "assignment_expression") && node_is(name, "identifier") &&
               !is_expanded(nest, name) && !expand(nest, inner, name, node_field(inner, "right"))) {
      return false;
    }
  }
  return true;
}

// ---- Whether it keeps the results

// In a perfect nest, a place that is always spelled alike may also be a sum over the whole nest, or
// an element that only the inner loop chooses. That gets its changes in the same order as before.
static bool is_accumulator(struct nest *nest, struct node place) {
  struct draft *draft = nest->draft;
  bool is_only_added_to = true, moves = false;
  RUST_FOR_EACH_MENTION(other, nest->body, place) {
    if (!node_equals(other, place))
      return false;
    is_only_added_to &=
        node_text_is(node_field(node_parent(other), "operator"), "+= -=") && rust_is_written(other);
  }
  for (struct node part = place; node_exists(part); part = node_child(part, 0)) {
    struct node index = node_is(part, "index_expression") ? node_child(part, 1) : (struct node){0};
    if (node_exists(index) &&
        (!rust_linear_of(draft->loop, index).is_linear || rust_slope(nest->outer.loop, index)))
      return false;
    moves |= node_exists(index) && rust_slope(draft->loop, index);
  }
  draft->changes_floats |= !moves && rust_number_of(place) != RUST_INTEGER;
  return moves || is_only_added_to;
}

// Whether it is `a[y * w + x]` for the outer counter `x`, and each mention of `a` is in the same
// column, as `a[(y - 1) * w + x]` is. No range proves that `x` stays below `w`.
static bool stays_in_column(struct nest *nest, struct node place) {
  enum { MOST_ROWS_APART = 8, NEAR = 4 };
  struct draft *draft = nest->draft;
  struct node index = node_child(place, 1);
  struct rust_linear own = rust_linear_of(draft->loop, index);
  int64_t across = node_is(place, "index_expression") ? rust_slope(nest->outer.loop, index) : 0;
  if (!own.is_linear || own.has_other_counter || !across || across > NEAR || across < -NEAR ||
      (own.stride >= -NEAR && own.stride <= NEAR))
    return false;
  RUST_FOR_EACH_MENTION(other, nest->body, place) {
    struct rust_linear each = rust_linear_of(draft->loop, node_child(other, 1));
    bool is_in_column = false;
    for (int64_t rows = -MOST_ROWS_APART; rows <= MOST_ROWS_APART; rows++)
      is_in_column |=
          (uint64_t)each.offset - (uint64_t)own.offset == (uint64_t)rows * (uint64_t)own.stride;
    if (!node_holds(draft->loop, other) ||
        !node_equals(node_child(other, 0), node_child(place, 0)) || !each.is_linear ||
        each.stride != own.stride || !is_in_column)
      return false;
  }
  rust_promise(draft,
               TEXT("in `%s`, `%s` never runs past the end of a row",
                    rust_quote(draft, place, NULL), rust_quote(draft, nest->outer.counter, NULL)));
  return true;
}

static bool may_reorder_writes_of(struct nest *nest, struct node place) {
  struct node loop = nest->outer.loop;
  RUST_FOR_EACH_MENTION(other, nest->body, place)
  if (!rust_is_only_measured(other) && !rust_meet_in_one_iteration(loop, place, other) &&
      !rust_never_meet(loop, place, other))
    return stays_in_column(nest, place) || (nest->is_perfect && is_accumulator(nest, place));
  return true;
}

static bool keeps_results(struct nest *nest) {
  struct draft *draft = nest->draft;
  NODE_FOR_EACH(node, nest->body) {
    struct node function = node_field(node, "function");
    if (node_is(node, "unsafe_block") ||
        (node_is(node, "assignment_expression compound_assignment_expr") &&
         !node_exists(rust_root(node_field(node, "left")))) ||
        (node_exists(rust_receiver(node, NULL)) && !rust_is_pure_call(node)))
      return false;
    if (node_is(function, "identifier scoped_identifier") &&
        !node_text_is(node_field(function, "name"), "from min max"))
      rust_promise(draft, TEXT("the order of the calls of `%s` does not matter",
                               rust_quote(draft, function, NULL)));
    if (node_is(node, "identifier self") && rust_is_written(node) && !is_expanded(nest, node) &&
        !node_holds(nest->outer.loop, rust_declaration(node)) &&
        !may_reorder_writes_of(nest, rust_whole_place(node)))
      return false;
  }
  return true;
}

// ---- Writing the loops

// One loop over the outer range, with the statements from `first` to `last`.
static const char *outer_loop_over(struct nest *nest, const char *mark, struct node first,
                                   struct node last) {
  struct draft *draft = nest->draft;
  struct span span = {node_span(first).start, node_span(last).end};
  const char *statements = draft_quote(draft, span, &nest->substitutes);
  for (size_t i = nest->repeated.count; i--;) {
    struct node let = nest->repeated.items[i];
    if (node_span(let).end <= span.start &&
        strstr(statements, rust_quote(draft, node_child(let, 0), NULL)))
      statements = rust_lines(draft, rust_quote(draft, let, NULL), statements);
  }
  return rust_block(draft,
                    TEXT("%sfor %s in %s", mark, rust_quote(draft, nest->outer.counter, NULL),
                         rust_quote(draft, node_field(nest->outer.loop, "value"), NULL)),
                    statements);
}

static bool is_repeated(const struct nest *nest, struct node statement) {
  VECTOR_FOR_EACH(let, &nest->repeated)
    if (node_is_same(*let, statement))
      return true;
  return false;
}

static const char *write_loops(struct nest *nest) {
  struct draft *draft = nest->draft;
  const char *text = nest->before;
  struct node first = {0}, last = {0}; // of the statements since the last loop that was swapped
  NODE_FOR_EACH_CHILD(statement, nest->body) {
    struct node inner = rust_inner(statement), body = rust_body(inner);
    if (!gains_by_swap(nest, inner)) {
      first = node_exists(first) || is_repeated(nest, statement) ? first : statement;
      last = is_repeated(nest, statement) ? last : statement;
      continue;
    }
    if (node_exists(first))
      text = rust_lines(draft, text, outer_loop_over(nest, "", first, last));
    first = (struct node){0};
    const char *header = TEXT("for %s in %s", rust_quote(draft, node_field(inner, "pattern"), NULL),
                              rust_index_outside(draft, node_field(inner, "value"), ""));
    const char *swapped =
        outer_loop_over(nest, node_is_same(inner, draft->loop) ? THE_LOOP : "", node_child(body, 0),
                        node_child(body, node_count(body) - 1));
    text = rust_lines(draft, text, rust_block(draft, header, swapped));
  }
  if (node_exists(first))
    text = rust_lines(draft, text, outer_loop_over(nest, "", first, last));
  return rust_lines(draft, text, nest->after);
}

bool rust_swap_loops(struct draft *draft) {
  struct node statement = node_parent(draft->loop);
  struct node body = node_is(statement, "block") ? statement : node_parent(statement);
  SCOPED(nest) nest = {draft, rust_range_of(node_parent(body)), body, .before = "", .after = ""};
  if (!node_exists(nest.outer.counter) || !rust_is_plain_for(nest.outer.loop) ||
      !rust_is_invariant(nest.outer.loop, nest.outer.range) || !gains_by_swap(&nest, draft->loop) ||
      node_equals(nest.outer.counter, node_field(draft->loop, "pattern")) ||
      !separate_variables(&nest))
    return false;
  nest.is_perfect = node_count(body) == 1 + nest.repeated.count;
  return keeps_results(&nest) && rust_replace_loop(draft, nest.outer.loop, write_loops(&nest));
}
