// `template class` instantiates all members, also those that nothing uses. That initializes the
// class's static variables, and those of other templates that such members lead to. Their
// initializers would then run when the program starts.
#include "advise/build/shared_code.h"

#include "base/text.h"
#include "model/function_syntax.h"

#define CLASSES "class_specifier struct_specifier union_specifier"

static bool declares_function(struct node declaration) {
  return node_is(node_parent(declarator_name(node_field(declaration, "declarator"))),
                 "function_declarator");
}

// Whether a declaration is of a variable whose initializer may run code.
static bool is_variable(struct node declaration) {
  return !node_exists(node_token(declaration, "constexpr")) && !declares_function(declaration) &&
         !(node_exists(node_token(declaration, "const")) &&
           !node_exists(node_token(declaration, "inline")) &&
           node_exists(node_field(declaration, "default_value")));
}

// `NAME;` or `NAME(...);` in a class of another name.
static bool is_macro(struct node member) {
  struct node type = node_field(member, "type"), declarator = node_field(member, "declarator");
  if (node_exists(type))
    return (node_is(type, "type_identifier") && !node_exists(declarator)) ||
           node_is(declarator, "parenthesized_declarator");
  struct node name = node_field(declarator, "declarator");
  struct node class = node_field(node_around(member, CLASSES), "name");
  return node_is(name, "identifier field_identifier") &&
         !node_equals(name, node_find(class, "type_identifier"));
}

// Whether a part of a class declares a static variable, or has a macro that may do so.
static bool may_have_static(struct node part) {
  if (node_is(part, "compound_statement friend_declaration template_declaration"))
    return false;
  if (node_is(part, "ERROR") ||
      (node_is(part, "field_declaration declaration function_definition") && is_macro(part)) ||
      (node_is(part, "field_declaration") &&
       (node_has_error(part) || (node_exists(node_token(part, "static")) && is_variable(part)))))
    return true;
  if (node_is(part, CLASSES " field_declaration_list field_declaration") ||
      text_after(node_type(part), "preproc_"))
    NODE_FOR_EACH_CHILD(child, part)
      if (may_have_static(child))
        return true;
  return false;
}

// Whether a file has a variable that exists only if it is instantiated.
static bool has_template_variable(const struct source *source) {
  for (const char *at = source->text.bytes; (at = strstr(at, "template")); at++) {
    struct node outer = tree_node_at(source, (size_t)(at - source->text.bytes));
    if (!node_exists(outer) || node_is(outer, "preproc_arg ERROR"))
      return true;
    if (node_is(outer, "template_declaration"))
      NODE_FOR_EACH_CHILD(part, outer)
        if (node_is(part, "declaration")
                ? node_exists(node_field(part, "type")) && is_variable(part)
                : node_is(part, CLASSES) && may_have_static(part))
          return true;
  }
  return false;
}

// Those that `template class` instantiates.
static size_t count_member_functions(struct node part) {
  if (node_is(part, "function_declarator operator_cast"))
    return 1;
  size_t count = 0;
  if (!node_is(part, "compound_statement friend_declaration template_declaration"))
    NODE_FOR_EACH_CHILD(child, part)
      count += count_member_functions(child);
  return count;
}

bool instance_may_add_variable(struct build_survey *survey, struct node class,
                               const struct shared_copy *copy) {
  if (may_have_static(class))
    return true;
  if (copy->functions >= count_member_functions(class))
    return false;
  // Nothing tells what an unused member leads to, so any such variable in the compile counts,
  // except for the standard library's, which a program cannot observe.
  const struct translation_unit *unit = shared_code_unit(survey, copy->process);
  for (uint32_t i = 0; unit && i < unit->nodes.count; i++) {
    const struct graph_file *file = graph_file_of(&survey->graph, unit, i);
    if (file->is_foreign && strstr(file->path, "/include/") && strstr(file->path, "/c++/"))
      continue;
    const struct source *source = editable_files_get(&survey->files, file->path);
    if (source && source->text.length && has_template_variable(source))
      return true;
  }
  return !unit;
}
