// Rewrites for a loop in which each iteration must wait for the one before it. They shorten the
// wait.
#include "advise/c/dependence.h"
#include "advise/c/rewrites.h"

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)

enum { MOST_CARRIED = 4, MOST_OPERANDS = 32 };

// How many iterations ago `write` stored what `read` reads; 0 if it did not, or that is not known.
static int64_t age_of(const struct c_loop *loop, const struct access *write,
                      const struct access *read) {
  struct nest nest = {{loop}};
  int64_t distances[2], gap;
  if (!write->writes || !read->reads || strcmp(write->key, read->key) != 0 ||
      !c_may_meet(nest, write, read, distances) || distances[0] <= 0 || distances[0] > MOST_CARRIED)
    return 0;
  // They must do so in every iteration.
  for (unsigned i = 0; i < read->index_count; i++) {
    struct sum stored = sum_of(nest, write->indices[i]), loaded = sum_of(nest, read->indices[i]);
    struct sum then = sum_add(stored, -distances[0] * loop->step, sum_slope(stored, loop));
    if (!sum_is_number(sum_add(then, -1, loaded), &gap) || gap)
      return 0;
  }
  return distances[0];
}

// ---- The last results stay in variables, and are not loaded again
//
//   for (i = 1; i < n; i++)          float back_1 = x[0];
//     x[i] = x[i - 1] + y[i];        for (i = 1; i < n; i++) {
//                                      x[i] = back_1 + y[i];
//                                      back_1 = x[i];
//                                    }

static bool can_be_read_before(const struct c_loop *loop, const struct access *read) {
  C_FOR_EACH_ACCESS(part, loop)
    if (part != read && node_holds(read->node, part->node) &&
        !node_equals(part->node, loop->counter) && !c_is_invariant(loop, part->node))
      return false;
  return node_is_same(read->scope, loop->body) && !read->writes;
}

// Finds a read of each age. Returns the greatest age, or 0 if the write is not fit.
static int64_t find_reads(const struct c_loop *loop, const struct access *write,
                          const struct access **reads) {
  int64_t oldest = 0, distances[2];
  C_FOR_EACH_ACCESS(other, loop) {
    if (other != write && other->writes &&
        c_may_meet((struct nest){{loop}}, write, other, distances))
      return 0;
    int64_t age = age_of(loop, write, other);
    reads[age] = can_be_read_before(loop, other) ? other : reads[age];
    oldest = MAX(oldest, age);
  }
  for (int64_t age = 1; age <= oldest; age++)
    if (!reads[age])
      return 0;
  return write->index_count && node_is_same(write->scope, loop->body) ? oldest : 0;
}

bool c_carry_in_variables(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  SCOPED_LIST(splice_list) substitutes = {0};
  const char *loads = "", *shifts = "";
  C_FOR_EACH_ACCESS(write, loop) {
    const struct access *reads[MOST_CARRIED + 1] = {0};
    int64_t oldest = c_loop_is_plain(loop) && write->writes ? find_reads(loop, write, reads) : 0;
    const char *names[MOST_CARRIED + 1] = {c_quote(loop, write->node, NULL)};
    for (int64_t age = 1; age <= oldest; age++) {
      names[age] =
          draft_new_name(draft, SAY("%s_back_%d", c_quote(loop, write->root, NULL), (int)age));
      draft->subject = c_quote(loop, reads[1]->node, NULL);
      loads = c_lines(loop, loads,
                      SAY("%s %s = %s;", c_type(draft, write->node), names[age],
                          c_quote(loop, reads[age]->node, NULL)));
      shifts = c_lines(loop, SAY("%s = %s;", names[age], names[age - 1]), shifts);
    }
    C_FOR_EACH_ACCESS(read, loop)
      if (oldest && age_of(loop, write, read))
        c_substitute(&substitutes, read->node, names[age_of(loop, write, read)]);
  }
  if (!substitutes.count || !c_promise_apart(loop))
    return false;
  const char *body = c_lines(loop, c_quote_body(loop, loop->body, &substitutes), shifts);
  const char *lines =
      c_lines(loop, loads, c_block(loop, SAY(THE_LOOP "%s", c_head_going_on(loop, NULL)), body));
  return c_replace_loop(
      loop,
      c_lines(loop, c_start_statement(loop),
              c_block(loop, SAY("if (%s)", c_quote(loop, c_condition(loop->whole), NULL)), lines)));
}

// ---- In a long sum, what comes from the last iteration is added last
//
//   a[i] = a[i - 1] + b[i] + c[i];        a[i] = b[i] + c[i] + a[i - 1];

static bool is_sum(struct node node) {
  return node_is(node, "binary_expression") && c_has_operator(node, "+ -");
}

static bool is_carried(const struct c_loop *loop, struct node operand) {
  C_FOR_EACH_ACCESS(read, loop) {
    if (!read->reads || read->is_path || !node_holds(operand, read->node))
      continue;
    C_FOR_EACH_ACCESS(write, loop)
      if (age_of(loop, write, read) == 1 ||
          (write->writes && write > read && !read->index_count && c_keys_meet(read, write) &&
           node_holds(node_parent(write->node), operand)))
        return true;
  }
  return false;
}

// Integers are left alone: LLVM reorders those by itself, and another order may overflow.
static bool may_be_integer(const struct c_loop *loop, struct node sum) {
  return node_holds(loop->body, node_around(sum, "subscript_expression")) ||
         c_number_of(loop->draft, c_target(node_around(sum, "assignment_expression"))) != C_FLOAT;
}

static bool reorder_sum(const struct c_loop *loop, struct node sum) {
  const char *early = "", *late = "";
  unsigned count = 0, waiting = 0; // operands, and those of them that are added after a carried one
  for (struct node rest = sum; node_exists(rest) && count < MOST_OPERANDS; count++) {
    struct node operand = is_sum(rest) ? node_field(rest, "right") : rest;
    // `s + end[i] - start[i]` would subtract two integers first, which may wrap around.
    const char *text = c_quote(loop, operand, NULL);
    if (c_number_of(loop->draft, operand) != C_FLOAT && text[strspn(text, "0123456789")])
      return false;
    bool carried = is_carried(loop, operand);
    const char **part = carried ? &late : &early;
    *part = SAY(" %s %s%s", is_sum(rest) && c_has_operator(rest, "-") ? "-" : "+", text, *part);
    waiting = carried ? count : waiting;
    rest = is_sum(rest) ? node_field(rest, "left") : (struct node){0};
  }
  if (count < 3 || count == MOST_OPERANDS || !waiting || !early[0])
    return false;
  draft_replace(loop->draft, node_span(sum),
                SAY("%s%s%s", early[1] == '-' ? "-" : "", early + strlen(" + "), late));
  return true;
}

bool c_add_carried_last(struct draft *draft) {
  SCOPED(c_loop) loop = c_loop_of(draft, draft->loop);
  struct node changed = {0};
  NODE_FOR_EACH(node, loop.body)
    if (node_exists(loop.counter) && is_sum(node) && !is_sum(node_parent(node)) &&
        !node_holds(changed, node) &&
        !node_exists(node_find(node, "update_expression assignment_expression")) &&
        !may_be_integer(&loop, node) && reorder_sum(&loop, node))
      changed = node;
  return node_exists(changed);
}
