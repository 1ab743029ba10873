// Keeps a floating-point sum, product, minimum or maximum in several lanes, which are combined
// after the loop. Unlike a flag, this changes no other arithmetic, and no rule for NaN or infinity.
#include "advise/c/dependence.h"
#include "advise/c/rewrites.h"
#include "advise/remedy.h"
#include "base/text.h"

#include <fnmatch.h>

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)

enum { LANES = 16 };

// A statement that folds a value into a variable.
struct fold {
  enum { NO_FOLD, SUM, PRODUCT, EXTREME } kind;
  struct node statement, value;
};

// Of two operands, the one that is not `variable`, if the other is.
static struct node other_than(struct node variable, struct node a, struct node b) {
  return node_equals(c_bare(a), variable)   ? c_bare(b)
         : node_equals(c_bare(b), variable) ? c_bare(a)
                                            : (struct node){0};
}

static struct node compared_with(struct node variable, struct node test) {
  return c_has_operator(test, "< <= > >=")
             ? other_than(variable, node_field(test, "left"), node_field(test, "right"))
             : (struct node){0};
}

static unsigned count_uses(struct node root, struct node variable) {
  unsigned count = 0;
  NODE_FOR_EACH(node, root)
    count += node_equals(node, variable);
  return count;
}

static struct fold read_fold(const struct c_loop *loop, struct node variable) {
  struct node change = node_parent(variable), statement = node_parent(change),
              right = c_bare(node_field(change, "right"));
  struct node branch = node_around(statement, "if_statement"),
              arguments = node_field(right, "arguments");
  const char *callee = c_quote(loop, node_field(right, "function"), NULL);
  if (!node_is(statement, "expression_statement") || !node_is(change, "assignment_expression"))
    return (struct fold){0};
  if (!c_has_operator(change, "="))
    return (struct fold){c_has_operator(change, "+= -=") ? SUM
                         : c_has_operator(change, "*=")  ? PRODUCT
                                                         : NO_FOLD,
                         statement, right};
  struct node first = right; // of `s = s + x - y`
  while (c_has_operator(first, "+ -") && node_is(first, "binary_expression"))
    first = node_field(first, "left");
  if (node_equals(first, variable) && count_uses(right, variable) == 1)
    return (struct fold){SUM, statement, node_field(right, "right")};
  if (c_has_operator(right, "+ *"))
    return (struct fold){
        c_has_operator(right, "+") ? SUM : PRODUCT, statement,
        other_than(variable, node_field(right, "left"), node_field(right, "right"))};
  if (node_count(arguments) == 2 &&
      fnmatch("?(std::|*_)?(f|ff)@(min|max)?(f|l|2)", callee, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
    return (struct fold){EXTREME, statement,
                         other_than(variable, node_child(arguments, 0), node_child(arguments, 1))};
  struct node chosen = other_than(variable, node_field(right, "consequence"), c_alternative(right));
  if (node_equals(compared_with(variable, c_condition(right)), chosen))
    return (struct fold){EXTREME, statement, chosen};
  if (node_is_same(c_only_expression(node_field(branch, "consequence")), change) &&
      !node_exists(c_alternative(branch)) &&
      node_equals(compared_with(variable, c_condition(branch)), right))
    return (struct fold){EXTREME, branch, right};
  return (struct fold){0};
}

// The fold of a variable that the loop uses for nothing else.
static struct fold find_fold(const struct c_loop *loop, const struct access *write) {
  struct fold fold = read_fold(loop, write->node), none = {0};
  C_FOR_EACH_ACCESS(use, loop) {
    int64_t distances[2];
    if (node_holds(write->node, use->node) && use != write && !c_is_invariant(loop, use->node))
      return none;
    if (!c_may_meet((struct nest){{loop}}, write, use, distances))
      continue;
    bool is_folded = false;
    C_FOR_EACH_ACCESS(other, loop) {
      struct fold own = other->writes && node_equals(other->node, write->node)
                            ? read_fold(loop, other->node)
                            : none;
      is_folded |= own.kind == fold.kind && node_exists(own.value) &&
                   node_holds(own.statement, use->node) && !node_holds(own.value, use->node) &&
                   (fold.kind != EXTREME || other == write);
    }
    if (!is_folded || !node_equals(use->node, write->node))
      return none;
  }
  return fold;
}

static const char *write_combination(const struct c_loop *loop, struct fold fold,
                                     const char *variable, const char *lane) {
  if (fold.kind != EXTREME)
    return SAY("%s %s= %s;", variable, fold.kind == SUM ? "+" : "*", lane);
  SCOPED_LIST(splice_list) substitutes = {0};
  NODE_FOR_EACH(node, fold.statement)
    if (node_equals(node, fold.value))
      c_substitute(&substitutes, node, lane);
  return c_quote(loop, fold.statement, &substitutes);
}

bool c_use_lanes(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  if (!c_loop_is_plain(loop) || loop->step < 1)
    return false;
  SCOPED_LIST(splice_list) substitutes = {0};
  SCOPED(map) seen = {0};
  const char *lane = draft_new_name(draft, "lane"), *arrays = "", *starts = "", *ends = "",
             *kind = draft->verdict->kind;
  bool is_in_memory = false;
  C_FOR_EACH_ACCESS(write, loop) {
    const char *type = c_type(draft, write->node), *variable = c_quote(loop, write->node, NULL);
    unsigned number = write->writes ? c_number_of(draft, write->node) : C_INTEGER;
    bool is_float =
        number == C_FLOAT || ((!number || number & C_FLOAT) && kind && text_after(kind, "float"));
    struct fold fold = is_float && map_add(&seen, map_hash_string(variable, 0))
                           ? find_fold(loop, write)
                           : (struct fold){0};
    if (!fold.kind || c_is_private(loop, write, false))
      continue;
    const char *array = draft_new_name(draft, "lanes");
    const char *element = SAY("%s[%s]", array, lane);
    arrays = c_lines(loop, arrays, SAY("%s %s[%d];", type, array, LANES));
    starts = c_lines(loop, starts,
                     SAY("%s = %s;", element,
                         fold.kind == SUM       ? "0"
                         : fold.kind == PRODUCT ? "1"
                                                : variable));
    ends = c_lines(loop, ends, write_combination(loop, fold, variable, element));
    C_FOR_EACH_ACCESS(use, loop)
      if (node_equals(use->node, write->node))
        c_substitute(&substitutes, use->node, element);
    draft->subject = variable;
    draft->changes_floats |= fold.kind != EXTREME;
    is_in_memory |= !c_is_local(write->node);
  }
  draft->promise = draft->changes_floats ? ANY_ORDER : "of 0.0 and -0.0, either may be the result";
  if (!substitutes.count || (is_in_memory && !c_promise_apart(loop)))
    return false;
  const char *counter = c_counter(loop), *limit = c_limit(loop),
             *each = SAY("for (int %s = 0; %s < %d; %s++", lane, lane, LANES, lane);
  const char *has_block =
      SAY("%s < %s && %s - %s >= %d", counter, limit, limit, counter, LANES * (int)loop->step);
  const char *blocks = c_block(
      loop, SAY(THE_LOOP "while (%s)", has_block),
      c_block(loop, SAY("%s, %s)", each, c_quote(loop, node_field(loop->whole, "update"), NULL)),
              c_quote_body(loop, loop->body, &substitutes)));
  const char *lines = SAY("%s\n%s\n%s\n%s", arrays, c_block(loop, SAY("%s)", each), starts), blocks,
                          c_block(loop, SAY("%s)", each), ends));
  return c_replace_loop(
      loop,
      SAY("%s\n%s\n%s", c_start_statement(loop), c_block(loop, SAY("if (%s)", has_block), lines),
          c_block(loop, c_head_going_on(loop, NULL), c_quote_body(loop, loop->body, NULL))));
}
