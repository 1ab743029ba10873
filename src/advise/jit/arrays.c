// Which expressions of Julia and Python are arrays, and which of those share their elements. The
// types of the parameters are in the name that the JIT has given the function.
#include "advise/jit/syntax.h"

#define VIEW_FUNCTIONS                                                                             \
  "view reshape ravel vec transpose adjoint reinterpret selectdim swapaxes squeeze asarray "       \
  "ascontiguousarray eachcol eachrow"

enum { DEEPEST = 4 };

// ---- Types

// The text of a parameter's type: "array(float64, 2d, C)" or "Array{Float64, 2}". NULL if `name` is
// no parameter, or if the JIT has compiled the loop as a part of another function.
static const char *type_of_parameter(struct arena *arena, const struct verdict *verdict,
                                     struct node name) {
  struct node function = jit_function_around(name);
  const char *all = verdict->function->name, *at = all ? strchr(all, '(') : NULL, *start = at;
  while (start && start > all && start[-1] != '.')
    start--;
  if (!at || !node_text_is(node_find(function, "identifier"),
                           arena_copy(arena, start, (size_t)(at - start))))
    return NULL;
  NODE_FOR_EACH_CHILD(parameter, node_find(function, "parameters argument_list")) {
    start = *at ? ++at : at;
    for (int depth = 0; *at && (depth || !strchr(",)", *at)); at++)
      depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
    if (node_equals(node_find(parameter, "identifier"), name))
      return arena_copy(arena, start + (*start == ' '), (size_t)(at - start) - (*start == ' '));
  }
  return NULL;
}

static struct jit_array array_of_type(const char *type) {
  const char *array = strcasestr(type, "array"), *comma = strchr(type, ',');
  // A list or a tuple of arrays has its own name and a bracket first.
  if (!array || !comma || array > type + strcspn(type, "([{"))
    return (struct jit_array){0};
  return (struct jit_array){true, (unsigned)strtoul(comma + 1, NULL, 10),
                            strcasestr(type, "float") || strcasestr(type, "complex")};
}

static struct jit_array array_of(const struct verdict *verdict, struct node node, unsigned depth);

static struct jit_array array_of_call(const struct verdict *verdict, struct node call,
                                      unsigned depth) {
  SCOPED(arena) arena = {0};
  struct node callee = jit_callee(call), first = node_child(jit_arguments(call), 0);
  struct node model = node_exists(first) ? first : node_child(node_child(call, 0), 0);
  struct node type = node_child(jit_arguments(call), !jit_is_julia(call));
  struct jit_array array = {0};
  if (node_text_is(callee, "zeros_like ones_like empty_like similar copy"))
    array = array_of(verdict, model, depth);
  else if (node_text_is(callee, "zeros ones empty"))
    array =
        (struct jit_array){true,
                           node_is(first, "tuple") ? node_count(first)
                           : node_is(first, "attribute")
                               ? MAX(array_of(verdict, node_child(first, 0), depth).dimensions, 1)
                               : 1,
                           true};
  const char *text = node_text(&arena, type);
  type = node_is(type, "keyword_argument") ? node_field(type, "value") : type;
  if (jit_is_julia(call))
    array.holds_floats &= !strstr(text, "Int") && !strstr(text, "Bool");
  else if (node_text_is(node_field(type, "attribute"), "dtype"))
    array.holds_floats = array_of(verdict, node_child(type, 0), depth).holds_floats;
  else if (node_exists(type))
    array.holds_floats = strstr(text, "float") || strstr(text, "complex");
  return array;
}

static struct jit_array array_of_variable(const struct verdict *verdict, struct node name,
                                          unsigned depth) {
  SCOPED(arena) arena = {0};
  const char *type = type_of_parameter(&arena, verdict, name);
  struct jit_array array = type ? array_of_type(type) : (struct jit_array){0};
  bool has_value = type;
  unsigned most_indices = 0;
  struct node function = jit_function_around(name);
  NODE_FOR_EACH(each, function) {
    struct jit_pair assignment =
        node_is(each, "assignment") ? jit_assignment(each) : (struct jit_pair){0};
    if (node_is(each, JIT_ACCESS_TYPES) && node_equals(jit_access(each).array, name))
      most_indices = MAX(most_indices, jit_access(each).count);
    if (!node_equals(assignment.left, name))
      continue;
    struct jit_array value = array_of(verdict, assignment.right, depth);
    array = !has_value ? value
                       : (struct jit_array){array.is_known && value.is_known,
                                            MAX(array.dimensions, value.dimensions),
                                            array.holds_floats && value.holds_floats};
    has_value = true;
  }
  array.dimensions = MAX(array.dimensions, most_indices);
  return array;
}

static struct jit_array array_of(const struct verdict *verdict, struct node node, unsigned depth) {
  node = jit_without_parentheses(node);
  if (!depth--)
    return (struct jit_array){0};
  if (node_is(node, "identifier"))
    return array_of_variable(verdict, node, depth);
  if (!node_is(node, JIT_ACCESS_TYPES))
    return array_of_call(verdict, node, depth);
  struct jit_array array = array_of(verdict, node_child(node, 0), depth);
  unsigned slices = 0;
  for (unsigned i = 1; i < node_count(node); i++) {
    slices += node_is(node_child(node, i), "slice");
    array.dimensions -= array.dimensions && !node_is(node_child(node, i), "slice");
  }
  array.dimensions = MAX(array.dimensions, slices);
  return array;
}

struct jit_array jit_array_of(const struct verdict *verdict, struct node expression) {
  return array_of(verdict, expression, DEEPEST);
}

// ---- Views

struct node jit_viewed(const struct verdict *verdict, struct node node) {
  node = jit_without_parentheses(node);
  struct node first = node_child(node, 0), receiver = node_child(first, 0);
  if (jit_is_variable(node))
    return node;
  if (jit_is_macro(node, "@view @views"))
    return jit_viewed(verdict, node_child(node_find(node, "index_expression"), 0));
  if (node_text_is(jit_callee(node), VIEW_FUNCTIONS))
    return jit_viewed(verdict, node_is(first, "attribute") && !node_text_is(receiver, "np numpy")
                                   ? receiver
                                   : node_child(jit_arguments(node), 0));
  bool is_view =
      node_is(node, "adjoint_expression") ||
      (node_is(node, "attribute") && node_text_is(node_child(node, 1), "T flat real imag")) ||
      (node_is(node, "index_expression") && jit_is_under_macro(node, "@views") &&
       node_exists(node_find(node, "operator range_expression"))) ||
      (node_is(node, "subscript") && jit_array_of(verdict, node).dimensions);
  return is_view ? jit_viewed(verdict, first) : (struct node){0};
}

// For `row = a[i]` and `for row in a`, the variables `row` and `a`.
static struct jit_pair alias_made_by(const struct verdict *verdict, struct node node) {
  struct jit_pair pair = node_is(node, "assignment") ? jit_assignment(node) : (struct jit_pair){0};
  struct jit_counter counter = jit_counter(node, 0);
  if (node_exists(counter.loop) &&
      (node_exists(jit_callee(counter.range)) ||
       (!jit_is_julia(node) && jit_array_of(verdict, counter.range).dimensions > 1)))
    pair = (struct jit_pair){counter.name, .right = counter.range};
  pair.right = jit_is_variable(pair.left) ? jit_viewed(verdict, pair.right) : (struct node){0};
  return node_exists(pair.right) ? pair : (struct jit_pair){0};
}

typedef VECTOR(struct jit_pair) alias_list;

// Whether the loop uses a variable other than `array` that `name` leads to.
static bool has_other_name(const alias_list *aliases, struct node loop, struct node array,
                           struct node name, unsigned depth) {
  VECTOR_FOR_EACH(alias, aliases) {
    struct node other = node_equals(alias->left, name)    ? alias->right
                        : node_equals(alias->right, name) ? alias->left
                                                          : array;
    if (!node_equals(other, array) &&
        (jit_mentions(loop, other) ||
         (depth && has_other_name(aliases, loop, array, other, depth - 1))))
      return true;
  }
  return false;
}

bool jit_writes_through_view(const struct verdict *verdict, const struct jit_body *body) {
  SCOPED_LIST(alias_list) aliases = {0};
  struct node function = jit_function_around(body->loop);
  NODE_FOR_EACH(each, function) {
    struct jit_pair alias = alias_made_by(verdict, each);
    if (node_exists(alias.left))
      VECTOR_PUSH(&aliases, alias);
  }
  VECTOR_FOR_EACH(access, &body->accesses)
    if (access->is_written && has_other_name(&aliases, body->loop, access->array, access->array, 2))
      return true;
  // Python's `row += x` changes the elements of an array in place.
  JIT_FOR_EACH(each, body->loop) {
    struct node target =
        node_is(each, "augmented_assignment") ? node_field(each, "left") : (struct node){0};
    VECTOR_FOR_EACH(alias, &aliases)
      if ((node_equals(alias->left, target) &&
           (jit_array_of(verdict, target).dimensions ||
            node_is(node_parent(alias->left), "for_statement"))) ||
          (node_equals(alias->right, target) && jit_array_of(verdict, target).dimensions))
        return true;
  }
  return false;
}
