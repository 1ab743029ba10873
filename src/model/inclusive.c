// Works through one process at a time. A *start* is a node that gets an origin of its own: any
// function of the user's, and a library's that nothing leads to. Every other node is charged to
// the origins from which it can be reached without passing another start.
#include "model/inclusive.h"

#include "base/progress.h"

typedef VECTOR(uint32_t) node_list;

struct node_state {
  uint32_t function; // of a start: 1 more than its index in `functions`
  uint32_t visit;    // the number of the latest walk that came here
  uint32_t sharers;  // how many origins lead to it
  uint32_t users;    // how many edges come to it from nodes that are reached
  uint32_t users_in_walk;
  bool is_reached;
  bool is_kept; // it is compiled whether or not anything uses it
};

// An origin's line uses a node directly.
struct use {
  size_t origin;
  uint32_t node;
};

struct walker {
  struct inclusive_costs *costs;
  struct map function_numbers, origin_numbers, instances; // for all processes
  struct call_graph graph;
  struct node_state *states;
  uint32_t visit;
  node_list found; // by the latest walk
};

static void start_walk(struct walker *walker) {
  walker->visit++;
  walker->found.count = 0;
}

// Appends `first` to `walker->found` with all that it leads to, leaving out what the walk has found
// already, and not entering a node for which `stops` is true.
static void walk_from(struct walker *walker, uint32_t first,
                      bool (*stops)(const struct node_state *state)) {
  if (walker->states[first].visit == walker->visit)
    return;
  walker->states[first].visit = walker->visit;
  size_t next = walker->found.count;
  VECTOR_PUSH(&walker->found, first);
  while (next < walker->found.count) {
    const struct call_node *node = &walker->graph.nodes.items[walker->found.items[next++]];
    CALL_EDGES_FROM(edge, &walker->graph, node) {
      struct node_state *state = &walker->states[edge->to];
      if (state->visit != walker->visit && !stops(state)) {
        state->visit = walker->visit;
        VECTOR_PUSH(&walker->found, edge->to);
      }
    }
  }
}

static bool is_start(const struct node_state *state) {
  return state->function != 0;
}

static bool is_reached(const struct node_state *state) {
  return state->is_reached;
}

static bool is_kept(const struct node_state *state) {
  return state->is_kept;
}

// ---- Starts

static void make_start(struct walker *walker, uint32_t index) {
  const struct call_node *node = &walker->graph.nodes.items[index];
  // The place tells apart what has one name, such as two static functions or two Julia methods.
  uint64_t parts[] = {(uint64_t)node->template, node->template ? 0 : (uint64_t)node->symbol,
                      node->is_users ? (uintptr_t)node->file : 1, node->is_users ? node->line : 0};
  uint64_t key = map_hash(parts, sizeof parts, 0);
  uint64_t number = VECTOR_INTERN(&walker->costs->functions, &walker->function_numbers, key,
                                  (struct source_function){*node, .host = walker->graph.host});
  struct source_function *function = &walker->costs->functions.items[number - 1];
  if (map_add(&walker->instances, map_mix(map_mix(0, number), (uint64_t)node->symbol))) {
    function->instances++;
    VECTOR_PUSH(&function->symbols, node->symbol);
  }
  function->compiles++;
  function->instructions += node->instructions;
  function->own_ns += stage_costs_total(node->cost);
  walker->states[index].function = (uint32_t)number;
}

static void reach_from(struct walker *walker, uint32_t index) {
  start_walk(walker);
  walk_from(walker, index, is_reached);
  VECTOR_FOR_EACH(found, &walker->found)
    walker->states[*found].is_reached = true;
}

// The user's functions are starts. Library functions that no user function reaches need starts too.
// Walk from each unvisited one, then take those in reverse order, so that a caller is chosen before
// its callees.
static void find_starts(struct walker *walker) {
  const struct call_graph *graph = &walker->graph;
  for (uint32_t i = 0; i < graph->nodes.count; i++)
    if (graph->nodes.items[i].is_users) {
      make_start(walker, i);
      reach_from(walker, i);
    }
  SCOPED_LIST(node_list) firsts = {0};
  start_walk(walker);
  for (uint32_t i = 0; i < graph->nodes.count; i++)
    if (graph->nodes.items[i].symbol && !walker->states[i].is_reached &&
        walker->states[i].visit != walker->visit) {
      VECTOR_PUSH(&firsts, i);
      walk_from(walker, i, is_reached);
    }
  while (firsts.count) {
    uint32_t first = firsts.items[--firsts.count];
    if (!walker->states[first].is_reached) {
      make_start(walker, first);
      reach_from(walker, first);
    }
  }
  VECTOR_FOR_EACH(edge, &graph->edges)
    walker->states[edge->to].users += walker->states[edge->from].is_reached;
}

// ---- Origins

static size_t origin_at(struct walker *walker, uint32_t start, uint32_t line) {
  size_t function = walker->states[start].function - 1;
  const struct call_node *node = &walker->graph.nodes.items[start];
  line = !node->is_users || !node->file ? 0 : line ? line : node->line;
  return VECTOR_INTERN(&walker->costs->origins, &walker->origin_numbers,
                       (uint64_t)function << 32 | line, (struct origin){function, .line = line}) -
         1;
}

static struct origin_part *part_of(struct origin *origin, int64_t process) {
  if (!origin->parts.count || VECTOR_LAST(&origin->parts)->process != process)
    VECTOR_PUSH(&origin->parts, (struct origin_part){.process = process});
  return VECTOR_LAST(&origin->parts);
}

// Takes one sharer's part from what is left of a node's cost.
static struct stage_costs take_share(struct stage_costs *left, uint32_t sharers) {
  struct stage_costs share = {left->frontend_ns / sharers, left->optimizer_ns / sharers,
                              left->codegen_ns / sharers};
  stage_costs_add(left,
                  (struct stage_costs){-share.frontend_ns, -share.optimizer_ns, -share.codegen_ns});
  return share;
}

// What is left to be shared out of one node.
struct unshared {
  struct stage_costs cost;
  uint32_t sharers;
};

static void charge(struct walker *walker, const struct use *uses, size_t count,
                   struct unshared *left) {
  struct origin *origin = &walker->costs->origins.items[uses->origin];
  struct origin_part *part = part_of(origin, walker->graph.process);
  start_walk(walker);
  for (const struct use *use = uses; use < uses + count; use++) {
    int64_t callee_ns = 0;
    size_t first = walker->found.count;
    walk_from(walker, use->node, is_start);
    for (size_t i = first; i < walker->found.count; i++) {
      uint32_t index = walker->found.items[i];
      const struct call_node *node = &walker->graph.nodes.items[index];
      struct stage_costs share = take_share(&left[index].cost, left[index].sharers--);
      stage_costs_add(&origin->cost, share);
      callee_ns += stage_costs_total(share);
      stage_costs_add(node->is_wrapper ? &part->own : &part->pulled_in, share);
      origin->own_ns += node->is_wrapper ? stage_costs_total(share) : 0;
      if (walker->states[index].sharers == 1) {
        origin->only_ns += stage_costs_total(share);
        part->only_ns += node->is_wrapper ? 0 : stage_costs_total(share);
      }
      if (!node->symbol || node->is_wrapper)
        continue;
      origin->pulled_in++;
      if (stage_costs_total(node->cost) > stage_costs_total(origin->costliest.cost))
        origin->costliest = *node;
    }
    const struct call_node *callee = &walker->graph.nodes.items[use->node];
    if (callee_ns > origin->callee_ns && !callee->is_wrapper) {
      origin->callee_ns = callee_ns;
      origin->callee = *callee;
    }
  }
}

DEFINE_ORDER(by_origin, struct use, UP(origin), UP(node))

static void charge_origins(struct walker *walker) {
  const struct call_graph *graph = &walker->graph;
  SCOPED_VECTOR(struct use) uses = {0};
  for (uint32_t i = 0; i < graph->nodes.count; i++) {
    const struct call_node *node = &graph->nodes.items[i];
    if (!is_start(&walker->states[i]))
      continue;
    size_t own = origin_at(walker, i, 0);
    struct origin *origin = &walker->costs->origins.items[own];
    stage_costs_add(&origin->cost, node->cost);
    stage_costs_add(&part_of(origin, graph->process)->own, node->cost);
    origin->own_ns += stage_costs_total(node->cost);
    origin->only_ns += stage_costs_total(node->cost);
    CALL_EDGES_FROM(edge, graph, node)
    if (!is_start(&walker->states[edge->to]))
      VECTOR_PUSH(&uses, (struct use){origin_at(walker, i, edge->line), edge->to});
  }
  VECTOR_SORT(&uses, by_origin);

  for (size_t first = 0, end = 0; first < uses.count; first = end) {
    start_walk(walker);
    for (; end < uses.count && uses.items[end].origin == uses.items[first].origin; end++)
      walk_from(walker, uses.items[end].node, is_start);
    VECTOR_FOR_EACH(found, &walker->found)
      walker->states[*found].sharers++;
  }
  SCOPED_MEMORY struct unshared *left = memory_allocate(graph->nodes.count + 1, sizeof *left);
  for (size_t i = 0; i < graph->nodes.count; i++)
    left[i] = (struct unshared){graph->nodes.items[i].cost, walker->states[i].sharers};
  for (size_t first = 0, end = 0; first < uses.count; first = end) {
    while (end < uses.count && uses.items[end].origin == uses.items[first].origin)
      end++;
    charge(walker, &uses.items[first], end - first, left);
  }
}

// ---- What would go with a function

// An instance of a source function in this process.
struct instance {
  uint32_t function, node;
  int64_t ns;
};

// The cost of `removed` and of what only they lead to. Among all that they lead to, a node stays if
// an edge comes to it from elsewhere, and so does all that such a node leads to.
static struct stage_costs cost_of_removing(struct walker *walker, const struct instance *removed,
                                           size_t count) {
  const struct call_graph *graph = &walker->graph;
  struct node_state *states = walker->states;
  start_walk(walker);
  for (size_t i = 0; i < count; i++)
    walk_from(walker, removed[i].node, is_kept);
  SCOPED_LIST(node_list) candidates = {0};
  VECTOR_APPEND(&candidates, &walker->found);
  VECTOR_FOR_EACH(index, &candidates)
    states[*index].users_in_walk = 0;
  VECTOR_FOR_EACH(index, &candidates)
    CALL_EDGES_FROM(edge, graph, &graph->nodes.items[*index])
  states[edge->to].users_in_walk++;

  start_walk(walker);
  struct stage_costs sum = {0};
  for (size_t i = 0; i < count; i++) {
    states[removed[i].node].visit = walker->visit;
    stage_costs_add(&sum, graph->nodes.items[removed[i].node].cost);
  }
  VECTOR_FOR_EACH(index, &candidates)
    if (states[*index].users_in_walk < states[*index].users)
      walk_from(walker, *index, is_kept);
  VECTOR_FOR_EACH(index, &candidates)
    if (states[*index].visit != walker->visit)
      stage_costs_add(&sum, graph->nodes.items[*index].cost);
  return sum;
}

DEFINE_ORDER(by_function, struct instance, UP(function), DOWN(ns), UP(node))

static void measure_functions(struct walker *walker) {
  const struct call_graph *graph = &walker->graph;
  SCOPED_VECTOR(struct instance) all = {0};
  SCOPED(map) counts = {0};
  for (uint32_t i = 0; i < graph->nodes.count; i++)
    if (is_start(&walker->states[i])) {
      VECTOR_PUSH(&all, (struct instance){walker->states[i].function, i,
                                          stage_costs_total(graph->nodes.items[i].cost)});
      map_count(&counts, walker->states[i].function);
    }
  VECTOR_SORT(&all, by_function);
  // Rust's older symbols give every function a template, so there only a second instance tells.
  bool is_rust = strcmp(graph->host, "rustc") == 0;
  VECTOR_FOR_EACH(instance, &all) {
    bool is_generic = graph->nodes.items[instance->node].template &&
                      (!is_rust || map_get(&counts, instance->function) > 1);
    walker->states[instance->node].is_kept = !is_generic || !walker->states[instance->node].users;
  }
  for (size_t first = 0, count; first < all.count; first += count) {
    count = map_get(&counts, all.items[first].function);
    struct source_function *function =
        &walker->costs->functions.items[all.items[first].function - 1];
    function->inclusive_ns += stage_costs_total(cost_of_removing(walker, &all.items[first], count));
    if (count > 1)
      VECTOR_PUSH(&function->of_extra_instances,
                  (struct process_saving){
                      graph->process, cost_of_removing(walker, &all.items[first + 1], count - 1)});
  }
}

// ---- For callers

static void add_process(struct walker *walker, const struct compile_cost *process) {
  struct inclusive_costs *costs = walker->costs;
  call_graph_read(&costs->reader, process->id, &walker->graph);
  walker->states = memory_allocate(walker->graph.nodes.count + 1, sizeof *walker->states);
  walker->visit = 0;
  find_starts(walker);
  charge_origins(walker);
  if (costs->removal == WITH_REMOVAL_COSTS)
    measure_functions(walker);

  struct stage_costs charged = {0};
  VECTOR_FOR_EACH(node, &walker->graph.nodes)
    stage_costs_add(&charged, node->cost);
  add_wrapping(&costs->other_frontend_ns, process->frontend_ns - charged.frontend_ns);
  add_wrapping(&costs->unexplained_ns,
               process->llvm_ns - charged.optimizer_ns - charged.codegen_ns);
  costs->unexplained_processes += process->llvm_ns && !walker->graph.has_references;
  costs->frontend_is_estimated |= walker->graph.frontend_is_estimated;
  free(walker->states);
  call_graph_free(&walker->graph);
}

DEFINE_ORDER(costliest_first, struct origin,
             ASCENDING(stage_costs_total(b->cost), stage_costs_total(a->cost)), UP(function),
             UP(line))

void inclusive_costs_compute(struct inclusive_costs *costs) {
  const struct build_cost *build = costs->reader.cost;
  struct walker walker = {.costs = costs};
  VECTOR_FOR_EACH(process, &build->processes) {
    progress_show("following references", process - build->processes.items,
                  (int64_t)build->processes.count);
    if (!costs->processes || id_set_holds(costs->processes, process->id))
      add_process(&walker, process);
  }
  progress_clear();
  VECTOR_SORT(&costs->origins, costliest_first);
  map_free(&walker.function_numbers);
  map_free(&walker.origin_numbers);
  map_free(&walker.instances);
  VECTOR_FREE(&walker.found);
}

void inclusive_costs_free(struct inclusive_costs *costs) {
  VECTOR_FOR_EACH(function, &costs->functions) {
    VECTOR_FREE(&function->symbols);
    VECTOR_FREE(&function->of_extra_instances);
  }
  VECTOR_FOR_EACH(origin, &costs->origins)
    VECTOR_FREE(&origin->parts);
  VECTOR_FREE(&costs->functions);
  VECTOR_FREE(&costs->origins);
  call_graph_reader_free(&costs->reader);
}
