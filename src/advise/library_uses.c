#include "advise/library_uses.h"

#include "base/text.h"

enum {
  MOST_FUNCTIONS = 150000, // following their references takes about half a second
  // With fewer, it is one function that is slow, and the passes on that tell more.
  LEAST_PULLED_IN = 5,
  LEAST_NS = 1000000,
};

DEFINE_ORDER(costliest_process_first, struct compile_cost, DOWN(llvm_ns), UP(id))

// A C compile has no library code, so it takes none of the budget.
static void choose_processes(struct id_set *chosen, struct database *recording,
                             const struct build_cost *cost, const struct id_set *modules) {
  SCOPED(map) wanted = {0};
  VECTOR_FOR_EACH(module, &cost->modules)
    if (!modules || id_set_holds(modules, module->id))
      map_add(&wanted, (uint64_t)module->process);
  SCOPED_VECTOR(struct compile_cost) processes = {0};
  VECTOR_APPEND(&processes, &cost->processes);
  VECTOR_SORT(&processes, costliest_process_first);
  int64_t functions = 0;
  VECTOR_FOR_EACH(process, &processes) {
    if (functions >= MOST_FUNCTIONS || !map_get(&wanted, (uint64_t)process->id) ||
        SQL_RUN(recording, "SELECT subject GLOB '*.c' FROM process WHERE id = ?", process->id))
      continue;
    map_add(&chosen->ids, (uint64_t)process->id);
    functions += SQL_RUN(recording,
                         "SELECT count(*) FROM module m JOIN function ON module_id = m.id"
                         " WHERE process_id = ?",
                         process->id);
  }
}

static const char *general_advice(const struct library_use *use) {
  const char *host = use->function->host;
  if (use->origin->parts.count > 1 && strcmp(host, "clang") == 0)
    return "move this use out of the header, into a function that one source file defines";
  if (use->function->instances > 1 && strcmp(host, "julia") != 0)
    return "move this use into a function that does not depend on the type parameters, or use "
           "fewer types";
  if (strcmp(host, "numba") == 0)
    return "write it as a plain loop, or give the function `cache=True`";
  if (strcmp(host, "julia") == 0)
    return "use a simpler function, or move the code into a package that precompiles it";
  return "use something simpler, or move this use into a file or crate that is seldom rebuilt";
}

static void explain(struct library_use *use, struct call_graph_reader *reader) {
  const struct origin *origin = use->origin;
  const char *callee = call_node_name(reader, &origin->callee);
  use->function_name = call_node_name(reader, &use->function->node);
  use->rule = library_rule_for(use->function->host, callee);
  use->advice = use->rule ? use->rule->advice : general_advice(use);

  SCOPED(buffer) cause = {0};
  if (origin->line)
    buffer_format(&cause, "line %u pulls in ", origin->line);
  else if (use->function->node.is_users)
    buffer_format(&cause, "`%s` pulls in ", use->function_name);
  else
    buffer_format(&cause, "`%s`, called from the top level or by dynamic dispatch, pulls in ",
                  use->function_name);
  if (use->rule)
    buffer_format(&cause, "%s: ", use->rule->what);
  buffer_format(&cause, "%s library functions, most of them through `%s`",
                text_count(origin->pulled_in).text, callee);
  if (origin->parts.count > 1)
    buffer_format(&cause, ", in %zu compiles", origin->parts.count);
  if (use->function->instances > 1)
    buffer_format(&cause, ", for %lld instances", (long long)use->function->instances);
  int64_t shared_ns = stage_costs_total(origin->cost) - origin->only_ns;
  if (shared_ns > use->ns / 5)
    buffer_format(&cause, ". %s of that is its part of what other lines need too",
                  text_duration(shared_ns).text);
  use->cause = arena_string(reader->arena, buffer_string(&cause));
}

DEFINE_ORDER(costliest_use_first, struct library_use, DOWN(ns), UP(origin))

void library_uses_find(struct library_uses *uses, struct database *recording,
                       const struct build_cost *cost, const struct id_set *modules,
                       struct arena *arena) {
  struct id_set processes = {.restricted = true};
  choose_processes(&processes, recording, cost, modules);
  *uses = (struct library_uses){.costs = {.reader = {recording, cost, .arena = arena},
                                          .processes = &processes,
                                          .removal = WITHOUT_REMOVAL_COSTS}};
  inclusive_costs_compute(&uses->costs);
  uses->costs.processes = NULL;
  map_free(&processes.ids);
  VECTOR_FOR_EACH(origin, &uses->costs.origins) {
    struct library_use use = {origin, &uses->costs.functions.items[origin->function],
                              .ns = stage_costs_total(origin->cost) - origin->own_ns};
    // A line far under the share of a cause may still matter, with others of its kind.
    // In Julia, a call at the top level of a script is in no function of the user's.
    bool is_users = use.function->node.is_users || strcmp(use.function->host, "julia") == 0;
    if (!is_users || !origin_has_costly_callee(origin) || origin->pulled_in < LEAST_PULLED_IN ||
        use.ns < LEAST_NS || cost_share(cost, use.ns) < LEAST_CAUSE_SHARE / 10)
      continue;
    explain(&use, &uses->costs.reader);
    VECTOR_PUSH(&uses->all, use);
  }
  VECTOR_SORT(&uses->all, costliest_use_first);
}

void library_uses_free(struct library_uses *uses) {
  inclusive_costs_free(&uses->costs);
  VECTOR_FREE(&uses->all);
}
