// A JIT compiles some library functions that no IR refers to. Where the order in which it compiled
// shows what needed such a function, an edge is added. The nodes are in that order.
#include "model/call_graph.h"

#include "base/text.h"

static bool is_plain_function(const struct call_node *node) {
  return node->template && !node->is_wrapper;
}

// To infer a type, Numba compiles each implementation that might fit, and then leaves many unused.
// It finishes a function after all those that it needed, so the next one stands in as the user of
// such a function. These implementations are closures. Any other may have been called from Python.
static void add_unused_overloads(struct call_graph_reader *reader, struct call_graph *graph,
                                 const struct map *used) {
  for (uint32_t i = (uint32_t)graph->nodes.count, next = i; i-- > 0;) {
    if (!is_plain_function(&graph->nodes.items[i]))
      continue;
    const char *name = call_node_name(reader, &graph->nodes.items[i]);
    if (next < graph->nodes.count && !map_get(used, i) && text_after(name, "numba.") &&
        strstr(name, ".<locals>."))
      VECTOR_PUSH(&graph->edges, (struct call_edge){next, i, 0});
    next = i;
  }
}

// A hash of the "Base.Sort" in "Base.Sort.sort!" or "(::Base.Sort.var"#1")". It is 0 for a function
// of Base itself or of a package's outermost module, which the script may have called directly.
static uint64_t inner_module_of(const char *name) {
  name += strspn(name, "(:");
  const char *first = strchr(name, '.'), *last = memrchr(name, '.', strcspn(name, "{(\""));
  return last && last != first ? map_hash(name, (size_t)(last - name), 0) : 0;
}

// Julia compiles the target of a dynamic call when the call runs. `sort(v, rev=true)` makes one
// inside Base.Sort. The latest function of the same module that has such a call is taken to have
// made it.
static void add_dynamic_calls(struct call_graph_reader *reader, struct call_graph *graph,
                              const struct map *used, const struct map *dispatching) {
  SCOPED(map) latest = {0}; // by inner_module_of(): 1 more than the index of a node
  for (uint32_t i = 0; i < graph->nodes.count; i++) {
    if (!is_plain_function(&graph->nodes.items[i]) ||
        (map_get(used, i) && !map_get(dispatching, i)))
      continue;
    uint64_t module = inner_module_of(call_node_name(reader, &graph->nodes.items[i]));
    uint64_t caller = module ? map_get(&latest, module) : 0;
    if (caller && !map_get(used, i))
      VECTOR_PUSH(&graph->edges, (struct call_edge){(uint32_t)caller - 1, i, 0});
    if (map_get(dispatching, i))
      map_put(&latest, module, i + 1);
  }
}

void call_graph_add_jit_edges(struct call_graph_reader *reader, struct call_graph *graph,
                              const struct map *dispatching) {
  SCOPED(map) used = {0};
  VECTOR_FOR_EACH(edge, &graph->edges)
    map_add(&used, edge->to);
  if (strcmp(graph->host, "numba") == 0)
    add_unused_overloads(reader, graph, &used);
  else if (strcmp(graph->host, "julia") == 0)
    add_dynamic_calls(reader, graph, &used, dispatching);
}
