#include "advise/loop_variables.h"

#include "model/function_syntax.h"

enum { LONGEST_LOOP_BYTES = 20000 };

bool loop_is_conditional(struct node loop, struct node node) {
  struct node branch = node_around(node, "if_statement conditional_expression case_statement");
  return node_holds(loop, branch) && (!node_holds(node_field(branch, "condition"), node) ||
                                      loop_is_conditional(loop, node_parent(branch)));
}

bool loop_repeats(struct node loop, struct node node) {
  return !node_holds(node_field(loop, "initializer"), node);
}

static bool is_use_of(struct node node, struct node name) {
  return strcmp(node_type(node), node_type(name)) == 0 && node_equals(node, name);
}

static unsigned count_uses(struct node within, struct node name) {
  unsigned count = 0;
  NODE_FOR_EACH(node, within)
    count += is_use_of(node, name);
  return count;
}

const struct loop_variable *loop_variable_in(const struct loop_variables *variables,
                                             struct node expression) {
  VECTOR_FOR_EACH(variable, &variables->all)
    if (count_uses(expression, variable->name))
      return variable;
  return NULL;
}

// ---- The role of one update

// For `x > best` where `best` is `name`: MAXIMUM if `takes_other`, the value x, when that is true.
static enum variable_role role_of_comparison(struct node condition, struct node name,
                                             bool takes_other) {
  struct node sign = node_field(condition, "operator");
  bool is_right = is_use_of(c_bare(node_field(condition, "right")), name);
  if (!node_text_is(sign, "< <= > >=") || count_uses(condition, name) != 1 ||
      !(is_right || is_use_of(c_bare(node_field(condition, "left")), name)))
    return VARIABLE_RECURRENCE;
  return (node_text_is(sign, "> >=") == is_right) == takes_other ? VARIABLE_MAXIMUM
                                                                 : VARIABLE_MINIMUM;
}

// Whether `name` is a term of the sum, or a factor of the product, that `value` is.
static bool is_term_of(struct node value, struct node name, const char *signs) {
  value = c_bare(value);
  struct node sign = node_field(value, "operator");
  return is_use_of(value, name) ||
         (node_is(value, "binary_expression") && node_text_is(sign, signs) &&
          (is_term_of(node_field(value, "left"), name, signs) ||
           (!node_text_is(sign, "-") && is_term_of(node_field(value, "right"), name, signs))));
}

static enum variable_role role_of_call(struct node call, struct node name) {
  SCOPED(arena) arena = {0};
  const char *callee = node_text(&arena, node_field(call, "function"));
  NODE_FOR_EACH_CHILD(argument, node_field(call, "arguments"))
    if (is_use_of(argument, name) && (strcasestr(callee, "max") || strcasestr(callee, "min")))
      return strcasestr(callee, "max") ? VARIABLE_MAXIMUM : VARIABLE_MINIMUM;
  return VARIABLE_RECURRENCE;
}

// The role that one update gives a variable. Adds to `own_uses` the uses that belong to that role.
static enum variable_role role_of_update(const struct loop_variables *variables, struct node update,
                                         struct node name, unsigned *own_uses) {
  struct node value = c_bare(node_field(update, "right")), sign = node_field(update, "operator");
  bool is_conditional = loop_is_conditional(variables->loop, update);
  unsigned reads = count_uses(value, name);
  *own_uses += 1 + reads;
  bool is_fixed =
      !loop_variable_in(variables, value) &&
      !node_exists(node_find(value, "subscript_expression pointer_expression call_expression"));
  if (node_text_is(sign, "++ -- += -=") && is_fixed)
    return is_conditional ? VARIABLE_UNEVEN_COUNTER : VARIABLE_COUNTER;
  if (node_text_is(sign, "=")
          ? reads == 1 && (is_term_of(value, name, "+ -") || is_term_of(value, name, "*"))
          : !reads && node_text_is(sign, "+= -= *= |= &= ^="))
    return is_conditional ? VARIABLE_CONDITIONAL_SUM : VARIABLE_SUM;
  if (!node_text_is(sign, "="))
    return VARIABLE_RECURRENCE;
  if (node_is(value, "conditional_expression") && reads) {
    struct node otherwise = c_bare(node_field(value, "alternative"));
    struct node chosen = c_bare(node_field(value, "consequence"));
    bool keeps = is_use_of(otherwise, name) || is_use_of(chosen, name);
    if (keeps && reads == 2 && !count_uses(node_field(value, "condition"), name) &&
        is_term_of(chosen, name, "+ -") && is_term_of(otherwise, name, "+ -"))
      return VARIABLE_CONDITIONAL_SUM;
    return !keeps       ? VARIABLE_RECURRENCE
           : reads == 1 ? VARIABLE_LAST_MATCH
                        : role_of_comparison(c_condition(value), name, is_use_of(otherwise, name));
  }
  if (reads)
    return node_is(value, "call_expression") ? role_of_call(value, name) : VARIABLE_RECURRENCE;
  struct node branch = node_around(update, "if_statement"), test = c_condition(branch);
  if (!is_conditional || !node_holds(variables->loop, branch) || !count_uses(test, name))
    return is_conditional ? VARIABLE_LAST_MATCH : VARIABLE_DELAYED;
  *own_uses += 1;
  return role_of_comparison(test, name, node_holds(node_field(branch, "consequence"), update));
}

// ---- The role of a variable

// Whether the body's first use of the variable declares it, or assigns to it whatever it was. An
// assignment under a condition counts if all other uses are under that condition too.
static bool is_private(struct node loop, struct node name) {
  struct node body = node_field(loop, "body"), first = body;
  while (node_exists(first) && !is_use_of(first, name))
    first = node_walk(body, first);
  struct node update = node_parent(first), declaration = node_around(first, "declaration");
  if (node_holds(body, declaration))
    NODE_FOR_EACH_CHILD(declarator, declaration)
      if (node_is_same(declarator_name(declarator), first))
        return !node_exists(node_token(declaration, "static"));
  return node_exists(first) && node_is_same(c_target(update), first) &&
         node_text_is(node_field(update, "operator"), "=") && count_uses(update, name) == 1 &&
         !count_uses(node_field(loop, "condition"), name) &&
         (!loop_is_conditional(loop, update) ||
          (count_uses(body, name) > 1 &&
           count_uses(node_parent(node_parent(update)), name) == count_uses(body, name)));
}

static void find_role(const struct loop_variables *variables, struct loop_variable *variable) {
  struct node loop = variables->loop, name = variable->name;
  if (is_private(loop, name))
    return;
  unsigned own_uses = count_uses(node_field(loop, "initializer"), name);
  NODE_FOR_EACH(node, loop) {
    if (!is_use_of(c_target(node), name) || !loop_repeats(loop, node))
      continue;
    enum variable_role role = role_of_update(variables, node, name, &own_uses);
    if (role > variable->role)
      *variable = (struct loop_variable){name, node, role};
  }
  bool is_read = count_uses(loop, name) > own_uses;
  enum variable_role role = variable->role;
  if (role == VARIABLE_UNEVEN_COUNTER && !is_read &&
      !node_is(node_parent(variable->update),
               "subscript_expression subscript_argument_list pointer_expression"))
    variable->role = VARIABLE_CONDITIONAL_SUM;
  else if (is_read && (role == VARIABLE_SUM || role == VARIABLE_CONDITIONAL_SUM))
    variable->role = VARIABLE_RUNNING_SUM;
  else if (is_read && role >= VARIABLE_MINIMUM && role <= VARIABLE_LAST_MATCH)
    variable->role = VARIABLE_RECURRENCE;
}

static bool is_listed(const struct loop_variables *variables, struct node name) {
  VECTOR_FOR_EACH(variable, &variables->all)
    if (node_equals(variable->name, name))
      return true;
  return false;
}

struct loop_variables loop_variables_of(const struct verdict *verdict) {
  struct span whole = verdict->loop.whole;
  struct loop_variables variables = {0};
  if (!(verdict->language & LANGUAGES_OF_CLANG) || !whole.end ||
      whole.end - whole.start > LONGEST_LOOP_BYTES)
    return variables;
  struct node loop = tree_loop_at(verdict->source, whole.start);
  if (node_span(loop).start != whole.start || node_has_error(loop))
    return variables;
  variables.loop = loop;
  NODE_FOR_EACH(node, loop) {
    struct node name = c_target(node);
    if (node_is(node, "init_declarator for_range_loop"))
      name = declarator_name(node_field(node, "declarator"));
    if (node_is(name, "identifier field_expression") && loop_repeats(loop, node) &&
        !node_exists(node_find(name, "subscript_expression")) && !is_listed(&variables, name))
      VECTOR_PUSH(&variables.all, (struct loop_variable){name, .update = node});
  }
  VECTOR_FOR_EACH(variable, &variables.all)
    if (!node_is(variable->update, "for_range_loop"))
      find_role(&variables, variable);
  // `node->used = 1` stores through a pointer that moves, and so to another place each time.
  VECTOR_FOR_EACH(variable, &variables.all)
    if (loop_variable_in(&variables, node_field(variable->name, "argument")))
      variable->role = VARIABLE_PRIVATE;
  return variables;
}
