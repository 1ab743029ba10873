// Rewrites that test a block of iterations at once, in a loop without branches, and leave only the
// block in which the test holds to the loop as it was:
//
//   for (i = 0; i < n; i++)         for (i = 0; i < n && n - i >= 64;) {
//     if (a[i] > limit)               int first = i, any = 0;
//       break;                        for (; i < first + 64; i++)
//                                       any |= a[i] > limit;
//                                     if (any) { i = first; break; }
//                                   }
//                                   for (; i < n; i++) ...
#include "advise/c/dependence.h"
#include "advise/c/rewrites.h"

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)

enum { BLOCK = 64 }; // LLVM would unroll a shorter loop, and not vectorize it

struct scan {
  const char *head;     // of the loop over blocks
  const char *testing;  // the statements that test one block
  const char *in_block; // the head of a loop over the same block again
  const char *first, *any;
};

static struct scan write_scan(const struct c_loop *loop, const char *test) {
  struct scan scan = {.first = draft_new_name(loop->draft, SAY("%s_first", c_counter(loop))),
                      draft_new_name(loop->draft, "any")};
  const char *counter = c_counter(loop), *limit = c_limit(loop);
  scan.head = SAY("while (%s < %s && %s - %s >= %d)", counter, limit, limit, counter, BLOCK);
  scan.in_block = SAY("for (%s = %s; %s < %s + %d; %s++)", counter, scan.first, counter, scan.first,
                      BLOCK, counter);
  scan.testing = SAY("%s %s = %s;\nint %s = 0;\n" THE_LOOP "%s", c_type(loop->draft, loop->counter),
                     scan.first, counter, scan.any,
                     c_block(loop, scan.in_block, SAY("%s |= %s;", scan.any, test)));
  return scan;
}

static const char *as_truth(const struct c_loop *loop, struct node test) {
  return c_has_operator(test, "< <= > >= == != && || !") ? c_quote(loop, test, NULL)
                                                         : SAY("%s != 0", c_operand(loop, test));
}

// Whether a test reads elements at the counter, and can be made ahead of its time. If it is made
// for iterations that never come, all its indices must be known.
static bool can_test_ahead(const struct c_loop *loop, struct node test) {
  bool reads_elements = false;
  VECTOR_FOR_EACH(access, &loop->accesses) {
    if (!node_holds(test, access->node))
      continue;
    for (unsigned i = 0; i < access->index_count; i++) {
      struct sum slope = sum_slope(sum_of((struct nest){{loop}}, access->indices[i]), loop);
      reads_elements |= slope.count > 0;
      if (slope.is_unknown && (loop->leaves || c_has_operator(c_condition(loop->whole), "&&")))
        return false;
    }
    if (access->writes)
      return false;
  }
  return reads_elements && !strpbrk(c_quote(loop, test, NULL), "/%");
}

// ---- An early exit

// Whether it looks for a 0, or compares bytes with a character. The text may then end well before
// the loop's bound, and so may the memory.
static bool looks_for_end(struct node test) {
  NODE_FOR_EACH(node, test) {
    struct node parent = node_parent(node);
    if (node_is(node, "null nullptr char_literal") ||
        (node_text_is(node, "0") && c_has_operator(parent, "== !=")) ||
        (node_is(node, "subscript_expression") &&
         (node_is_same(node, test) || c_has_operator(parent, "! && ||"))))
      return true;
  }
  return false;
}

static bool ends_by_leaving(struct node statement) {
  while (node_is(statement, "compound_statement"))
    statement = node_child(statement, node_count(statement) - 1);
  return node_is(statement, "break_statement return_statement goto_statement");
}

// Whether the statements besides the exit change nothing that it tests, then or later.
static bool is_test_untouched(const struct c_loop *loop, struct node exit) {
  C_FOR_EACH_ACCESS(read, loop) {
    C_FOR_EACH_ACCESS(write, loop) {
      int64_t distances[2];
      if (node_holds(c_condition(exit), read->node) && write->writes &&
          !node_holds(exit, write->node) &&
          c_may_meet((struct nest){{loop}}, write, read, distances) &&
          distances[0] >= (write > read))
        return false;
    }
  }
  return true;
}

// `while (i < n && a[i] == b[i]) i++;`, or the same as a `for` with an empty body. Gives the test.
static struct node read_search(struct c_loop *loop) {
  struct node both = c_condition(loop->whole), range = c_bare(node_field(both, "left"));
  bool is_for = node_is(loop->whole, "for_statement");
  struct node step = is_for ? node_field(loop->whole, "update") : c_only_expression(loop->body);
  if (loop->is_opaque || node_is(loop->whole, "do_statement") || !c_has_operator(both, "&&") ||
      !c_has_operator(range, "<") || !c_has_operator(step, "++") ||
      !node_equals(c_target(step), node_field(range, "left")) ||
      (is_for && (loop->body_end > loop->body_start || loop->leaves)) ||
      !c_is_invariant(loop, node_field(range, "right")))
    return (struct node){0};
  loop->counter = c_target(step);
  loop->bound = node_field(range, "right");
  loop->step = 1;
  loop->includes_bound = false;
  return c_bare(node_field(both, "right"));
}

bool c_split_exit(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  struct node test = read_search(&own), exit = {0};
  const char *work = "", *truth = node_exists(test) ? SAY("!%s", c_operand(loop, test)) : NULL;
  C_FOR_EACH_STATEMENT(statement, loop->body) {
    if (truth && !node_exists(exit))
      break;
    if (!node_exists(exit) && node_is(statement, "if_statement") &&
        !node_exists(c_alternative(statement)) &&
        ends_by_leaving(node_field(statement, "consequence")))
      truth = as_truth(loop, test = c_condition(exit = statement));
    else if (node_exists(node_find(statement, "break_statement return_statement goto_statement")))
      return false;
    else
      work = c_lines(loop, work, c_quote_statement(loop, statement, NULL));
  }
  if (!truth || !node_exists(loop->counter) || loop->step != 1 || loop->continues ||
      node_exists(c_pragma_above(loop->whole)) || looks_for_end(test) ||
      !can_test_ahead(loop, test) || !is_test_untouched(loop, exit) ||
      (work[0] && !c_promise_apart(loop)))
    return false;
  c_promise_calls(loop);
  struct scan scan = write_scan(loop, truth);
  const char *block = c_lines(loop, scan.testing,
                              c_block(loop, SAY("if (%s)", scan.any),
                                      SAY("%s = %s;\nbreak;", c_counter(loop), scan.first)));
  block =
      c_lines(loop, block, work[0] ? c_block(loop, SAY(THE_LOOP "%s", scan.in_block), work) : "");
  bool is_for = node_is(loop->whole, "for_statement");
  const char *rest =
      is_for ? c_block(loop, c_head_going_on(loop, NULL), c_quote_body(loop, loop->body, NULL))
             : c_quote(loop, loop->whole, NULL);
  const char *start =
      node_exists(node_field(loop->whole, "initializer")) ? c_start_statement(loop) : "";
  return c_replace_loop(loop,
                        c_lines(loop, start, c_lines(loop, c_block(loop, scan.head, block), rest)));
}

// ---- A branch that is seldom taken, as in the search for a maximum and its place

// While the test fails, nothing changes. So if it fails for a whole block, that can be skipped.
bool c_skip_blocks(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  struct node branch = c_first_statement(loop->body), test = c_condition(branch);
  if (!c_loop_is_plain(loop) || loop->step != 1 || loop->statement_count != 1 ||
      !node_is(branch, "if_statement") || node_exists(c_alternative(branch)) ||
      !can_test_ahead(loop, test))
    return false;
  // It is seldom taken if it raises the bar for its own test.
  bool raises_bar = false;
  C_FOR_EACH_ACCESS(access, loop) {
    raises_bar |= node_holds(test, access->node) && !access->index_count &&
                  !node_equals(access->node, loop->counter) && !c_is_invariant(loop, access->node);
    if (node_holds(test, access->node) && !node_is_same(access->scope, loop->body))
      return false;
  }
  if (!raises_bar)
    return false;
  c_promise_calls(loop);
  struct scan scan = write_scan(loop, as_truth(loop, test));
  const char *body = c_quote_body(loop, loop->body, NULL);
  const char *block =
      c_lines(loop, scan.testing,
              c_block(loop, SAY("if (%s)", scan.any), c_block(loop, scan.in_block, body)));
  return c_replace_loop(loop,
                        SAY("%s\n%s\n%s", c_start_statement(loop), c_block(loop, scan.head, block),
                            c_block(loop, c_head_going_on(loop, NULL), body)));
}
