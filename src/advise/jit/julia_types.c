// Where Julia cannot infer a value's type, it looks up each method at run time and boxes the
// results. The usual sources of such values are a global variable, a field of an abstract type, and
// a variable that a closure captures and that is assigned more than once.
#include "advise/jit/julia_rewrites.h"

static struct node scope_of(struct node loop) {
  struct node function = jit_function_around(loop);
  return node_exists(function) ? function : loop;
}

static const char *quote(struct draft *draft, struct node node) {
  return draft_quote(draft, node_span(node), NULL);
}

static const char *add_name(struct draft *draft, const char *names, struct node name) {
  return names ? DRAFT_TEXT(draft, "%s`, `%s", names, quote(draft, name)) : quote(draft, name);
}

// Whether no earlier node of the scope has the same text, so that each name is handled once.
static bool is_first_use(struct node scope, struct node name) {
  NODE_FOR_EACH(each, scope)
    if (node_equals(each, name) && jit_is_variable(each) == jit_is_variable(name))
      return node_is_same(each, name);
  return false;
}

// ---- Globals

static bool is_declared_global(struct node scope, struct node name) {
  NODE_FOR_EACH(each, scope)
    if (node_is(each, "global_statement") && node_equals(node_find(each, "identifier"), name))
      return true;
  return false;
}

static bool is_parameter(struct node function, struct node name) {
  return jit_mentions(node_child(function, 0), name);
}

static bool is_local(struct node function, struct node name) {
  NODE_FOR_EACH(each, function)
    if (node_equals(each, name) && jit_is_assigned(each))
      return !is_declared_global(function, name);
  return is_parameter(function, name);
}

// The statement `name = value` at the top of the module, if that is what the variable refers to.
static struct node global_definition(struct node variable) {
  struct node function = jit_function_around(variable);
  if (!jit_is_variable(variable) || node_exists(jit_counter_named(variable).loop) ||
      (node_exists(function) && is_local(function, variable)))
    return (struct node){0};
  NODE_FOR_EACH_CHILD(statement, node_around(variable, "module_definition source_file")) {
    struct node target =
        node_is(statement, "assignment") ? node_child(statement, 0) : (struct node){0};
    if (node_is(target, "identifier open_tuple") && jit_mentions(target, variable))
      return statement;
  }
  return (struct node){0};
}

struct node julia_untyped_global(struct node loop) {
  NODE_FOR_EACH(each, loop)
    if (node_exists(global_definition(each)))
      return each;
  // A value may also have been copied to a local before the loop.
  NODE_FOR_EACH(each, scope_of(loop))
    if (node_exists(global_definition(each)))
      return each;
  return (struct node){0};
}

// The next assignment to a global after `previous`, other than its definition; or none.
static struct node next_reassignment(struct node definition, struct node name,
                                     struct node previous) {
  struct node module = node_parent(definition), each = node_exists(previous) ? previous : module;
  while (node_exists(each = node_walk(module, each))) {
    if (!node_equals(each, name) || !jit_is_assigned(each) || node_holds(definition, each) ||
        node_exists(jit_counter_named(each).loop))
      continue;
    struct node function = jit_function_around(each);
    if (!node_exists(function) || is_declared_global(function, name))
      return each;
  }
  return each;
}

bool julia_make_globals_const(struct draft *draft) {
  struct node scope = scope_of(draft->loop);
  SCOPED(map) marked = {0};
  NODE_FOR_EACH(each, scope) {
    struct node definition = global_definition(each);
    bool is_fixed =
        node_exists(definition) && !node_is(jit_assignment(definition).right, "assignment");
    NODE_FOR_EACH(name, node_child(definition, 0))
      is_fixed &= !jit_is_variable(name) ||
                  !node_exists(next_reassignment(definition, name, (struct node){0}));
    if (is_fixed && is_first_use(scope, each))
      draft->subject = add_name(draft, marked.count ? draft->subject : NULL, each);
    if (is_fixed && map_add(&marked, node_span(definition).start + 1))
      draft_insert(draft, node_span(definition).start, "const ");
  }
  return marked.count > 0;
}

static const char *type_of_literal(struct node value) {
  if (node_is(value, "unary_expression"))
    value = node_child(value, 1);
  long number;
  const char *text = node_exists(value) ? value.source->text.bytes + node_span(value).start : "";
  return jit_number(value, &number)                                         ? "Int"
         : !node_is(value, "float_literal")                                 ? NULL
         : memchr(text, 'f', node_span(value).end - node_span(value).start) ? "Float32"
                                                                            : "Float64";
}

// An Int may become a Float64 by any arithmetic, so it must be seen to get only whole numbers.
static bool keeps_type(struct node target, const char *type) {
  struct jit_pair assignment = jit_assignment(node_parent(target));
  const char *given = type_of_literal(assignment.right);
  if (given)
    return strcmp(given, type) == 0 && !(type[0] == 'I' && node_text_is(assignment.sign, "/= ^="));
  return type[0] == 'F' && node_exists(jit_update_of(node_parent(target), target));
}

bool julia_declare_global_types(struct draft *draft) {
  struct node scope = scope_of(draft->loop);
  const char *names = NULL;
  NODE_FOR_EACH(each, scope) {
    struct node definition = global_definition(each), other = {0};
    struct jit_pair assignment = jit_assignment(definition);
    const char *type =
        node_is(assignment.left, "identifier") ? type_of_literal(assignment.right) : NULL;
    bool is_reassigned = false;
    while (type && node_exists(other = next_reassignment(definition, each, other))) {
      is_reassigned = true;
      type = keeps_type(other, type) ? type : NULL;
    }
    if (type && is_reassigned && is_first_use(scope, each)) {
      draft_insert(draft, node_span(assignment.left).end, DRAFT_TEXT(draft, "::%s", type));
      draft->subject = names = add_name(draft, names, each);
    }
  }
  return names != NULL;
}

// ---- Fields

static bool is_abstract(struct node type) {
  struct node name = node_is(type, "parametrized_type_expression") ? node_child(type, 0) : type;
  const char *text = node_exists(name) ? name.source->text.bytes + node_span(name).start : "";
  if (strncmp(text, "Abstract", strlen("Abstract")) == 0)
    return true;
  if (node_is_same(name, type))
    return node_text_is(type,
                        "Any Real Number Integer Signed Unsigned Function Complex Vector Matrix "
                        "Array Dict Set Tuple NamedTuple");
  return node_text_is(name, "Array") && node_count(node_child(type, 1)) == 1;
}

// The declaration `name` or `name::AbstractType` in a struct of the file, for the name in `x.name`.
static struct node abstract_declaration(struct node name) {
  if (!node_is(node_parent(name), "field_expression") || jit_is_variable(name))
    return (struct node){0};
  NODE_FOR_EACH_CHILD(definition, node_around(name, "module_definition source_file"))
    NODE_FOR_EACH_CHILD(field,
                        node_is(definition, "struct_definition") ? definition : (struct node){0})
      if (node_equals(field, name) ||
          (node_is(field, "typed_expression") && node_equals(node_child(field, 0), name) &&
           is_abstract(node_child(field, 1))))
        return field;
  return (struct node){0};
}

struct node julia_abstract_field(struct node loop) {
  NODE_FOR_EACH(each, scope_of(loop))
    if (node_exists(abstract_declaration(each)))
      return node_parent(each);
  return (struct node){0};
}

// A parameter can be added only to a struct that has none and makes itself with the default
// constructor. A field that is assigned later might get another type.
static bool may_get_parameter(struct node field) {
  struct node definition = node_parent(field), name = node_find(field, "identifier");
  if (node_exists(node_find(node_child(definition, 0), "curly_expression")) ||
      node_exists(node_find_name(definition, "new")))
    return false;
  struct node module = node_parent(definition);
  NODE_FOR_EACH(each, module)
    if (node_is(each, "field_expression") && node_equals(node_child(each, 1), name) &&
        node_is_same(jit_assignment(node_parent(each)).left, each) &&
        !node_text_is(jit_assignment(node_parent(each)).sign, ".= .+= .-= .*= ./="))
      return false;
  return true;
}

static bool uses_field(struct node scope, struct node field) {
  NODE_FOR_EACH(each, scope)
    if (node_is_same(abstract_declaration(each), field))
      return true;
  return false;
}

bool julia_make_fields_concrete(struct draft *draft) {
  struct node scope = scope_of(draft->loop);
  const char *names = NULL;
  NODE_FOR_EACH_CHILD(definition, node_around(scope, "module_definition source_file")) {
    const char *parameters = NULL;
    unsigned count = 0;
    NODE_FOR_EACH_CHILD(field,
                        node_is(definition, "struct_definition") ? definition : (struct node){0}) {
      if (!uses_field(scope, field) || !may_get_parameter(field))
        continue;
      struct node name = node_find(field, "identifier"), type = node_child(field, 1);
      const char *parameter =
          draft_new_name(draft, DRAFT_TEXT(draft, "%c", "TUVWXYZ"[count++ % 7]));
      draft_replace(draft, node_span(field),
                    DRAFT_TEXT(draft, "%s::%s", quote(draft, name), parameter));
      if (node_exists(type) && !node_text_is(type, "Any"))
        parameter = DRAFT_TEXT(draft, "%s<:%s", parameter, quote(draft, type));
      parameters = parameters ? DRAFT_TEXT(draft, "%s,%s", parameters, parameter) : parameter;
      draft->subject = names = add_name(draft, names, name);
    }
    if (parameters)
      draft_insert(draft, node_span(node_find(definition, "identifier")).end,
                   DRAFT_TEXT(draft, "{%s}", parameters));
  }
  return names != NULL;
}

// ---- Captured variables

// The expression that makes the closure that the loop is in, or none.
static struct node closure_around(struct node loop) {
  for (struct node node = loop; node_exists(node); node = node_parent(node)) {
    if (node_is(node, "do_clause"))
      return node_parent(node);
    if (node_is(node, "arrow_function_expression") || jit_is_macro(node, "@threads @spawn @async"))
      return jit_with_macros(node);
  }
  return (struct node){0};
}

struct capture {
  bool is_boxed;
  bool is_settled; // it gets its last value before the closure is made
};

static struct capture capture_of(struct node closure, struct node variable) {
  struct node function = jit_function_around(closure);
  unsigned outside = is_parameter(function, variable), later = 0;
  NODE_FOR_EACH(each, function) {
    if (!node_equals(each, variable) || !jit_is_assigned(each))
      continue;
    // A `let` or a `for` makes a new variable.
    if (node_is(node_parent(each), "let_binding for_binding") &&
        node_holds(node_parent(node_parent(each)), variable))
      return (struct capture){0};
    if (node_exists(jit_counter_named(each).loop))
      continue;
    outside += !node_holds(closure, each);
    later += node_span(each).start > node_span(closure).start;
  }
  return (struct capture){outside > 1 || (outside && later), !later};
}

struct node julia_boxed_capture(struct node loop) {
  struct node closure = closure_around(loop);
  NODE_FOR_EACH(each, closure)
    if (jit_is_variable(each) && capture_of(closure, each).is_boxed)
      return each;
  return (struct node){0};
}

bool julia_rebind_captures(struct draft *draft) {
  struct node closure = closure_around(draft->loop);
  const char *bindings = NULL, *names = NULL;
  NODE_FOR_EACH(each, closure) {
    struct capture capture =
        jit_is_variable(each) ? capture_of(closure, each) : (struct capture){0};
    if (!capture.is_boxed || !capture.is_settled || !is_first_use(closure, each))
      continue;
    const char *name = quote(draft, each);
    bindings = DRAFT_TEXT(draft, "%s%s%s = %s", bindings ? bindings : "", bindings ? ", " : "",
                          name, name);
    draft->subject = names = add_name(draft, names, each);
  }
  if (!bindings)
    return false;
  size_t start = node_span(draft->loop).start;
  struct splice mark = {draft->source,
                        {start, start + 1},
                        DRAFT_TEXT(draft, THE_LOOP "%c", draft->source->text.bytes[start])};
  draft_replace(draft, node_span(closure),
                DRAFT_TEXT(draft, "let %s\n%s\nend", bindings,
                           draft_indent(draft, draft_quote(draft, node_span(closure),
                                                           &(splice_list){&mark, 1, 0}))));
  return true;
}
