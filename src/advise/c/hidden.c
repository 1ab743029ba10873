// Finds what the names in a loop hide: a macro that reads what the loop writes, or a macro or a
// function that changes something.
#include "advise/c/expansion.h"
#include "advise/c/loop.h"
#include "base/text.h"
#include "model/function_syntax.h"

#define TEXT(node) node_text(&loop->draft->verdict->arena, node)

// Whether the file or a header defines a function of that name which changes more than its own
// variables.
static bool changes_things(const struct c_loop *loop, struct node name) {
  const struct source *unit = &c_expansion_of(loop->draft->verdict)->unit;
  const char *text = TEXT(name);
  for (struct span found = {0};
       !c_is_math(text) &&
       (found = syntax_find(unit, (struct span){found.end, unit->text.length}, text)).end;) {
    struct node function = node_around(tree_node_at(unit, found.start), "function_definition");
    if (node_span(function_name(function)).end == found.end)
      NODE_FOR_EACH(node, function)
        if (node_exists(c_target(node)) && !c_is_local(c_target(node)))
          return true;
  }
  return false;
}

// The rewrites take a name for something that can be evaluated anywhere, and as often as they like.
static bool is_more_than_arithmetic(const struct c_loop *loop, struct node node) {
  return node_is(node, "subscript_expression pointer_expression") || c_has_operator(node, "->") ||
         (node_is(node, "call_expression") && !c_is_math(TEXT(node_field(node, "function")))) ||
         (c_has_operator(node, "/ %") &&
          node_exists(node_find(node_field(node, "right"), "identifier")));
}

static bool macro_hides_something(const struct c_loop *loop, const struct c_macro *macro) {
  struct node value = c_macro_value(macro);
  // Words alone are a type. Without parentheses, `1 << 8` would fall apart in `limit - i`.
  if (!node_exists(value))
    return strpbrk(macro->text, "()[]{}=+-;");
  if (node_is(value, "conditional_expression comma_expression") ||
      (node_is(value, "binary_expression") && !c_has_operator(value, "*")))
    return true;
  NODE_FOR_EACH(node, value) {
    if (node_exists(c_target(node)) || node_is(node, "compound_statement") ||
        (!strchr(macro->use, '(') && is_more_than_arithmetic(loop, node)) ||
        (node_is(node, "call_expression") && changes_things(loop, node_field(node, "function"))))
      return true;
    const char *name = node_is(node, "identifier field_identifier") ? TEXT(node) : "";
    VECTOR_FOR_EACH(access, &loop->accesses)
      if (access->writes && (c_has_word(access->key, macro->name) ||
                             (c_has_word(access->key, name) && c_macro_hides(macro, name))))
        return true;
  }
  return false;
}

bool c_loop_hides_something(const struct c_loop *loop) {
  const struct c_expansion *expansion = c_expansion_of(loop->draft->verdict);
  if (!expansion->is_known)
    return true;
  NODE_FOR_EACH(node, loop->whole) {
    struct node callee = node_field(node_parent(node), "function");
    const struct c_macro *macro =
        node_is(node, "identifier field_identifier call_expression") && !node_is_same(callee, node)
            ? c_macro_at(expansion, node)
            : NULL;
    if (macro ? macro_hides_something(loop, macro)
              : node_is(node, "call_expression") &&
                    node_is(node_field(node, "function"), "identifier qualified_identifier") &&
                    changes_things(loop, node_field(node, "function")))
      return true;
    if (node_is(node_parent(node), "argument_list") && c_number_of(loop->draft, node) & C_POINTER &&
        !node_text_is(node_field(node_parent(node_parent(node)), "function"), "strlen"))
      return true;
  }
  return false;
}
