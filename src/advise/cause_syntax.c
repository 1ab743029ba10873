// Finds in the syntax of a loop of C or C++ what LLVM's reason is about. LLVM says that some value
// is carried between iterations, that there is an exit, or that vectors would not pay, and gives
// only the place of the loop.
#include "advise/cause.h"
#include "advise/loop_variables.h"
#include "base/text.h"

// "`a[i]` on line 4". Also adds the node to the blamed places.
static const char *mention(struct verdict *verdict, struct node node, const char *role) {
  enum { WIDTH = 60 };
  SCOPED(buffer) text = {0};
  text_append_utf8(&text, node_text(&verdict->arena, node));
  text.length -= text_ends_with(buffer_string(&text), ";");
  text_shorten(&text, 0, WIDTH);
  return SAY("`%s`%s", buffer_string(&text), cause_point_at(verdict, cause_spot_of(node), role));
}

// ---- Carried values

// Whether the declaration of a variable shows that it is an integer.
static bool is_integer(struct verdict *verdict, struct node name) {
  struct node type = node_field(c_declaration_around(c_declaration_of(name)), "type");
  const char *text = node_text(&verdict->arena, type);
  return !strstr(text, "double") &&
         (strcasestr(text, "int") || node_is(type, "sized_type_specifier") ||
          node_text_is(type, "char bool size_t ssize_t ptrdiff_t"));
}

// LLVM vectorizes these forms on integers. So if nothing worse is carried, the value is a float.
static const char *in_float_reduction(struct verdict *verdict, const struct note *reason,
                                      const struct loop_variable *variable) {
  bool is_sum = variable->role == VARIABLE_CONDITIONAL_SUM;
  if (verdict_has_flag(verdict, is_sum ? "-mreassociate" : "-menable-no-nans") &&
      verdict_has_flag(verdict, "-fno-signed-zeros"))
    return NULL;
  const char *pragma = is_sum ? cause_in_float_pragma(verdict, reason) : NULL;
  if (pragma)
    return pragma;
  verdict->kind = is_sum ? "float-order" : "float-max";
  const char *name = mention(verdict, c_target(variable->update), "must be done in order");
  return is_sum ? SAY("%s is a conditional sum of floating-point values, and vectors would change "
                      "the order of the additions and so the rounding",
                      name)
                : SAY("%s is a %s of floating-point values, and in another order a NaN or a -0.0 "
                      "could give another result",
                      name, variable->role == VARIABLE_MAXIMUM ? "maximum" : "minimum");
}

static bool is_extreme(const struct loop_variable *variable) {
  return variable->role == VARIABLE_MINIMUM || variable->role == VARIABLE_MAXIMUM;
}

const char *cause_in_carried(struct verdict *verdict, const struct note *reason) {
  SCOPED(loop_variables) variables = loop_variables_of(verdict);
  const struct loop_variable *worst = NULL, *extreme = NULL;
  SCOPED_LIST(string_list) delayed = {0};
  VECTOR_FOR_EACH(variable, &variables.all) {
    extreme = is_extreme(variable) ? variable : extreme;
    bool is_reduction =
        variable->role >= VARIABLE_CONDITIONAL_SUM && variable->role <= VARIABLE_MAXIMUM;
    if (variable->role == VARIABLE_DELAYED)
      VECTOR_PUSH(&delayed, node_text(&verdict->arena, variable->name));
    if (variable->role > (worst ? worst->role : VARIABLE_SUM) &&
        !(is_reduction && is_integer(verdict, variable->name)))
      worst = variable;
  }
  if (!worst || strcmp(reason->name, "NonReductionValueUsedOutsideLoop") != 0)
    return NULL;
  if (worst->role <= VARIABLE_MAXIMUM)
    return in_float_reduction(verdict, reason, worst);
  const char *name = mention(verdict, c_target(worst->update), "carried to the next iteration");
  switch (worst->role) {
  case VARIABLE_LAST_MATCH:
    verdict->guess = extreme ? "find the value in one loop, and its index in a second"
                             : "search from the other end, and stop at the first match";
    return extreme ? SAY("%s keeps the position of the %s `%s`, and LLVM does not vectorize the "
                         "two together",
                         name, extreme->role == VARIABLE_MAXIMUM ? "maximum" : "minimum",
                         node_text(&verdict->arena, extreme->name))
                   : SAY("%s keeps the value of the last iteration that sets it", name);
  case VARIABLE_DELAYED:
    return SAY("each iteration needs the value%s that the one before left in %s",
               text_plural((int64_t)delayed.count), verdict_join(verdict, &delayed));
  case VARIABLE_RUNNING_SUM:
    verdict->guess = "compute the running sum in a loop of its own";
    return SAY("%s is a running sum: each iteration uses it, and so needs the value that the one "
               "before computed",
               name);
  case VARIABLE_UNEVEN_COUNTER:
    verdict->guess = "compute the results in one loop, and pack them in a second";
    return SAY("%s advances only in some iterations, so each iteration needs the value that the "
               "one before computed",
               name);
  default:
    return SAY("each iteration needs the value of %s that the one before computed, and that is not "
               "a plain sum, product, minimum or maximum",
               name);
  }
}

// ---- Exits

static bool leaves_loop(struct node loop, struct node node) {
  if (node_is(node, "break_statement"))
    return node_is_same(node_around(node, LOOP_TYPES " switch_statement"), loop);
  if (node_is(node, "call_expression"))
    return node_text_is(node_field(node, "function"), "assert abort exit") ||
           node_text_is(node_field(node_field(node, "function"), "field"), "at");
  if (!node_is(node, "goto_statement"))
    return node_is(node, "return_statement throw_statement") &&
           !node_holds(loop, node_around(node, "lambda_expression"));
  NODE_FOR_EACH(other, loop)
    if (node_is(other, "labeled_statement") &&
        node_equals(node_field(other, "label"), node_field(node, "label")))
      return false;
  return true;
}

// The part of the loop's condition that loads from an address which changes, if any does.
static struct node load_in_condition(const struct loop_variables *variables) {
  NODE_FOR_EACH(node, node_field(variables->loop, "condition"))
    if (node_is(node, "subscript_expression pointer_expression field_expression call_expression") &&
        loop_variable_in(variables, node) && !node_text_is(node_field(node, "operator"), "&"))
      return node;
  return (struct node){0};
}

const char *cause_in_exits(struct verdict *verdict, const char *meaning) {
  SCOPED(loop_variables) variables = loop_variables_of(verdict);
  struct node loop = variables.loop, condition = node_field(loop, "condition");
  bool has_counter = !cause_has_reason(verdict, "NoInductionVariable");
  VECTOR_FOR_EACH(variable, &variables.all)
    if (variable->role > VARIABLE_COUNTER &&
        (node_exists(node_find_name(condition, node_text(&verdict->arena, variable->name))) ||
         (!has_counter && variable->role == VARIABLE_RECURRENCE))) {
      verdict->kind = "trip-count";
      return SAY("the number of iterations is not known when it starts: %s is not a fixed step",
                 mention(verdict, variable->update, "decides when the loop ends"));
    }
  NODE_FOR_EACH(node, node_field(loop, "body"))
    if (leaves_loop(loop, node) &&
        (loop_is_conditional(loop, node) || node_is(node, "call_expression"))) {
      verdict->kind = "early-exit";
      return SAY("%s: %s leaves it",
                 verdict->obstacle == OBSTACLE_EXIT ? meaning : "it can be left early",
                 mention(verdict, node, "leaves the loop"));
    }
  struct node load = load_in_condition(&variables);
  if (node_exists(load))
    return SAY("%s: its condition reads %s", meaning,
               mention(verdict, load, "decides when the loop ends"));
  if (verdict_has_flag(verdict, "-fsanitize=*@(overflow|bounds|null|shift|alignment)* -ftrapv"))
    return cause_blame_flag(verdict, NULL,
                            "the checks that the build adds with `-fsanitize` or `-ftrapv` may "
                            "leave the loop in any iteration");
  return NULL;
}

// ---- Costs

// Whether the index is loaded from memory in each iteration, directly or through a local variable.
static bool is_loaded(const struct loop_variables *variables, struct node index, int depth) {
  NODE_FOR_EACH(node, index) {
    const struct loop_variable *variable = loop_variable_in(variables, node);
    if (variable && node_is(node, "subscript_expression pointer_expression"))
      return true;
    if (variable && depth && node_is(node, "identifier") && variable->role == VARIABLE_PRIVATE &&
        is_loaded(variables,
                  node_field(variable->update,
                             node_is(variable->update, "init_declarator") ? "value" : "right"),
                  depth - 1))
      return true;
  }
  return false;
}

static bool has_stride(const struct loop_variables *variables, struct node subscript) {
  struct node outer = node_field(subscript, "argument");
  if (node_is(outer, "subscript_expression") && loop_variable_in(variables, outer))
    return true;
  NODE_FOR_EACH(node, c_index(subscript)) {
    const struct loop_variable *variable = loop_variable_in(variables, node);
    struct node step = variable ? node_field(variable->update, "right") : (struct node){0};
    if (variable && variable->role == VARIABLE_COUNTER &&
        (node_text_is(node_field(node, "operator"), "* <<") ||
         (node_exists(step) && !node_text_is(step, "1"))))
      return true;
  }
  return false;
}

const char *cause_in_cost(struct verdict *verdict, const char *meaning) {
  SCOPED(loop_variables) variables = loop_variables_of(verdict);
  struct node body = node_field(variables.loop, "body");
  NODE_FOR_EACH(node, body)
    if (node_is(node, "subscript_expression") && is_loaded(&variables, c_index(node), 2))
      return SAY(
          "%s: the index of %s is loaded from memory, so each lane needs an access of its own",
          meaning, mention(verdict, node, "a gather or a scatter"));
  NODE_FOR_EACH(node, body)
    if (node_is(node, "subscript_expression") && has_stride(&variables, node)) {
      verdict->guess =
          "order the loops or the data so that the innermost loop visits adjacent elements";
      return SAY("%s: %s is not next to the element of the iteration before", meaning,
                 mention(verdict, node, "moves by more than one element"));
    }
  NODE_FOR_EACH(node, body) {
    struct node target = c_target(node);
    if (node_is(target, "subscript_expression pointer_expression") &&
        loop_is_conditional(variables.loop, node) && loop_variable_in(&variables, target))
      return SAY("%s: %s is stored only under a condition", meaning,
                 mention(verdict, target, "a conditional store"));
  }
  return NULL;
}
