// Rewrites of what a Rust loop iterates over, and of how it collects its results.
#include "advise/rust/rewrites.h"

// `..=` keeps a flag for its last iteration, since its end may be the largest value of its type.
bool rust_exclude_end(struct draft *draft) {
  struct node range = node_find(node_field(draft->loop, "value"), "range_expression");
  struct node sign = node_token(range, "..="), end = node_child(range, 1);
  int64_t number = 0;
  bool is_literal = rust_integer(end, &number);
  if (!node_exists(sign) || !node_exists(end) || node_exists(node_find_name(end, "MAX max_value")))
    return false;
  if (!is_literal)
    rust_promise(draft, TEXT("`%s` is less than the largest value of its type",
                             rust_quote(draft, rust_inner(end), NULL)));
  bool binds_tighter = node_text_is(node_field(end, "operator"), "+ - * / %");
  draft_replace(draft, (struct span){node_span(sign).start, node_span(end).end},
                TEXT("..%s + 1", binds_tighter ? rust_quote(draft, end, NULL)
                                               : rust_operand(draft, end, NULL)));
  return true;
}

// The last of `chunks(n)` may be shorter, so LLVM knows the length of none.
bool rust_use_exact_chunks(struct draft *draft) {
  struct node loop = draft->loop, items = node_field(loop, "value");
  bool expects_whole = false; // else it is written to handle a short chunk too
  NODE_FOR_EACH(access, rust_body(loop))
    expects_whole |= node_is(access, "index_expression") &&
                     node_is(node_child(access, 1), "integer_literal") &&
                     node_is_same(rust_declaration(node_child(access, 0)), loop);
  if (!expects_whole || node_exists(node_find_name(rust_body(loop), "len get")))
    return false;
  NODE_FOR_EACH(call, items) {
    struct node name = rust_method_name(call), slice = rust_receiver(call, "chunks chunks_mut");
    if (!node_exists(slice))
      continue;
    draft_replace(draft, node_span(name),
                  node_text_is(name, "chunks") ? "chunks_exact" : "chunks_exact_mut");
    rust_promise(draft, TEXT("the length of `%s` is a multiple of `%s`",
                             node_text(&draft->verdict->arena, slice),
                             rust_quote(draft, rust_argument(call, 0), NULL)));
  }
  return draft->splices.count > 0;
}

// ---- push

// The elements that a statement appends: `x` of `v.push(x)`, or `[x, y]` of
// `v.extend_from_slice(&[x, y])`.
static struct node pushed_by(struct node statement, struct node vector) {
  struct node call = rust_inner(statement), argument = rust_argument(call, 0);
  if (!node_equals(rust_receiver(call, "push extend_from_slice"), vector))
    return (struct node){0};
  if (node_text_is(rust_method_name(call), "push"))
    return argument;
  struct node array = node_field(argument, "value");
  return node_is(array, "array_expression") && !node_exists(node_field(array, "length"))
             ? array
             : (struct node){0};
}

static const char *as_iterator(struct draft *draft, struct node items) {
  return TEXT("%s%s", rust_operand(draft, items, NULL),
              node_is(rust_inner(items), "call_expression range_expression") ? "" : ".into_iter()");
}

// The body of a closure that does what the loop's does, and gives what that pushed. NULL if the
// loop does anything else with the vector.
static const char *closure_body(struct draft *draft, struct node vector, bool *gives_array) {
  struct node body = rust_body(draft->loop), last_other = {0};
  unsigned pushes = 0, mentions = 0;
  NODE_FOR_EACH_CHILD(statement, body) {
    bool is_push = node_exists(pushed_by(statement, vector));
    pushes += is_push;
    last_other = is_push ? last_other : statement;
  }
  RUST_FOR_EACH_MENTION(mention, draft->loop, vector)
  mentions++;
  if (mentions != pushes)
    return NULL;
  SCOPED_LIST(splice_list) substitutes = {0};
  const char *result = NULL;
  *gives_array = pushes > 1;
  NODE_FOR_EACH_CHILD(statement, body) {
    struct node pushed = pushed_by(statement, vector);
    if (!node_exists(pushed))
      continue;
    bool is_array = !node_text_is(rust_method_name(rust_inner(statement)), "push");
    bool is_followed = node_span(statement).start < node_span(last_other).start;
    const char *value = rust_quote(draft, pushed, NULL);
    if (is_array && is_followed)
      return NULL;
    if (is_followed) {
      const char *name = draft_new_name(draft, TEXT("pushed%zu", substitutes.count + 1));
      rust_substitute(&substitutes, statement, TEXT("let %s = %s;", name, value));
      value = name;
    }
    if (is_array)
      value = TEXT("%.*s", (int)strlen(value) - 2, value + 1);
    *gives_array |= is_array;
    result = result ? TEXT("%s, %s", result, value) : value;
  }
  result = *gives_array ? TEXT("[%s]", result) : result;
  if (!node_exists(last_other))
    return result;
  struct span span = {node_span(node_child(body, 0)).start, node_span(last_other).end};
  bool is_ended = node_is(last_other, "expression_statement let_declaration");
  return rust_block(
      draft, "",
      TEXT("%s%s\n%s", draft_quote(draft, span, &substitutes), is_ended ? "" : ";", result));
}

// extend() asks the iterator for its length, and makes room once.
bool rust_extend(struct draft *draft) {
  struct node loop = draft->loop, vector = {0};
  NODE_FOR_EACH_CHILD(statement, rust_body(loop))
    if (!node_exists(vector))
      vector = rust_receiver(rust_inner(statement), "push extend_from_slice");
  bool gives_array;
  const char *closure = node_exists(rust_root(vector)) && rust_is_plain_for(loop) &&
                                !node_holds(loop, rust_declaration(rust_root(vector))) &&
                                !node_exists(node_find(vector, "index_expression"))
                            ? closure_body(draft, vector, &gives_array)
                            : NULL;
  if (!closure)
    return false;
  draft->subject = rust_quote(draft, vector, NULL);
  return rust_replace_loop(draft, loop,
                           TEXT(THE_LOOP "%s.extend(%s.%s(|%s| %s));", draft->subject,
                                as_iterator(draft, node_field(loop, "value")),
                                gives_array ? "flat_map" : "map",
                                rust_quote(draft, node_field(loop, "pattern"), NULL), closure));
}

// ---- sum(), product(), fold() and for_each()

// The call of one of those that ends the chain of calls at the draft's site.
static struct node consuming_call(struct node site) {
  struct node call = node_around(site, "call_expression");
  while (node_exists(call) && !node_exists(rust_receiver(call, "sum product fold for_each")))
    call = node_around(node_parent(call), "call_expression block");
  return node_is(call, "call_expression") ? call : (struct node){0};
}

// This alone changes nothing. It gives the other rewrites a `for` loop to work on.
bool rust_write_as_loop(struct draft *draft) {
  struct node call = node_exists(draft->loop) ? (struct node){0} : consuming_call(draft->site);
  struct node name = rust_method_name(call),
              closure = rust_argument(call, node_text_is(name, "fold"));
  struct node parameters = node_field(closure, "parameters");
  if (!rust_is_readable(call) || rust_jumps(call) ||
      (node_exists(closure) &&
       (!node_exists(parameters) || node_exists(node_find(parameters, "parameter")))))
    return false;
  const char *items = rust_quote(draft, rust_receiver(call, NULL), NULL), *text;
  const char *pattern = rust_quote(draft, node_child(parameters, node_count(parameters) - 1), NULL);
  const char *body = rust_quote(draft, rust_body(closure), NULL);
  if (node_text_is(name, "for_each")) {
    const char *header = TEXT(THE_LOOP "for %s in %s", pattern, items);
    text = node_is(rust_body(closure), "block") ? TEXT("%s %s", header, body)
                                                : rust_block(draft, header, TEXT("%s;", body));
  } else {
    bool is_fold = node_exists(closure), is_sum = node_text_is(name, "sum");
    struct node type = node_child(node_field(node_field(call, "function"), "type_arguments"), 0);
    if (is_fold
            ? !node_is(node_child(parameters, 0), "identifier")
            : draft->verdict->obstacle != OBSTACLE_FLOAT_ORDER && !node_text_is(type, "f32 f64"))
      return false;
    const char *total = is_fold ? rust_quote(draft, node_child(parameters, 0), NULL)
                                : draft_new_name(draft, "total");
    const char *term = is_fold ? pattern : draft_new_name(draft, "term");
    if (is_fold && node_exists(node_find_name(rust_receiver(call, NULL), total)))
      return false;
    const char *start = is_fold  ? rust_quote(draft, rust_argument(call, 0), NULL)
                        : is_sum ? "0.0"
                                 : "1.0";
    const char *loop = rust_block(draft, TEXT(THE_LOOP "for %s in %s", term, items),
                                  is_fold ? TEXT("%s = %s;", total, body)
                                          : TEXT("%s %c= %s;", total, is_sum ? '+' : '*', term));
    text = rust_block(draft, "",
                      TEXT("let mut %s%s = %s;\n%s\n%s", total,
                           node_exists(type) ? TEXT(": %s", rust_quote(draft, type, NULL)) : "",
                           start, loop, total));
  }
  bool is_operand = node_is(node_parent(call), "binary_expression field_expression "
                                               "type_cast_expression unary_expression");
  draft_replace(draft, node_span(call), is_operand ? TEXT("(%s)", text) : text);
  return true;
}

// ---- An index that wraps around

struct node rust_wrapping_index(struct node loop, struct node previous) {
  struct rust_range range = rust_range_of(loop);
  bool is_enumerated = node_exists(rust_receiver(node_field(loop, "value"), "enumerate"));
  struct node counter = is_enumerated ? node_child(node_field(loop, "pattern"), 0) : range.counter;
  if (!is_enumerated && (!node_text_is(range.start, "0 0usize") || range.is_inclusive))
    return (struct node){0};
  NODE_FOR_EACH(index, rust_body(loop)) {
    struct node sign = node_field(index, "operator"), left = node_field(index, "left"),
                right = node_field(index, "right");
    int64_t mask;
    if (node_span(index).start > node_span(previous).start && node_equals(left, counter) &&
        node_is(node_parent(index), "index_expression") &&
        node_is_same(rust_declaration(left), loop) &&
        (node_text_is(sign, "%") ? rust_is_invariant(loop, right)
                                 : node_text_is(sign, "&") && rust_integer(right, &mask) &&
                                       rust_is_constant(mask) && !(mask & (mask + 1))))
      return index;
  }
  return (struct node){0};
}

static const char *period_of(struct draft *draft, struct node index) {
  int64_t mask;
  return node_exists(node_token(index, "&")) && rust_integer(node_field(index, "right"), &mask)
             ? TEXT("%lld", (long long)mask + 1)
             : rust_index_outside(draft, node_field(index, "right"), "");
}

// `key[i % n]` jumps back every n iterations. In a loop over n items at a time, it never does.
bool rust_split_at_period(struct draft *draft) {
  struct node loop = draft->loop, body = rust_body(loop);
  struct node index = rust_wrapping_index(loop, (struct node){0});
  if (!node_exists(index) || !rust_is_plain_for(loop))
    return false;
  struct node counter = node_find(node_field(loop, "pattern"), "identifier");
  SCOPED_LIST(splice_list) substitutes = {0};
  const char *period = period_of(draft, index), *offset = draft_new_name(draft, "offset");
  for (; node_exists(index); index = rust_wrapping_index(loop, index))
    if (strcmp(period_of(draft, index), period) == 0)
      rust_substitute(&substitutes, index, offset);
  const char *count = draft_new_name(draft, "total"), *first = draft_new_name(draft, "start"),
             *length = draft_new_name(draft, "length");
  struct node items = node_field(loop, "value");
  const char *some = rust_some_items(draft, items, first, length);
  if (!some)
    return false;
  if (!rust_still_uses(body, counter, &substitutes))
    rust_substitute(&substitutes, counter, "_");
  const char *inner = TEXT(
      "let %s = usize::min(%s - %s, %s);\n" THE_LOOP "for (%s, %s) in %s.enumerate() %s", length,
      count, first, period, offset, rust_quote(draft, node_field(loop, "pattern"), &substitutes),
      some, rust_quote(draft, body, &substitutes));
  bool is_number = !period[strspn(period, "0123456789")];
  const char *header = TEXT("for %s in (0..%s).step_by(%s)", first, count,
                            is_number ? period : TEXT("usize::max(%s, 1)", period));
  draft->promise = is_number ? NULL : TEXT("`%s` is not 0", period);
  return rust_replace_loop(
      draft, loop,
      rust_lines(draft, rust_count_items(draft, items, count), rust_block(draft, header, inner)));
}
