// Rewrites that take a test out of a loop, by giving each of its results a loop of its own.
#include "advise/c/dependence.h"
#include "advise/c/rewrites.h"
#include "base/text.h"

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)

enum { MOST_PEELED = 4 };

// Substitutes what is left of the construct around `test`, given its result. Inner constructs must
// be decided first.
static void decide(const struct c_loop *loop, struct node test, bool result,
                   splice_list *substitutes) {
  struct node branch = node_around(node_parent(test), "if_statement conditional_expression");
  // The other side of a `?:` may decide its type, which matters unless the result is just stored.
  struct node user = node_parent(branch);
  if (!node_is_same(c_condition(branch), test) ||
      (node_is(branch, "conditional_expression") && !node_is(user, "init_declarator") &&
       !c_has_operator(user, "="))) {
    c_substitute(substitutes, test, result ? "1" : "0");
    return;
  }
  struct node arm = result ? node_field(branch, "consequence") : c_alternative(branch);
  bool is_in_block =
      node_is(node_parent(branch), "compound_statement") || node_is_same(branch, loop->body);
  c_substitute(substitutes, branch,
               !node_exists(arm)                           ? (is_in_block ? "" : "{}")
               : node_is(branch, "conditional_expression") ? c_quote(loop, arm, substitutes)
               : is_in_block && !node_exists(node_find(arm, "declaration"))
                   ? c_quote_body(loop, arm, substitutes)
                   : c_quote(loop, arm, substitutes));
}

// For a comparison of the counter with something fixed, `counter SIGN threshold`.
struct comparison {
  struct sum threshold;
  bool holds_below, holds_at, holds_above;
};

static bool read_comparison(const struct c_loop *loop, struct node test, struct comparison *read) {
  if (!node_is(test, "binary_expression") || !c_has_operator(test, "< <= > >= == !="))
    return false;
  struct nest nest = {{loop}};
  struct sum difference =
      sum_add(sum_of(nest, node_field(test, "left")), -1, sum_of(nest, node_field(test, "right")));
  int64_t slope;
  if (!sum_is_number(sum_slope(difference, loop), &slope) || llabs(slope) != 1)
    return false;
  bool if_less = c_has_operator(test, "< <= !="), if_greater = c_has_operator(test, "> >= !=");
  *read = (struct comparison){sum_add(sum_of(nest, loop->counter), -slope, difference),
                              slope > 0 ? if_less : if_greater, c_has_operator(test, "<= >= =="),
                              slope > 0 ? if_greater : if_less};
  return true;
}

// ---- Unswitching

static bool reads_memory(const struct c_loop *loop, struct node expression) {
  C_FOR_EACH_ACCESS(access, loop)
    if (node_holds(expression, access->node) && !c_is_variable(access))
      return true;
  return node_exists(node_find(expression, "call_expression")) ||
         strpbrk(c_quote(loop, expression, NULL), "/%");
}

static const char *copy_for(const struct c_loop *loop, struct node test, bool result,
                            const char *head) {
  SCOPED_LIST(splice_list) substitutes = {0};
  decide(loop, test, result, &substitutes);
  return c_block(loop, SAY(THE_LOOP "%s", head), c_quote_body(loop, loop->body, &substitutes));
}

// An unsigned `i - first < count` is false, then true, and then false again.
static bool may_wrap_around(const struct c_loop *loop, struct node test) {
  bool subtracts = false, is_signed = !node_exists(node_find(test, "cast_expression"));
  NODE_FOR_EACH(node, test) {
    subtracts |= c_has_operator(node, "-") && node_exists(node_find_name(node, c_counter(loop)));
    is_signed &= !node_is(node, "number_literal") || !strpbrk(c_quote(loop, node, NULL), "uU");
  }
  C_FOR_EACH_ACCESS(access, loop) {
    if (!node_holds(test, access->node) || access->is_path)
      continue;
    const char *type = c_known_type(loop->draft, access->node);
    is_signed &= type && text_is_listed(" int long short int32_t int64_t ptrdiff_t ssize_t ", type,
                                        strlen(type));
  }
  return subtracts && !is_signed;
}

// A test that never changes, or changes once as the counter passes something, gives two loops.
bool c_unswitch(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  if (!node_exists(loop->counter) || node_exists(c_pragma_above(loop->whole)))
    return false;
  C_FOR_EACH_STATEMENT(statement, loop->body) {
    NODE_FOR_EACH(branch, statement) {
      struct node test = node_is(branch, "if_statement conditional_expression")
                             ? c_condition(branch)
                             : (struct node){0};
      // A test that not every iteration makes may only be safe where it is.
      bool is_sure = node_is_same(branch, statement) && !loop->leaves && !loop->continues;
      if (!node_exists(test) || (reads_memory(loop, test) && !is_sure))
        continue;
      const char *text = draft->subject = c_quote(loop, test, NULL), *lines;
      struct comparison read;
      if (c_is_invariant(loop, test)) {
        lines = SAY("%s else %s",
                    c_block(loop, SAY("if (%s)", text),
                            copy_for(loop, test, true, c_head_going_on(loop, NULL))),
                    c_block(loop, "", copy_for(loop, test, false, c_head_going_on(loop, NULL))));
        if (reads_memory(loop, test))
          lines =
              c_block(loop, SAY("if (%s)", c_quote(loop, c_condition(loop->whole), NULL)), lines);
      } else if (!loop->leaves && loop->step > 0 && read_comparison(loop, test, &read) &&
                 read.holds_below != read.holds_above && !may_wrap_around(loop, test)) {
        lines =
            c_lines(loop,
                    copy_for(loop, test, read.holds_below,
                             c_head_going_on(loop, read.holds_below ? text : SAY("!(%s)", text))),
                    copy_for(loop, test, read.holds_above, c_head_going_on(loop, NULL)));
      } else {
        continue;
      }
      c_promise_calls(loop);
      return (!reads_memory(loop, test) || c_promise_apart(loop)) &&
             c_replace_loop(loop, c_lines(loop, c_start_statement(loop), lines));
    }
  }
  return false;
}

// ---- Peeling

// By how many iterations a variable is behind the counter, after `last = i;` at the end of the
// body, or after `before_last = last;` above that. 0 if it is not.
static int64_t lag_of(const struct c_loop *loop, const struct access *read, unsigned depth) {
  const struct access *write = NULL;
  C_FOR_EACH_ACCESS(other, loop)
    if (other->writes && c_keys_meet(read, other)) {
      if (write || other < read || other->reads || !node_is_same(other->scope, loop->body))
        return 0;
      write = other;
    }
  struct node value =
      write ? c_bare(node_field(node_parent(write->node), "right")) : (struct node){0};
  if (!write || !c_is_variable(read) || !node_is(value, "identifier") || depth == MOST_PEELED)
    return 0;
  const char *type = c_known_type(loop->draft, read->node),
             *own = c_known_type(loop->draft, loop->counter);
  if (!type || !own || strcmp(type, own) != 0)
    return 0;
  int64_t lag = node_equals(value, loop->counter) ? 0 : lag_of(loop, write - 1, depth + 1);
  return lag || node_equals(value, loop->counter) ? lag + 1 : 0;
}

// Finds how many iterations at the start and the end differ from the others, and writes those.
static void simplify_middle(const struct c_loop *loop, int64_t *head, int64_t *tail,
                            splice_list *substitutes) {
  struct nest nest = {{loop}};
  C_FOR_EACH_ACCESS(read, loop) {
    int64_t lag = read->reads && !loop->continues ? lag_of(loop, read, 0) : 0;
    bool is_index =
        node_is(node_parent(read->node), "subscript_expression subscript_argument_list");
    if (lag)
      c_substitute(substitutes, read->node,
                   SAY(is_index ? "%s - %d" : "(%s - %d)", c_counter(loop), (int)lag));
    *head = MAX(*head, lag);
  }
  SCOPED_VECTOR(struct node) nodes = {0};
  NODE_FOR_EACH(node, loop->body)
    VECTOR_PUSH(&nodes, node);
  for (size_t i = nodes.count; i--;) {
    struct comparison read;
    int64_t gap;
    if (!read_comparison(loop, nodes.items[i], &read))
      continue;
    if (sum_is_number(sum_add(read.threshold, -1, sum_of(nest, loop->start)), &gap) && gap >= 0 &&
        gap < MOST_PEELED) {
      *head = MAX(*head, gap + (read.holds_at != read.holds_above));
      decide(loop, nodes.items[i], read.holds_above, substitutes);
    } else if (sum_is_number(sum_add(sum_of(nest, loop->bound), -1, read.threshold), &gap) &&
               gap >= 0 && gap < MOST_PEELED) {
      *tail = MAX(*tail, gap + loop->includes_bound - (read.holds_at == read.holds_below));
      decide(loop, nodes.items[i], read.holds_below, substitutes);
    }
  }
}

// The first and last iterations, which test for an edge or start with a wrapped index, get loops
// of their own.
bool c_peel(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  if (!node_exists(loop->counter) || loop->step != 1 || loop->leaves ||
      node_exists(c_pragma_above(loop->whole)))
    return false;
  SCOPED_LIST(splice_list) substitutes = {0};
  int64_t head = 0, tail = 0;
  simplify_middle(loop, &head, &tail, &substitutes);
  if (!head && !tail)
    return false;
  const char *lines = c_start_statement(loop), *body = c_quote_body(loop, loop->body, NULL);
  const char *counter = c_counter(loop);
  if (head)
    lines = c_lines(loop, lines,
                    c_block(loop,
                            c_head_going_on(loop, SAY("%s < %s + %d", counter,
                                                      c_operand(loop, loop->start), (int)head)),
                            body));
  const char *middle =
      tail ? SAY("for (; %s + %d < %s; %s++)", counter, (int)tail, c_limit(loop), counter)
           : c_head_going_on(loop, NULL);
  lines = c_lines(
      loop, lines,
      c_block(loop, SAY(THE_LOOP "%s", middle), c_quote_body(loop, loop->body, &substitutes)));
  c_promise_calls(loop);
  return c_replace_loop(
      loop, c_lines(loop, lines, tail ? c_block(loop, c_head_going_on(loop, NULL), body) : ""));
}
