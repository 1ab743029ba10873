#include "advise/rust/syntax.h"

#include "base/text.h"

#define INTEGER_TYPES "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize"
#define FLOAT_METHODS                                                                              \
  "sqrt cbrt hypot exp exp2 ln log2 log10 powi powf sin cos tan asin acos atan atan2 sinh cosh "   \
  "tanh floor ceil round round_ties_even trunc fract recip mul_add copysign"
// These give the same kind of number as their receiver is or holds.
#define SAME_KIND_METHODS                                                                          \
  "abs signum min max clamp pow clone iter copied cloned rev take skip step_by chunks windows "    \
  "chunks_exact get_unchecked wrapping_add wrapping_sub wrapping_mul wrapping_neg saturating_add " \
  "saturating_sub saturating_mul abs_diff rotate_left rotate_right rem_euclid div_ceil"

struct node rust_inner(struct node node) {
  while (node_is(node, "parenthesized_expression expression_statement"))
    node = node_child(node, 0);
  return node;
}

static struct node method_of(struct node call) {
  struct node function =
      node_is(call, "call_expression") ? node_field(call, "function") : (struct node){0};
  function = node_is(function, "generic_function") ? node_field(function, "function") : function;
  return node_is(function, "field_expression") ? function : (struct node){0};
}

struct node rust_method_name(struct node call) {
  return node_field(method_of(call), "field");
}

struct node rust_receiver(struct node call, const char *names) {
  return !names || node_text_is(rust_method_name(call), names)
             ? node_field(method_of(call), "value")
             : (struct node){0};
}

struct node rust_argument(struct node call, unsigned index) {
  return node_child(node_field(call, "arguments"), index);
}

bool rust_integer(struct node node, int64_t *value) {
  if (!node_is(node, "integer_literal"))
    return false;
  char digits[72] = "", *end;
  struct span span = node_span(node);
  for (size_t at = span.start, count = 0; at < span.end && count + 1 < sizeof digits; at++)
    if (node.source->text.bytes[at] != '_')
      digits[count++] = node.source->text.bytes[at];
  int base = digits[0] != '0'   ? 10
             : digits[1] == 'x' ? 16
             : digits[1] == 'o' ? 8
             : digits[1] == 'b' ? 2
                                : 10;
  *value = (int64_t)strtoull(digits + (base == 10 ? 0 : 2), &end, base);
  return *end != 'f'; // as in 1f32
}

// ---- Variables

static bool binds(struct node pattern, const char *name) {
  return node_exists(node_find_name(pattern, name)) ||
         (node_is(pattern, "self_parameter") && strcmp(name, "self") == 0);
}

// The declaration that `parent` has for the code in its child `from`.
static struct node declaration_in(struct node parent, struct node from, const char *name) {
  struct node found = {0}, condition = node_field(parent, "condition");
  if (node_is(parent, "block"))
    for (struct node let = node_previous(from); node_exists(let); let = node_previous(let))
      if (node_is(let, "let_declaration") && binds(node_field(let, "pattern"), name))
        return let;
  if (node_is(parent, "for_expression match_arm") && binds(node_field(parent, "pattern"), name) &&
      (node_is(parent, "match_arm") || node_is_same(from, node_field(parent, "body"))))
    return parent;
  if (node_is(condition, "let_condition let_chain") && !node_is_same(from, condition))
    NODE_FOR_EACH(let, condition)
      found =
          node_is(let, "let_condition") && binds(node_field(let, "pattern"), name) ? let : found;
  NODE_FOR_EACH_CHILD(parameter, node_field(parent, "parameters"))
    if (binds(node_is(parameter, "parameter") ? node_field(parameter, "pattern") : parameter, name))
      found = parameter;
  return found;
}

struct node rust_declaration(struct node name) {
  SCOPED(arena) arena = {0};
  const char *text = node_text(&arena, name);
  struct node found = {0};
  for (struct node from = name;
       node_exists(from) && !node_exists(found) && !node_is(from, "function_item");
       from = node_parent(from))
    found = declaration_in(node_parent(from), from, text);
  return found;
}

// For `a.b`, `a[i]`, `*a` and `(a)`, that is `a`.
static struct node start_of_place(struct node node) {
  bool is_part = node_is(node, "field_expression index_expression parenthesized_expression") ||
                 (node_is(node, "unary_expression") && node_exists(node_token(node, "*")));
  return is_part && !node_is_same(method_of(node_parent(node)), node) ? node_child(node, 0)
                                                                      : (struct node){0};
}

struct node rust_root(struct node place) {
  while (node_exists(start_of_place(place)))
    place = start_of_place(place);
  return node_is(place, "identifier self") ? place : (struct node){0};
}

bool rust_is_mutable(struct node place) {
  SCOPED(arena) arena = {0};
  struct node declaration = rust_declaration(rust_root(place));
  if (node_is(declaration, "for_expression"))
    return strstr(node_text(&arena, node_field(declaration, "pattern")), "mut") ||
           strstr(node_text(&arena, node_field(declaration, "value")), "mut");
  return strstr(node_text(&arena, declaration), "mut") != NULL;
}

// ---- Numbers

// The type of a field, a constant or an alias, if the file declares one with this name.
static struct node type_of_item(struct node name) {
  NODE_FOR_EACH_CHILD(item, tree_root(name.source)) {
    if (node_is(item, "type_item const_item static_item") &&
        node_equals(node_field(item, "name"), name))
      return node_field(item, "type");
    NODE_FOR_EACH_CHILD(field, node_is(item, "struct_item") ? node_field(item, "body") : name)
      if (node_equals(node_field(field, "name"), name))
        return node_field(field, "type");
  }
  return (struct node){0};
}

static enum rust_number number_of_type(struct node type) {
  struct node primitive = node_find(type, "primitive_type");
  if (!node_exists(primitive) && node_is(type, "type_identifier"))
    primitive = node_find(type_of_item(type), "primitive_type");
  return node_text_is(primitive, "f32 f64")       ? RUST_FLOAT
         : node_text_is(primitive, INTEGER_TYPES) ? RUST_INTEGER
                                                  : RUST_UNKNOWN;
}

// In `for (i, (x, y)) in a.iter().zip(b).enumerate()`, follows `y` to `b`.
static enum rust_number number_of_item(const char *name, struct node pattern, struct node items) {
  items = rust_inner(items);
  if (!node_is(pattern, "tuple_pattern"))
    return rust_number_of(items);
  bool is_first = binds(node_child(pattern, 0), name);
  pattern = node_child(pattern, is_first ? 0 : node_count(pattern) - 1);
  if (node_exists(rust_receiver(items, "enumerate")))
    return is_first ? RUST_INTEGER : number_of_item(name, pattern, rust_receiver(items, NULL));
  return node_exists(rust_receiver(items, "zip"))
             ? number_of_item(name, pattern,
                              is_first ? rust_receiver(items, NULL) : rust_argument(items, 0))
             : RUST_UNKNOWN;
}

static enum rust_number number_of_variable(struct node name) {
  SCOPED(arena) arena = {0};
  struct node declaration = rust_declaration(name), type = node_field(declaration, "type");
  if (!node_exists(declaration) || node_exists(type))
    return number_of_type(node_exists(type) ? type : type_of_item(name));
  struct node call = node_around(declaration, "call_expression");
  if (node_is(node_parent(declaration), "closure_parameters"))
    return number_of_item(node_text(&arena, name), declaration,
                          rust_receiver(call, "map for_each"));
  return node_is(declaration, "let_declaration for_expression")
             ? number_of_item(node_text(&arena, name), node_field(declaration, "pattern"),
                              node_field(declaration, "value"))
             : RUST_UNKNOWN;
}

static enum rust_number number_of_call(struct node call) {
  struct node type = node_field(node_field(call, "function"), "path"); // as in f32::from(x)
  if (node_text_is(type, "f32 f64") || node_exists(rust_receiver(call, FLOAT_METHODS)))
    return RUST_FLOAT;
  if (node_text_is(type, INTEGER_TYPES) || node_exists(rust_receiver(call, "len")))
    return RUST_INTEGER;
  return rust_number_of(
      rust_receiver(call, SAME_KIND_METHODS " into_iter iter_mut chunks_exact_mut"));
}

enum rust_number rust_number_of(struct node node) {
  int64_t value;
  if (node_is(node, "integer_literal float_literal range_expression"))
    return node_is(node, "range_expression") || rust_integer(node, &value) ? RUST_INTEGER
                                                                           : RUST_FLOAT;
  if (node_is(node, "type_cast_expression field_expression"))
    return number_of_type(node_is(node, "field_expression")
                              ? type_of_item(node_field(node, "field"))
                              : node_field(node, "type"));
  if (node_is(node, "identifier call_expression"))
    return node_is(node, "identifier") ? number_of_variable(node) : number_of_call(node);
  if (node_is(node, "reference_expression"))
    return rust_number_of(node_field(node, "value"));
  if (!node_is(node, "binary_expression unary_expression parenthesized_expression "
                     "index_expression array_expression"))
    return RUST_UNKNOWN;
  enum rust_number first = rust_number_of(node_child(node, 0));
  return first ? first : rust_number_of(node_field(node, "right"));
}

// ---- Places

const char *rust_path(struct arena *arena, struct node node) {
  if (node_is(node, "identifier self"))
    return node_text(arena, node);
  const char *start =
      node_exists(start_of_place(node)) ? rust_path(arena, start_of_place(node)) : NULL;
  if (start && node_is(node, "field_expression"))
    return arena_format(arena, "%s.%s", start, node_text(arena, node_field(node, "field")));
  bool is_element =
      node_is(node, "index_expression") && !node_is(node_child(node, 1), "range_expression");
  return start && is_element ? arena_format(arena, "%s[]", start) : start;
}

bool rust_path_holds(const char *outer, const char *inner) {
  const char *rest = outer && inner ? text_after(inner, outer) : NULL;
  return rest && (!*rest || *rest == '.' || *rest == '[');
}

struct node rust_whole_place(struct node place) {
  while (node_exists(place) && node_is_same(start_of_place(node_parent(place)), place))
    place = node_parent(place);
  return place;
}

struct node rust_next_mention(struct node scope, struct node place, struct node previous) {
  SCOPED(arena) arena = {0};
  const char *path = rust_path(&arena, place);
  struct node root = rust_root(place);
  for (struct node name = node_exists(previous) ? node_walk(scope, rust_root(previous)) : scope;
       node_exists(name); name = node_walk(scope, name)) {
    if (!node_equals(name, root) || !node_is(name, "identifier self"))
      continue;
    const char *other = rust_path(&arena, rust_whole_place(name));
    if (rust_path_holds(other, path) || rust_path_holds(path, other))
      return rust_whole_place(name);
  }
  return (struct node){0};
}

// `&mut` is passed on without a mark, as `a` is in `f(a)`.
static bool is_passed_mutably(struct node place) {
  SCOPED(arena) arena = {0};
  const char *declaration = node_text(&arena, rust_declaration(place));
  return node_is(place, "identifier self") && rust_is_mutable(place) &&
         (strchr(declaration, '&') || strchr(declaration, '*') || strstr(declaration, "_mut"));
}

bool rust_is_written(struct node place) {
  place = rust_whole_place(place);
  struct node parent = node_parent(place), call = node_around(parent, "call_expression");
  if (node_is(parent, "assignment_expression compound_assignment_expr"))
    return node_is_same(node_field(parent, "left"), place);
  if (node_is(parent, "tuple_expression")) // as in `(a, b) = (b, a)`
    return rust_is_written(parent);
  if (node_is(parent, "reference_expression"))
    return node_is(node_child(parent, 0), "mutable_specifier");
  if (node_is_same(rust_receiver(call, NULL), place))
    return !rust_is_pure_call(call) && rust_is_mutable(place);
  if (node_is_same(node_field(call, "function"), place)) // a closure that changes what it captures
    return node_exists(node_token(rust_declaration(place), "mut")) || is_passed_mutably(place);
  return (node_is(parent, "arguments") || node_is_same(node_field(parent, "value"), place)) &&
         !node_is(parent, "type_cast_expression") && is_passed_mutably(place);
}

// Such a use can change the elements of a slice or a Vec, but not where or how many they are.
static bool reaches_only_elements(struct node place) {
  return node_is(node_child(place, 1), "range_expression") ||
         node_is_same(
             rust_receiver(node_around(place, "call_expression"),
                           "iter_mut chunks_mut chunks_exact_mut get_mut get_unchecked_mut swap"),
             place);
}

bool rust_changes(struct node scope, struct node place, bool with_parts) {
  SCOPED(arena) arena = {0};
  RUST_FOR_EACH_MENTION(other, scope, place)
  if ((with_parts || (rust_path_holds(rust_path(&arena, other), rust_path(&arena, place)) &&
                      !(reaches_only_elements(other) &&
                        rust_path_holds(rust_path(&arena, place), rust_path(&arena, other))))) &&
      rust_is_written(other))
    return true;
  return false;
}

// ---- Control

// `add` is a raw pointer's if the result is dereferenced, and `take` an iterator's if it has a
// count.
bool rust_is_pure_call(struct node call) {
  if (node_exists(rust_receiver(call, "add offset")))
    return node_is(node_parent(call), "unary_expression");
  if (node_exists(rust_receiver(call, "take")))
    return node_exists(rust_argument(call, 0));
  return node_exists(
      rust_receiver(call, FLOAT_METHODS
                    " " SAME_KIND_METHODS
                    " len is_empty into to_bits is_nan count_ones leading_zeros trailing_zeros"));
}

bool rust_is_readable(struct node code) {
  NODE_FOR_EACH(node, code) {
    struct span span = node_span(node);
    // The text of a string would change with the indentation of its lines.
    if (node_is(node, "string_literal raw_string_literal") &&
        memchr(node.source->text.bytes + span.start, '\n', span.end - span.start))
      return false;
    if (node_is(node, "await_expression") ||
        (node_is(node, "macro_invocation") &&
         !node_text_is(node_field(node, "macro"), "assert assert_eq assert_ne debug_assert "
                                                  "debug_assert_eq debug_assert_ne")))
      return false;
  }
  return node_exists(code) && !node_has_error(code);
}

bool rust_jumps(struct node code) {
  return node_exists(
      node_find(code, "break_expression continue_expression return_expression try_expression"));
}

bool rust_always_runs(struct node node, struct node block) {
  for (; node_exists(node) && !node_is_same(node, block); node = node_parent(node)) {
    struct node parent = node_parent(node);
    if (node_is(parent, "closure_expression match_arm let_chain while_expression") ||
        (node_is(parent, LOOP_TYPES " if_expression let_declaration") &&
         node_is(node, "block else_clause") && !node_is_same(node_field(parent, "value"), node)) ||
        (node_text_is(node_field(parent, "operator"), "&& ||") &&
         node_is_same(node_field(parent, "right"), node)))
      return false;
  }
  return node_exists(node);
}
