// Splits a loop into several, so that statements which depend on each other's earlier iterations
// come in the right order, and those in a cycle of dependences no longer hold back the others.
#include "advise/c/parts.h"
#include "advise/c/rewrites.h"

// For each statement, sets of others.
struct graph {
  uint64_t before[MOST_STATEMENTS];  // that it must run before, directly or not
  uint64_t carried[MOST_STATEMENTS]; // that it meets in another iteration
  uint64_t recurrent;                // those that need their own earlier iterations
};

static void add_dependence(struct graph *graph, const struct access *a, const struct access *b,
                           int64_t distance) {
  uint64_t first = UINT64_C(1) << a->statement, second = UINT64_C(1) << b->statement;
  graph->before[a->statement] |= distance >= 0 ? second : 0;
  graph->before[b->statement] |= distance < 0 || distance == ANY_DISTANCE ? first : 0;
  graph->carried[a->statement] |= distance ? second : 0;
  graph->carried[b->statement] |= distance ? first : 0;
  graph->recurrent |= first == second && (distance < 0 || distance == ANY_DISTANCE) ? first : 0;
}

static void find_dependences(const struct parts *parts, struct graph *graph) {
  const struct c_loop *loop = parts->loop;
  C_FOR_EACH_ACCESS(a, loop) {
    if (parts_ignore(parts, a))
      continue;
    bool is_private = c_is_private(loop, a, false);
    C_FOR_EACH_ACCESS(b, loop) {
      int64_t distances[2];
      if (b >= a && (a->writes || b->writes) && c_may_meet((struct nest){{loop}}, a, b, distances))
        add_dependence(graph, a, b, is_private ? 0 : distances[0]);
    }
  }
  for (unsigned via = 0; via < loop->statement_count; via++)
    for (unsigned i = 0; i < loop->statement_count; i++)
      graph->before[i] |= graph->before[i] >> via & 1 ? graph->before[via] : 0;
}

// The first statement of `left` that only waits for those in a cycle with it, and that cycle.
static uint64_t next_cycle(const struct graph *graph, uint64_t left) {
  for (unsigned i = 0; i < MOST_STATEMENTS; i++) {
    uint64_t own = UINT64_C(1) << i, waited_for = 0;
    for (unsigned other = 0; other < MOST_STATEMENTS; other++)
      waited_for |= graph->before[other] & own ? UINT64_C(1) << other : 0;
    if (left & own && !(waited_for & left & ~graph->before[i]))
      return own | (waited_for & left);
  }
  return left;
}

bool c_distribute(struct draft *draft) {
  SCOPED(c_loop) loop = c_loop_of(draft, draft->loop);
  SCOPED(parts) parts = {0};
  if (!parts_start(&parts, &loop))
    return false;
  struct graph graph = {0};
  find_dependences(&parts, &graph);
  uint64_t sequential = 0, stores = 0;
  C_FOR_EACH_ACCESS(access, &loop)
    stores |= access->writes && access->index_count ? UINT64_C(1) << access->statement : 0;
  for (uint64_t left = ((UINT64_C(1) << loop.statement_count) - 1) & ~parts.repeated, set; left;
       left &= ~set) {
    set = next_cycle(&graph, left);
    bool is_sequential = set & (set - 1) || set & graph.recurrent;
    uint64_t last = parts.count ? parts.sets[parts.count - 1] : 0;
    bool joins_last = last && is_sequential == ((last & sequential) != 0) &&
                      (is_sequential || !(graph.carried[__builtin_ctzll(set)] & last));
    parts.sets[joins_last ? parts.count - 1 : parts.count++] |= set;
    sequential |= is_sequential ? set : 0;
  }
  if (parts.count < 2 || !(stores & ~sequential) || !parts_expand(&parts, 0) ||
      !c_promise_apart(&loop))
    return false;
  const char *loops = "", *head = DRAFT_TEXT(draft, THE_LOOP "%s", parts_head(&parts, NULL, NULL));
  for (size_t i = 0; i < parts.count; i++)
    loops = c_lines(&loop, loops, c_block(&loop, head, parts_statements(&parts, parts.sets[i])));
  return parts_replace_loop(&parts, loops);
}
