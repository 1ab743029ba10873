// Finds what kind of number an expression of C or C++ is, through macros, typedefs and headers.
#include "advise/c/expansion.h"
#include "advise/c/syntax.h"
#include "base/text.h"
#include "model/function_syntax.h"

#define FLOAT_TYPES " float double float_t double_t _Float16 __fp16 __bf16 __float128 "
#define INTEGER_WORDS " char short int long signed unsigned bool _Bool "

// Each of these gives what kind of number it is given.
#define GENERIC_FUNCTIONS "min max clamp abs"

enum { MOST_STEPS = 400, MOST_USES = 3000 };

struct search {
  const struct c_expansion *expansion;
  unsigned steps; // a typedef or an `auto` may refer to itself
};

// In all of these, `levels` is how often the expression or the type is indexed or dereferenced.
static unsigned of_expression(struct search *search, struct node expression, int levels);
static unsigned of_type(struct search *search, struct node type, int levels);

// ---- Declarations

// Of the name that a declaration, typedef or function definition declares.
static unsigned of_declared(struct search *search, struct node name, int levels) {
  struct node part = node_parent(name);
  if (node_is(part, "type_parameter_declaration"))
    return C_INTEGER | C_FLOAT;
  for (; node_exists(part) && !node_exists(node_field(part, "type")); part = node_parent(part))
    levels -= node_is(part, "pointer_declarator array_declarator");
  struct node type = node_field(part, "type");
  if (node_is(type, "placeholder_type_specifier"))
    return of_expression(search, node_field(node_around(name, "init_declarator"), "value"),
                         MAX(levels, 0));
  return node_has_error(part) && !node_is(part, "function_definition")
             ? 0
             : of_type(search, type, levels);
}

static bool is_declared_by(struct node name, const char *declarations) {
  struct node top = name;
  while (node_is(node_parent(top), "pointer_declarator array_declarator reference_declarator "
                                   "function_declarator init_declarator") &&
         node_is_same(declarator_name(node_parent(top)), name))
    top = node_parent(top);
  return node_is(node_parent(top), declarations) &&
         !node_is_same(node_field(node_parent(top), "type"), top) &&
         !node_is_same(node_field(node_parent(top), "default_value"), top);
}

// All that the file and its headers declare under a name, outside functions.
static unsigned of_any_named(struct search *search, const char *name, const char *declarations,
                             int levels) {
  const struct source *unit = &search->expansion->unit;
  unsigned kinds = 0;
  struct span found = {0};
  for (int i = 0;
       i < MOST_USES &&
       (found = syntax_find(unit, (struct span){found.end, unit->text.length}, name)).end;
       i++) {
    struct node node = tree_node_at(unit, found.start);
    if (is_declared_by(node, declarations) &&
        (node_is(node, "type_identifier") || !node_exists(node_around(node, "compound_statement"))))
      kinds |= of_declared(search, node, levels);
  }
  return kinds;
}

// ---- Types

static unsigned of_type_name(struct search *search, const char *name, int levels) {
  size_t length = strlen(name);
  return text_is_listed(FLOAT_TYPES, name, length)     ? C_FLOAT
         : text_is_listed(INTEGER_WORDS, name, length) ? C_INTEGER
                                                       : of_any_named(search, name,
                                                                      "type_definition "
                                                                      "alias_declaration "
                                                                      "type_parameter_declaration",
                                                                      levels);
}

static unsigned of_type(struct search *search, struct node type, int levels) {
  SCOPED(arena) arena = {0};
  if (levels < 0 || !node_exists(type) || search->steps++ > MOST_STEPS)
    return levels < 0 ? C_POINTER : 0;
  if (node_is(type, "type_descriptor"))
    return of_type(search, node_field(type, "type"),
                   levels - node_exists(node_field(type, "declarator")));
  if (node_is(type, "qualified_identifier"))
    return of_type(search, node_field(type, "name"), levels);
  if (node_is(type, "template_type")) // a container, whose first argument is its element
    return levels ? of_type(search, node_child(node_field(type, "arguments"), 0), levels - 1) : 0;
  if (!node_is(type, "primitive_type sized_type_specifier type_identifier"))
    return 0;
  const struct c_macro *macro = c_macro_at(search->expansion, type);
  const char *text = macro ? macro->text : node_text(&arena, type);
  const char *last_word = strrchr(text, ' ') ? strrchr(text, ' ') + 1 : text;
  unsigned kinds = of_type_name(search, last_word, levels);
  return !kinds && node_is(type, "primitive_type") ? C_INTEGER : kinds;
}

// ---- Expressions

// The same variable or member in the preprocessed function: its first use from the loop on, or else
// its last one.
static struct node in_unit(const struct search *search, struct node use) {
  const struct c_expansion *expansion = search->expansion;
  struct node function =
      node_around(tree_node_at(&expansion->unit, expansion->loop_at), "function_definition");
  struct node found = {0};
  NODE_FOR_EACH(node, function)
    if (node_span(found).start < expansion->loop_at && node_equals(node, use))
      found = node;
  return found;
}

static unsigned of_variable(struct search *search, struct node use, int levels) {
  SCOPED(arena) arena = {0};
  unsigned kinds = of_declared(search, c_declaration_of(use), levels);
  kinds = kinds ? kinds : of_declared(search, c_declaration_of(in_unit(search, use)), levels);
  bool is_member = node_is(use, "field_expression");
  return kinds ? kinds
               : of_any_named(search, node_text(&arena, is_member ? node_field(use, "field") : use),
                              is_member ? "field_declaration" : "declaration field_declaration",
                              levels);
}

// Of the result of arithmetic on both.
static unsigned combine(unsigned a, unsigned b) {
  return a == C_FLOAT || b == C_FLOAT ? C_FLOAT
         : a == C_POINTER && b == a   ? C_INTEGER
         : a && b                     ? a | b
                                      : (a | b) & ~(unsigned)C_INTEGER;
}

static unsigned of_call(struct search *search, struct node call, int levels) {
  SCOPED(arena) arena = {0};
  struct node name = c_bare(node_field(call, "function")),
              arguments = node_field(call, "arguments");
  while (node_is(name, "qualified_identifier field_expression"))
    name = node_field(name, node_is(name, "field_expression") ? "field" : "name");
  if (node_is(name, "template_function")) // as in static_cast<T>(x)
    return of_type(search, node_child(node_field(name, "arguments"), 0), levels);
  const char *text = node_text(&arena, name);
  if (node_text_is(name, GENERIC_FUNCTIONS))
    return combine(of_expression(search, node_child(arguments, 0), 0),
                   of_expression(search, node_child(arguments, node_count(arguments) - 1), 0));
  if (c_is_math(text))
    return text[0] == 'l' && !text_after(text, "log") ? C_INTEGER : C_FLOAT;
  return of_type_name(search, text, levels) |
         of_any_named(search, text, "function_definition declaration field_declaration", levels);
}

static unsigned of_expression(struct search *search, struct node expression, int levels) {
  struct node node = c_bare(expression);
  int64_t value;
  if (!node_exists(node) || search->steps++ > MOST_STEPS)
    return 0;
  const struct c_macro *macro = c_macro_at(search->expansion, node);
  if (macro)
    return of_expression(search, c_macro_value(macro), levels);
  if (node_is(node, "number_literal")) {
    SCOPED(arena) arena = {0};
    return c_integer(node, &value) || !strpbrk(node_text(&arena, node), ".eEpP") ? C_INTEGER
                                                                                 : C_FLOAT;
  }
  if (node_is(node, "char_literal sizeof_expression") ||
      c_has_operator(node, "< <= > >= == != && || !"))
    return C_INTEGER;
  if (node_is(node, "subscript_expression pointer_expression"))
    return of_expression(search, node_field(node, "argument"),
                         levels + (c_has_operator(node, "&") ? -1 : 1));
  if (node_is(node, "binary_expression"))
    return combine(of_expression(search, node_field(node, "left"), levels),
                   of_expression(search, node_field(node, "right"), 0));
  if (node_is(node, "conditional_expression"))
    return combine(of_expression(search, node_field(node, "consequence"), levels),
                   of_expression(search, c_alternative(node), levels));
  if (node_is(node, "unary_expression update_expression assignment_expression"))
    return of_expression(search, node_child(node, 0), levels);
  if (node_is(node, "qualified_identifier"))
    return of_expression(search, node_field(node, "name"), levels);
  return node_is(node, "cast_expression")   ? of_type(search, node_field(node, "type"), levels)
         : node_is(node, "call_expression") ? of_call(search, node, levels)
         : node_is(node, "identifier field_expression") ? of_variable(search, node, levels)
                                                        : 0;
}

unsigned c_number_of(struct draft *draft, struct node expression) {
  return of_expression(&(struct search){.expansion = c_expansion_of(draft->verdict)}, expression,
                       0);
}
