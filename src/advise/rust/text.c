#include "advise/rust/rewrites.h"

#include <ctype.h>

bool rust_is_plain_for(struct node loop) {
  return node_is(loop, "for_expression") && rust_is_readable(loop) && !rust_jumps(loop);
}

void rust_substitute(splice_list *substitutes, struct node node, const char *text) {
  VECTOR_PUSH(substitutes, (struct splice){node.source, node_span(node), text});
}

const char *rust_quote(struct draft *draft, struct node node, const splice_list *substitutes) {
  return draft_quote(draft, node_span(node), substitutes);
}

const char *rust_operand(struct draft *draft, struct node node, const splice_list *substitutes) {
  const char *text = rust_quote(draft, node, substitutes);
  return node_is(node, "identifier self scoped_identifier integer_literal float_literal "
                       "parenthesized_expression field_expression index_expression call_expression")
             ? text
             : TEXT("(%s)", text);
}

const char *rust_dereference(struct draft *draft, struct node node, const char *pointer) {
  struct node parent = node_parent(node);
  return node_is(parent, "field_expression index_expression call_expression") &&
                 node_is_same(node_child(parent, 0), node)
             ? TEXT("(*%s)", pointer)
             : TEXT("*%s", pointer);
}

const char *rust_block(struct draft *draft, const char *header, const char *statements) {
  return TEXT("%s%s{\n%s\n}", header, header[0] ? " " : "", draft_indent(draft, statements));
}

const char *rust_lines(struct draft *draft, const char *first, const char *second) {
  return TEXT("%s%s%s", first, first[0] && second[0] ? "\n" : "", second);
}

const char *rust_plus(struct draft *draft, const char *sum, int64_t number) {
  if (!sum[strspn(sum, "0123456789")])
    return TEXT("%lld", strtoll(sum, NULL, 10) + number);
  if (!number)
    return sum;
  return TEXT(strpbrk(sum, "<>&|^") ? "(%s) %c %lld" : "%s %c %lld", sum, number < 0 ? '-' : '+',
              llabs(number));
}

const char *rust_name_after(struct draft *draft, struct node place, const char *ending) {
  while (node_exists(place) && !node_is(place, "identifier self") &&
         !node_is(node_field(place, "field"), "field_identifier"))
    place = node_child(place, 0);
  place = node_is(place, "field_expression") ? node_field(place, "field") : place;
  char *name = TEXT("%s_%s", node_text(&draft->verdict->arena, place), ending);
  for (char *at = name; *at; at++)
    *at = (char)tolower((unsigned char)*at);
  return draft_new_name(draft, name);
}

static const char *grouped(struct draft *draft, const char *text) {
  return strpbrk(text, " +-*/%&|^<>!") || strstr(text, "..") ? TEXT("(%s)", text) : text;
}

const char *rust_index_outside(struct draft *draft, struct node index, const char *counter) {
  struct node loop = draft->loop, sign = node_field(index, "operator");
  if (node_is(index, "identifier")) {
    struct node value = rust_local_value(loop, index);
    return node_is_same(rust_declaration(index), loop) ? counter
           : node_exists(value) ? grouped(draft, rust_index_outside(draft, value, counter))
                                : grouped(draft, rust_plus(draft, rust_quote(draft, index, NULL),
                                                           rust_advance_before(loop, index)));
  }
  SCOPED_LIST(splice_list) parts = {0};
  NODE_FOR_EACH_CHILD(child, index)
    rust_substitute(&parts, child, rust_index_outside(draft, child, counter));
  if (node_is(index, "parenthesized_expression") && parts.count == 1)
    return grouped(draft, parts.items[0].text);
  if (node_text_is(sign, "+ - *") && parts.count == 2) { // a counter that is 0 drops out
    const char *left = parts.items[0].text, *right = parts.items[1].text;
    bool is_product = node_text_is(sign, "*");
    if (node_text_is(sign, "-") && strcmp(left, right) == 0)
      return "0";
    if (strcmp(right, "0") == 0)
      return is_product ? right : left;
    if (strcmp(left, "0") == 0 && !node_text_is(sign, "-"))
      return is_product ? left : right;
  }
  return rust_quote(draft, index, &parts);
}

bool rust_still_uses(struct node code, struct node name, const splice_list *substitutes) {
  NODE_FOR_EACH(use, code) {
    bool is_gone =
        !node_is(use, "identifier") || !node_equals(use, name) || node_is_same(use, name);
    VECTOR_FOR_EACH(substitute, substitutes)
      is_gone |= substitute->span.start <= node_span(use).start &&
                 node_span(use).end <= substitute->span.end;
    if (!is_gone)
      return true;
  }
  return false;
}

bool rust_replace_loop(struct draft *draft, struct node loop, const char *statements) {
  bool is_statement = node_is(node_parent(loop), "expression_statement block");
  draft_replace(draft, node_span(loop),
                is_statement ? statements : rust_block(draft, "", statements));
  return true;
}

void rust_promise(struct draft *draft, const char *promise) {
  if (!draft->promise || !strstr(draft->promise, promise))
    draft->promise = draft->promise ? TEXT("%s; and %s", draft->promise, promise) : promise;
}

// ---- Parts of an iterator

const char *rust_count_items(struct draft *draft, struct node items, const char *count) {
  while (node_exists(rust_receiver(items, "map copied cloned enumerate")))
    items = rust_receiver(items, NULL);
  items = node_exists(rust_receiver(items, "iter iter_mut")) ? rust_receiver(items, NULL)
          : node_is(items, "reference_expression")           ? node_field(items, "value")
                                                             : items;
  return TEXT("let %s = %s.len();", count, rust_operand(draft, items, NULL));
}

// The expression is evaluated again for each part, so it must give the same each time.
static bool is_steady(struct draft *draft, struct node node) {
  return rust_is_invariant(draft->loop, node);
}

static bool is_usize(struct node bound) {
  bound = rust_inner(bound);
  if (node_is(bound, "identifier")) {
    struct node declaration = rust_declaration(bound);
    return node_text_is(node_field(declaration, "type"), "usize") ||
           (node_is(declaration, "let_declaration") && is_usize(node_field(declaration, "value")));
  }
  return node_exists(rust_receiver(bound, "len")) ||
         node_text_is(node_field(bound, "type"), "usize") ||
         (node_exists(rust_receiver(bound, "min max")) && is_usize(rust_receiver(bound, NULL))) ||
         (node_is(bound, "binary_expression") && is_usize(node_field(bound, "left")));
}

// The parts of a range count in `usize`. If the range had another type, that may change what the
// loop computes, as in `(i - 500) as f64`. It does not where the counter is only cast.
static bool may_count_in_usize(struct node loop, struct node range) {
  bool computes = false;
  NODE_FOR_EACH(use, loop) {
    struct node declaration = node_is(use, "identifier") ? rust_declaration(use) : (struct node){0};
    bool is_item = node_is_same(declaration, loop) ||
                   (node_is(node_parent(declaration), "closure_parameters") &&
                    node_holds(loop, declaration) && !node_holds(declaration, use));
    if (!is_item || rust_number_of(use) == RUST_FLOAT)
      continue;
    struct node user = node_parent(use);
    computes |= rust_number_of(use) == RUST_INTEGER && !node_is(user, "type_cast_expression");
    while (node_is(user, "binary_expression parenthesized_expression"))
      user = node_parent(user);
    if (node_is(user, "index_expression") && node_holds(node_child(user, 1), use))
      return true;
  }
  return !computes || is_usize(node_child(range, 0)) || is_usize(node_child(range, 1));
}

static const char *some_elements(struct draft *draft, struct node slice, const char *first,
                                 const char *length, const char *call) {
  return node_exists(rust_root(slice)) && rust_is_fixed_place(draft->loop, slice)
             ? TEXT("%s[%s..][..%s].%s", rust_operand(draft, slice, NULL), first, length, call)
             : NULL;
}

static const char *some_groups(struct draft *draft, struct node call, const char *first,
                               const char *length) {
  struct node slice = rust_receiver(call, NULL), size = rust_argument(call, 0);
  const char *each = rust_operand(draft, size, NULL);
  const char *method = TEXT("%s(%s)", rust_quote(draft, rust_method_name(call), NULL), each);
  return is_steady(draft, size)
             ? some_elements(draft, slice, TEXT("%s * %s", each, grouped(draft, first)),
                             TEXT("%s * %s", each, grouped(draft, length)), method)
             : NULL;
}

const char *rust_some_items(struct draft *draft, struct node items, const char *first,
                            const char *length) {
  items = rust_inner(items);
  struct node inner = rust_receiver(items, NULL), name = rust_method_name(items),
              argument = rust_argument(items, 0);
  int64_t start;
  if (node_is(items, "range_expression")) {
    if (node_count(items) != 2 || !is_steady(draft, items) ||
        !may_count_in_usize(draft->loop, items))
      return NULL;
    return rust_integer(node_child(items, 0), &start) && !start
               ? TEXT("(%s..).take(%s)", first, length)
               : TEXT("(%s + %s..).take(%s)", rust_operand(draft, node_child(items, 0), NULL),
                      first, length);
  }
  if (node_is(items, "reference_expression"))
    return some_elements(draft, node_field(items, "value"), first, length,
                         node_count(items) == 2 ? "iter_mut()" : "iter()");
  if (!node_exists(inner))
    return some_elements(draft, items, first, length,
                         rust_is_mutable(items) ? "iter_mut()" : "iter()");
  if (node_text_is(name, "iter iter_mut"))
    return some_elements(draft, inner, first, length, TEXT("%s()", rust_quote(draft, name, NULL)));
  if (node_text_is(name, "chunks_exact chunks_exact_mut"))
    return some_groups(draft, items, first, length);
  if (node_text_is(name, "take skip") && is_steady(draft, argument))
    return rust_some_items(draft, inner,
                           node_text_is(name, "take")
                               ? first
                               : TEXT("%s + %s", rust_operand(draft, argument, NULL), first),
                           length);
  const char *some = node_text_is(name, "zip enumerate map copied cloned")
                         ? rust_some_items(draft, inner, first, length)
                         : NULL;
  if (some && node_text_is(name, "enumerate"))
    return TEXT("(%s..).zip(%s)", first, some);
  const char *other = !some                       ? NULL
                      : node_text_is(name, "zip") ? rust_some_items(draft, argument, first, length)
                      // A `move` closure would start anew for each part.
                      : node_exists(node_token(argument, "move")) ? NULL
                      : node_exists(argument) ? rust_quote(draft, argument, NULL)
                                              : "";
  return other ? TEXT("%s.%s(%s)", some, rust_quote(draft, name, NULL), other) : NULL;
}
