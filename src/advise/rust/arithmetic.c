// Rewrites of single operations in a Rust loop: those that check for overflow, casts that
// saturate, and loads through raw pointers.
#include "advise/rust/rewrites.h"

// The loop's body or, where the loop is a library's, the statement that calls it.
static struct node code_of(const struct draft *draft) {
  struct node code = draft->site;
  while (node_exists(code) && !node_is(node_parent(code), "block"))
    code = node_parent(code);
  return node_exists(draft->loop) ? rust_body(draft->loop) : code;
}

// Gives each node, innermost first, to `change`, which returns its new text or NULL.
typedef const char *change_function(struct draft *draft, struct node node, const splice_list *made);

static void change_below(struct draft *draft, struct node node, change_function *change,
                         splice_list *made) {
  NODE_FOR_EACH_CHILD(child, node)
    change_below(draft, child, change, made);
  const char *text = change(draft, node, made);
  if (text)
    rust_substitute(made, node, text);
}

static bool change_all(struct draft *draft, change_function *change) {
  SCOPED_LIST(splice_list) made = {0};
  struct node code = code_of(draft);
  if (rust_is_readable(code))
    change_below(draft, code, change, &made);
  size_t replaced_from = SIZE_MAX;
  for (size_t i = made.count; i--;) // an outer node comes after those in it
    if (made.items[i].span.start < replaced_from) {
      draft_replace(draft, made.items[i].span, made.items[i].text);
      replaced_from = made.items[i].span.start;
    }
  return made.count > 0;
}

// ---- Overflow

// rustc must know the type of a method's receiver, and may not yet know that of `let sum = 0`.
static bool has_open_type(struct node node) {
  SCOPED(arena) arena = {0};
  node = rust_inner(node);
  if (node_is(node, "identifier")) {
    struct node declaration = rust_declaration(node);
    return !node_exists(node_field(declaration, "type")) &&
           has_open_type(node_field(declaration, "value"));
  }
  if (node_is(node, "index_expression array_expression unary_expression") ||
      node_text_is(node_field(node, "operator"), "<< >>"))
    return has_open_type(node_child(node, 0));
  if (node_is(node, "binary_expression range_expression"))
    return has_open_type(node_child(node, 0)) && has_open_type(node_child(node, 1));
  return node_is(node, "integer_literal") && !strpbrk(node_text(&arena, node), "iu");
}

// `sum + x` accepts a reference, such as an item of a slice's iterator. wrapping_add() does not.
static bool is_reference(struct node name) {
  SCOPED(arena) arena = {0};
  struct node loop = node_is(name, "identifier") ? rust_declaration(name) : (struct node){0};
  struct node items = node_field(loop, "value"), pattern = node_field(loop, "pattern");
  struct node bound = node_find_name(pattern, node_text(&arena, name));
  bool counts =
      node_exists(rust_receiver(items, "enumerate")) && node_is_same(node_child(pattern, 0), bound);
  return node_is(loop, "for_expression") && !node_exists(rust_range_of(loop).range) && !counts &&
         !node_is(node_parent(bound), "reference_pattern") &&
         !node_exists(node_find_name(items, "copied cloned map bytes"));
}

static const char *wrap_operation(struct draft *draft, struct node node, const splice_list *made) {
  struct node sign = node_field(node, "operator"), left = node_field(node, "left"),
              right = node_field(node, "right");
  enum rust_number kind = rust_number_of(left) ? rust_number_of(left) : rust_number_of(right);
  bool subtracts = node_text_is(sign, "- -="), swaps = has_open_type(left);
  if (!node_text_is(sign, "+ - * += -= *=") || kind != RUST_INTEGER ||
      (swaps && (subtracts || has_open_type(right))))
    return NULL;
  struct node first = swaps ? right : left, second = rust_inner(swaps ? left : right);
  const char *call = TEXT("%s.wrapping_%s(%s%s)", rust_operand(draft, first, made),
                          subtracts                    ? "sub"
                          : node_text_is(sign, "+ +=") ? "add"
                                                       : "mul",
                          is_reference(second) ? "*" : "", rust_quote(draft, second, made));
  if (node_is(node, "binary_expression"))
    return call;
  // The place is now evaluated twice.
  return node_exists(node_find(left, "call_expression"))
             ? NULL
             : TEXT("%s = %s", rust_quote(draft, left, made), call);
}

bool rust_wrap_around(struct draft *draft) {
  return draft->verdict->checks.counts[CHECK_OVERFLOW] && change_all(draft, wrap_operation);
}

// ---- Casts

// `x as i32` saturates, and gives 0 for NaN, which x86 can do for only one value at a time. For a
// narrow type, max() and min() do the same on vectors, and max() turns NaN into its other operand.
static const char *convert_cast(struct draft *draft, struct node node, const splice_list *made) {
  static const char *const limits[][3] = {{"u8", "0.0", "255.0"},
                                          {"u16", "0.0", "65535.0"},
                                          {"i8", "-128.0", "127.0"},
                                          {"i16", "-32768.0", "32767.0"}};
  struct node value = node_field(node, "value"), type = node_field(node, "type");
  if (!node_is(node, "type_cast_expression") || rust_number_of(node) != RUST_INTEGER ||
      rust_number_of(value) != RUST_FLOAT)
    return NULL;
  const char *operand = rust_operand(draft, value, made), *target = rust_quote(draft, type, NULL);
  const char *call = NULL;
  for (size_t i = 0; i < COUNT_OF(limits); i++)
    if (strcmp(target, limits[i][0]) == 0)
      call = TEXT("%s.max(%s).min(%s).to_int_unchecked::<i32>() as %s", operand, limits[i][1],
                  limits[i][2], target);
  if (!call || target[0] == 'i') {
    if (node_exists(node_find_name(node_around(node, "function_item"),
                                   "NAN INFINITY NEG_INFINITY is_nan is_finite is_infinite")))
      return NULL;
    const char *shown = node_text(&draft->verdict->arena, rust_inner(value));
    rust_promise(draft, call ? TEXT("`%s` is never NaN", shown)
                             : TEXT("`%s` is never NaN, and always fits `%s`; else the behavior "
                                    "is undefined",
                                    shown, target));
  }
  call = call ? call : TEXT("%s.to_int_unchecked::<%s>()", operand, target);
  if (node_exists(node_around(node, "unsafe_block")))
    return call;
  return TEXT(node_is(node_parent(node), "binary_expression type_cast_expression")
                  ? "(unsafe { %s })"
                  : "unsafe { %s }",
              call);
}

bool rust_convert_unchecked(struct draft *draft) {
  return change_all(draft, convert_cast);
}

// ---- Raw pointers

// Whether it is `*p` or `(*p).field`, for a raw pointer `p`.
static bool is_behind_raw_pointer(struct node place) {
  while (node_is(place, "field_expression parenthesized_expression"))
    place = node_child(place, 0);
  return node_is(place, "unary_expression") && node_is(node_child(place, 0), "identifier") &&
         node_is(node_field(rust_declaration(node_child(place, 0)), "type"), "pointer_type");
}

// A store through any raw pointer may change what another points to, so LLVM loads that again in
// each iteration. `p.add(i)` changes nothing, though it looks as if it might.
bool rust_load_before(struct draft *draft) {
  struct node loop = draft->loop;
  SCOPED_LIST(splice_list) substitutes = {0};
  const char *lets = "";
  if (!rust_is_readable(loop))
    return false;
  NODE_FOR_EACH(place, loop) {
    if (!node_is_same(rust_whole_place(place), place) || !is_behind_raw_pointer(place) ||
        !node_exists(rust_root(place)) || !rust_is_invariant(loop, place) ||
        node_is(node_parent(place), "reference_expression"))
      continue;
    const char *text = rust_quote(draft, place, NULL), *name = rust_name_after(draft, place, "now");
    const char *let = TEXT("let %s = %s;", name, text);
    if (!strstr(lets, let) && strstr(lets, TEXT("let %s =", name))) // as for (*a).n and (*b).n
      let = TEXT("let %s = %s;",
                 name = TEXT("%s_%s", rust_quote(draft, rust_root(place), NULL), name), text);
    lets = rust_lines(draft, lets, strstr(lets, let) ? "" : let);
    rust_substitute(&substitutes, place, name);
  }
  draft->promise = "those values can be read even if the loop does not run, and its stores do not "
                   "change them";
  return lets[0] &&
         rust_replace_loop(draft, loop,
                           TEXT("%s\n" THE_LOOP "%s", lets, rust_quote(draft, loop, &substitutes)));
}
