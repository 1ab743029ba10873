// What each #include line costs. A header goes with a line if every chain of includes from the
// source to that header passes through the line. That is, the header that the line names dominates
// it, and has no other includer.
#include "model/include_graph.h"

struct vertex {
  uint32_t next_edge;
  bool is_seen;
  uint32_t rank;           // in the order in which the walk leaves the nodes; 0 until then
  uint32_t dominator;      // the nearest, if it has `includers`
  uint32_t includers;      // without those that it includes itself, which close a cycle
  struct include_site one; // of those
  int64_t ns;              // of all that it dominates
};

// Sets `order` to the nodes, each after all that it includes.
static void rank_nodes(const struct translation_unit *unit, struct vertex *vertices,
                       number_list *order) {
  SCOPED_LIST(number_list) stack = {0};
  VECTOR_PUSH(&stack, 0);
  vertices[0].is_seen = true;
  while (stack.count) {
    uint32_t node = *VECTOR_LAST(&stack);
    uint32_t edge = unit->nodes.items[node].first_edge + vertices[node].next_edge++;
    if (edge == unit->nodes.items[node].end_edge) {
      VECTOR_PUSH(order, node);
      vertices[node].rank = (uint32_t)order->count;
      stack.count--;
    } else if (!vertices[unit->edges.items[edge].to].is_seen) {
      vertices[unit->edges.items[edge].to].is_seen = true;
      VECTOR_PUSH(&stack, unit->edges.items[edge].to);
    }
  }
}

static uint32_t common_dominator(const struct vertex *vertices, uint32_t a, uint32_t b) {
  while (a != b) {
    uint32_t *lower = vertices[a].rank < vertices[b].rank ? &a : &b;
    *lower = vertices[*lower].dominator;
  }
  return a;
}

static void find_dominators(const struct translation_unit *unit, struct vertex *vertices,
                            const number_list *order) {
  for (size_t i = order->count; i-- > 0;) {
    uint32_t from = order->items[i];
    const struct unit_node *node = &unit->nodes.items[from];
    for (uint32_t edge = node->first_edge; edge < node->end_edge; edge++) {
      struct vertex *to = &vertices[unit->edges.items[edge].to];
      if (to->rank >= vertices[from].rank)
        continue;
      to->dominator = to->includers++ ? common_dominator(vertices, to->dominator, from) : from;
      to->one = (struct include_site){node->file, unit->edges.items[edge].line};
    }
  }
}

DEFINE_ORDER(largest_first, struct include_cost, DOWN(ns), UP(site.file), UP(site.line), UP(header))

void include_costs_find(const struct include_graph *graph, include_cost_list *costs) {
  SCOPED(map) numbers = {0};
  VECTOR_FOR_EACH(unit, &graph->units) {
    SCOPED_MEMORY struct vertex *vertices = memory_allocate(unit->nodes.count, sizeof *vertices);
    SCOPED_LIST(number_list) order = {0};
    rank_nodes(unit, vertices, &order);
    find_dominators(unit, vertices, &order);
    for (size_t i = 0; i + 1 < order.count; i++) {
      const struct unit_node *node = &unit->nodes.items[order.items[i]];
      struct vertex *vertex = &vertices[order.items[i]];
      vertex->ns += node->ns;
      vertices[vertex->dominator].ns += vertex->ns;
      if (vertex->includers > 1 || !vertex->ns || graph->files.items[vertex->one.file]->is_foreign)
        continue;
      struct include_cost *cost =
          VECTOR_FIND_OR_PUSH(costs, &numbers, (uint64_t)vertex->one.file << 32 | node->file,
                              (struct include_cost){vertex->one, .header = node->file});
      cost->ns += vertex->ns;
      cost->units++;
    }
  }
  VECTOR_SORT(costs, largest_first);
}

// ---- Inclusive costs

// Adds to each node's set those of the headers that it includes. Returns whether any set grew.
static bool spread_sets(const struct translation_unit *unit, const number_list *order,
                        uint64_t *sets, size_t words) {
  uint64_t added = 0;
  VECTOR_FOR_EACH(from, order) {
    const struct unit_node *node = &unit->nodes.items[*from];
    uint64_t *own = sets + *from * words;
    for (uint32_t edge = node->first_edge; edge < node->end_edge; edge++) {
      const uint64_t *other = sets + unit->edges.items[edge].to * words;
      for (size_t i = 0; i < words; i++) {
        added |= other[i] & ~own[i];
        own[i] |= other[i];
      }
    }
  }
  return added;
}

// Each node gets the set of the nodes that it reaches, with a bit for each that has any time.
void unit_inclusive_costs(const struct translation_unit *unit, int64_t *ns) {
  SCOPED_MEMORY struct vertex *vertices = memory_allocate(unit->nodes.count, sizeof *vertices);
  SCOPED_LIST(number_list) order = {0}, timed = {0};
  rank_nodes(unit, vertices, &order);
  VECTOR_FOR_EACH(node, &order)
    if (unit->nodes.items[*node].ns)
      VECTOR_PUSH(&timed, *node);
  if (!timed.count)
    return;
  size_t words = timed.count / 64 + 1;
  SCOPED_MEMORY uint64_t *sets = memory_allocate(unit->nodes.count * words, sizeof *sets);
  for (size_t i = 0; i < timed.count; i++)
    sets[timed.items[i] * words + i / 64] = UINT64_C(1) << i % 64;
  while (spread_sets(unit, &order, sets, words)) // a cycle of includes takes further rounds
    continue;
  VECTOR_FOR_EACH(node, &order)
    for (size_t i = 0; i < words; i++)
      for (uint64_t bits = sets[*node * words + i]; bits; bits &= bits - 1)
        add_wrapping(&ns[*node],
                     unit->nodes.items[timed.items[64 * i + (size_t)__builtin_ctzll(bits)]].ns);
}
