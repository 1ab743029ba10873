#include "advise/c/syntax.h"

#include "advise/c/expansion.h"
#include "base/text.h"
#include "model/function_syntax.h"

#define DECLARATIONS                                                                               \
  "declaration field_declaration parameter_declaration optional_parameter_declaration "            \
  "for_range_loop"

#define MATH_FUNCTIONS                                                                             \
  " abs labs llabs fabs sqrt cbrt hypot exp exp2 log log2 log10 pow sin cos tan asin acos atan "   \
  "atan2 sinh cosh tanh floor ceil round trunc rint lrint lround fmin fmax fma fmod copysign min " \
  "max clamp static_cast "

// ---- Expressions and statements

struct node c_bare(struct node expression) {
  while (node_is(expression, "parenthesized_expression condition_clause") &&
         node_count(expression) == 1)
    expression = node_child(expression, 0);
  return expression;
}

struct node c_condition(struct node node) {
  return c_bare(node_field(node, "condition"));
}

struct node c_alternative(struct node node) {
  struct node alternative = node_field(node, "alternative");
  return node_is(alternative, "else_clause") ? node_child(alternative, 0) : alternative;
}

struct node c_index(struct node subscript) {
  struct node list = node_field(subscript, "indices");
  return node_exists(list) ? node_child(list, 0) : node_field(subscript, "index");
}

struct node c_target(struct node expression) {
  return node_is(expression, "assignment_expression update_expression")
             ? c_bare(node_child(expression, 0))
             : (struct node){0};
}

bool c_has_operator(struct node node, const char *signs) {
  return node_text_is(node_field(node, "operator"), signs);
}

struct node c_first_statement(struct node body) {
  return node_is(body, "compound_statement") ? node_child(body, 0) : body;
}

struct node c_next_statement(struct node body, struct node statement) {
  return node_is(body, "compound_statement") ? node_next(statement) : (struct node){0};
}

struct node c_only_expression(struct node statement) {
  while (node_is(statement, "compound_statement") && node_count(statement) == 1)
    statement = node_child(statement, 0);
  return node_is(statement, "expression_statement") ? c_bare(node_child(statement, 0))
                                                    : (struct node){0};
}

struct node c_pragma_above(struct node statement) {
  struct node above = node_previous(statement);
  while (node_is(above, "comment"))
    above = node_previous(above);
  bool is_pragma = node_is(above, "preproc_call") ||
                   node_text_is(node_child(c_only_expression(above), 0), "_Pragma");
  // Others, such as `#pragma region`, are not about the statement.
  struct span span = node_span(above);
  static const char *const words[] = {"omp", "loop", "unroll", "ivdep", "simd", "acc", "vector"};
  for (size_t i = 0; is_pragma && i < COUNT_OF(words); i++)
    if (memmem(above.source->text.bytes + span.start, span.end - span.start, words[i],
               strlen(words[i])))
      return above;
  return (struct node){0};
}

bool c_is_cxx(struct draft *draft) {
  return verdict_has_flag(draft->verdict, "c++ objective-c++ cuda hip");
}

bool c_is_math(const char *name) {
  name = text_after(name, "__builtin_") ? name + strlen("__builtin_") : name;
  size_t length = strlen(name);
  return text_is_listed(MATH_FUNCTIONS, name, length) ||
         (length && name[length - 1] == 'f' && text_is_listed(MATH_FUNCTIONS, name, length - 1));
}

// ---- Declarations

struct node c_declaration_around(struct node name) {
  return node_around(name, DECLARATIONS);
}

static bool is_declared_here(struct node name) {
  struct node declaration = c_declaration_around(name), top = name;
  while (node_exists(declaration) && !node_is_same(node_parent(top), declaration))
    top = node_parent(top);
  return node_exists(declaration) && node_is_same(declarator_name(top), name) &&
         !node_is_same(top, node_field(declaration, "right")) &&
         !node_is_same(top, node_field(declaration, "default_value"));
}

// The next node in `rest` that is spelled like `name`.
static struct node next_use(struct node name, struct span *rest) {
  SCOPED(arena) arena = {0};
  struct span found = syntax_find(name.source, *rest, node_text(&arena, name));
  rest->start = found.end;
  return found.end ? tree_node_at(name.source, found.start) : (struct node){0};
}

static struct node scope_of(struct node name) {
  struct node declaration = c_declaration_around(name), parent = node_parent(declaration);
  if (node_is(declaration, "for_range_loop"))
    return declaration;
  if (node_is(parent, "parameter_list")) {
    struct node function = node_around(parent, FUNCTION_TYPES " " DECLARATIONS);
    return node_is(function, FUNCTION_TYPES) ? function : parent;
  }
  return node_around(parent, "compound_statement for_statement if_statement while_statement "
                             "function_definition field_declaration_list translation_unit");
}

static bool is_member_of(struct node name, struct node type) {
  struct node record = node_parent(scope_of(name));
  return node_is(scope_of(name), "field_declaration_list") &&
         (node_equals(node_field(record, "name"), type) ||
          node_equals(node_field(node_parent(record), "declarator"), type));
}

// The name of the struct or class whose member `use` may be.
static struct node record_of(struct node use) {
  struct node object = c_bare(node_field(node_parent(use), "argument"));
  if (!node_is(use, "field_identifier") || node_is(object, "this")) {
    struct node name = function_name(node_around(use, "function_definition"));
    return node_is(name, "qualified_identifier")
               ? node_field(name, "scope")
               : node_field(node_around(use, "struct_specifier class_specifier"), "name");
  }
  while (node_is(object, "subscript_expression pointer_expression"))
    object = c_bare(node_field(object, "argument"));
  struct node type = node_field(c_declaration_around(c_declaration_of(object)), "type");
  return node_is(type, "struct_specifier class_specifier") ? node_field(type, "name") : type;
}

struct node c_declaration_of(struct node use) {
  enum { MOST_USES = 3000 };
  use = node_is(use, "field_expression") ? node_field(use, "field") : use;
  if (!node_is(use, "identifier field_identifier"))
    return (struct node){0};
  bool is_variable = node_is(use, "identifier");
  struct node found = {0}, other, function = node_around(use, "function_definition");
  for (struct span rest = {node_span(function).start, node_span(use).end};
       is_variable && node_exists(function) && node_exists(other = next_use(use, &rest));)
    if (is_declared_here(other) && node_holds(scope_of(other), use))
      found = other;
  if (node_exists(found))
    return found;
  struct node record = record_of(use);
  struct span rest = {0, use.source->text.length};
  for (int i = 0; i < MOST_USES && node_exists(other = next_use(use, &rest)); i++) {
    if (!is_declared_here(other))
      continue;
    if (is_member_of(other, record))
      return other;
    if (is_variable && node_is(scope_of(other), "translation_unit"))
      found = other;
  }
  // In a method, the name may be that of a member which a header declares.
  return node_exists(record) ? (struct node){0} : found;
}

bool c_is_local(struct node use) {
  struct node name = node_is(use, "identifier") ? c_declaration_of(use) : (struct node){0};
  return node_exists(node_around(name, FUNCTION_TYPES)) &&
         !node_is(node_parent(name), "reference_declarator") &&
         !node_exists(node_token(c_declaration_around(name), "static extern volatile"));
}

// ---- Whether a value is still needed

// Whether a statement, or the start of a `for`, is sure to give the variable a new value.
static bool sets(struct node statement, struct node name) {
  struct node expression = node_is(statement, "for_statement")
                               ? node_field(statement, "initializer")
                               : c_only_expression(statement);
  return node_equals(c_target(expression), name) && c_has_operator(expression, "=") &&
         !node_holds(expression, name);
}

// Whether the variable is sure to be set between the end of `loop` and its use.
static bool is_set_before(struct node use, struct node loop) {
  for (struct node part = use; !node_is(part, "function_definition") && node_exists(part);
       part = node_parent(part)) {
    if (node_holds(part, loop) &&
        (node_is(part, LOOP_TYPES) || node_span(loop).start < node_span(use).start))
      return false;
    if (node_is(part, "for_statement") && sets(part, use))
      return true;
    for (struct node above = node_previous(part);
         node_is(node_parent(part), "compound_statement") && node_exists(above) &&
         !node_holds(above, loop);
         above = node_previous(above))
      if (sets(above, use))
        return true;
  }
  return true; // it comes before the loop, and no loop leads back to it
}

bool c_is_read_after(struct draft *draft, struct node use, struct node loop) {
  struct node name = c_declaration_of(use), other;
  VECTOR_FOR_EACH(macro, &c_expansion_of(draft->verdict)->macros)
    if (!node_holds(loop, name) && c_macro_hides(macro, node_text(&draft->verdict->arena, use)))
      return true;
  if (!c_is_local(use) || node_exists(node_find(scope_of(name), "labeled_statement")))
    return !node_holds(loop, name);
  for (struct span rest = {node_span(name).end, node_span(scope_of(name)).end};
       node_exists(other = next_use(use, &rest));) {
    struct node parent = node_parent(other);
    if (node_holds(loop, other) || !node_is(other, "identifier") ||
        (node_is_same(c_target(parent), other) && c_has_operator(parent, "=")) ||
        !node_is_same(c_declaration_of(other), name))
      continue;
    if ((node_is(parent, "pointer_expression") && c_has_operator(parent, "&")) ||
        !is_set_before(other, loop))
      return true;
  }
  return false;
}

// ---- Types

const char *c_known_type(struct draft *draft, struct node expression) {
  int levels = 0; // of pointers and arrays that are left
  for (expression = c_bare(expression);
       node_is(expression, "subscript_expression") ||
       (node_is(expression, "pointer_expression") && c_has_operator(expression, "*"));
       expression = c_bare(node_field(expression, "argument")))
    levels--;
  struct node name = c_declaration_of(expression), declaration = c_declaration_around(name);
  for (struct node part = node_parent(name);
       node_holds(declaration, part) && !node_is_same(part, declaration);
       part = node_parent(part)) {
    if (node_is(part, "function_declarator"))
      return NULL;
    levels += node_is(part, "pointer_declarator array_declarator");
  }
  struct node type = node_field(declaration, "type");
  if (!node_exists(type) || node_is(type, "placeholder_type_specifier") ||
      node_exists(node_field(type, "body")) || node_has_error(declaration) || levels < 0 ||
      levels > 1)
    return NULL;
  const char *text = node_text(&draft->verdict->arena, type);
  return !levels ? text
                 : DRAFT_TEXT(draft, "%s%s *",
                              node_exists(node_token(declaration, "const")) ? "const " : "", text);
}

bool c_integer(struct node node, int64_t *value) {
  if (!node_is(node, "number_literal"))
    return false;
  const char *text = node.source->text.bytes;
  char *end;
  *value = strtoll(text + node_span(node).start, &end, 0);
  return end + strspn(end, "uUlLzZ") == text + node_span(node).end;
}

const char *c_type(struct draft *draft, struct node expression) {
  const char *type = c_known_type(draft, expression);
  return type ? type
              : DRAFT_TEXT(draft, "__typeof__(%s)", node_text(&draft->verdict->arena, expression));
}
