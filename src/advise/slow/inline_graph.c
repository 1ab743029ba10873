#include "advise/slow/inline_graph.h"

#include <math.h>

enum { DEEPEST_CALL = 200, LEAST_LEVELS = 4, LEAST_COPIES = 64, CALL_WEIGHT = 4 };

static const double most_copies = 1e12;

struct builder {
  struct inline_graph graph;
  const struct evidence *evidence;
  struct map sizes; // instructions, by the hash of a symbol
  struct map calls; // the number of a call in its caller's list, by both functions
  VECTOR(size_t) finished;
};

static size_t function_of(struct builder *builder, const char *symbol) {
  uint64_t key = map_hash_string(symbol, 0);
  return VECTOR_INTERN(
             &builder->graph.functions, &builder->graph.numbers, key,
             (struct inlined_function){symbol, .weight = (double)map_get(&builder->sizes, key)}) -
         1;
}

// ---- Who calls whom
//
// LLVM mostly inlines from the leaves up, and then each remark is on the function that holds the
// call in the source. But it may inline always_inline functions from the root down: first all calls
// of one, and then all calls that those copies brought along. The remarks on those are on the root.

// The calls of one callee from one place in the source, or from all if there are no locations.
struct call_site {
  size_t callee;
  uint64_t count;
  const struct note *first;
};

typedef VECTOR(struct call_site) call_site_list;

static bool may_hold(struct spot definition, struct spot call) {
  return definition.file == call.file && definition.line <= call.line;
}

// The function that is defined last before the call, and whose copies account for its count. The
// instances of a template share their lines, and then it is the one that was inlined last.
static size_t find_caller(size_t function, const call_site_list *sites,
                          const struct call_site *site, const struct map *copies) {
  enum { LOOKED_AT = 100 };
  struct spot call = site->first->places[0];
  uint32_t line = may_hold(site->first->caller, call) ? site->first->caller.line : 0;
  if (strcmp(site->first->name, "AlwaysInline") != 0)
    return function;
  for (const struct call_site *earlier = site - MIN(site - sites->items, LOOKED_AT); earlier < site;
       earlier++) {
    uint64_t count = map_get(copies, earlier->callee);
    struct spot definition = earlier->first->other;
    bool fits =
        call.line ? may_hold(definition, call) && definition.line >= line : site->count > count;
    if (fits && earlier->callee != site->callee && count && site->count % count == 0) {
      function = earlier->callee;
      line = definition.line;
    }
  }
  return function;
}

static void read_remarks_on(struct builder *builder, size_t function) {
  SCOPED_LIST(call_site_list) sites = {0};
  SCOPED(map) numbers = {0}, copies = {0};
  const char *symbol = builder->graph.functions.items[function].symbol;
  VECTOR_FOR_EACH(each, &evidence_of_function(builder->evidence, symbol)->notes) {
    const struct note *note = *each;
    if (note->outcome != OUTCOME_INLINED || !note->callee)
      continue;
    size_t callee = function_of(builder, note->callee);
    struct spot call = note->places[0];
    map_count(&copies, callee);
    builder->graph.functions.items[callee].defined = note->other;
    builder->graph.functions.items[callee].is_forced = strcmp(note->name, "AlwaysInline") == 0;
    uint64_t key =
        map_mix(map_mix(callee + 1, (uintptr_t)call.file), (uint64_t)call.line << 32 | call.column);
    VECTOR_FIND_OR_PUSH(&sites, &numbers, key, (struct call_site){callee, 0, note})->count++;
  }
  VECTOR_FOR_EACH(site, &sites) {
    size_t caller = find_caller(function, &sites, site, &copies);
    struct inlined_call *call = VECTOR_FIND_OR_PUSH(
        &builder->graph.functions.items[caller].calls, &builder->calls,
        (uint64_t)caller << 32 | site->callee,
        (struct inlined_call){site->callee, .first = site->first, .told_by = function});
    if (call->told_by == function)
      call->count +=
          (double)site->count / (caller == function ? 1 : (double)map_get(&copies, caller));
  }
}

// ---- Weights and copies. A call that closes a cycle is left out of both.

static void weigh(struct builder *builder, size_t index, unsigned depth) {
  struct inlined_function *all = builder->graph.functions.items, *function = &all[index];
  function->finish = SIZE_MAX;
  VECTOR_FOR_EACH(call, &function->calls) {
    if (!all[call->callee].finish && depth < DEEPEST_CALL)
      weigh(builder, call->callee, depth + 1);
    if (all[call->callee].finish != SIZE_MAX)
      function->weight =
          fmin(function->weight + call->count * all[call->callee].weight, most_copies);
  }
  VECTOR_PUSH(&builder->finished, index);
  function->finish = builder->finished.count;
}

static void count_copies(struct builder *builder) {
  struct inlined_function *all = builder->graph.functions.items;
  all[0].copies = 1;
  for (size_t i = builder->finished.count; i-- > 0;) {
    const struct inlined_function *caller = &all[builder->finished.items[i]];
    VECTOR_FOR_EACH(call, &caller->calls) {
      struct inlined_function *callee = &all[call->callee];
      double copies = caller->copies * call->count;
      if (!callee->finish || callee->finish >= caller->finish)
        continue;
      callee->copies = fmin(callee->copies + copies, most_copies);
      if (copies > callee->copies_by_caller) {
        callee->copies_by_caller = copies;
        callee->caller = (size_t)(caller - all);
      }
    }
  }
}

struct inline_graph inline_graph_of(struct database *database, const struct evidence *evidence,
                                    int64_t module, const char *symbol) {
  struct builder builder = {.evidence = evidence};
  SQL_FOR_EACH(row, database,
               "SELECT text, instructions_before FROM function JOIN symbol ON symbol.id = symbol_id"
               " WHERE module_id = ? AND instructions_before BETWEEN 1 AND 1e9",
               module)
    map_put(&builder.sizes, column_hash(row, 0), (uint64_t)column_integer(row, 1));
  function_of(&builder, symbol);
  for (size_t i = 0; i < builder.graph.functions.count; i++)
    read_remarks_on(&builder, i);
  weigh(&builder, 0, 0);
  count_copies(&builder);
  map_free(&builder.sizes);
  map_free(&builder.calls);
  VECTOR_FREE(&builder.finished);
  return builder.graph;
}

void inline_graph_free(struct inline_graph *graph) {
  VECTOR_FOR_EACH(function, &graph->functions)
    VECTOR_FREE(&function->calls);
  VECTOR_FREE(&graph->functions);
  map_free(&graph->numbers);
}

double inline_graph_saving(const struct inline_graph *graph,
                           const struct inlined_function *function) {
  double saved = function->copies * (function->weight - CALL_WEIGHT) - function->weight;
  return fmin(fmax(saved / fmax(graph->functions.items[0].weight, 1), 0), 1);
}

// ---- Trees

static struct inline_tree chain_to(const struct inline_graph *graph,
                                   const struct inlined_function *leaf) {
  const struct inlined_function *all = graph->functions.items;
  struct inline_tree tree = {leaf, leaf, leaf, 0};
  double largest_factor = 1;
  for (const struct inlined_function *at = leaf; at != all; at = &all[at->caller]) {
    double factor = at->copies / all[at->caller].copies;
    largest_factor = fmax(largest_factor, factor);
    if (factor >= 1.5) {
      tree.levels++;
      tree.top = &all[at->caller];
    }
    if (inline_graph_saving(graph, at) > inline_graph_saving(graph, tree.cut))
      tree.cut = at;
  }
  // If one level makes most of the copies, that is just a function with many calls.
  bool is_tree = tree.levels >= LEAST_LEVELS && largest_factor * largest_factor <= leaf->copies &&
                 inline_graph_saving(graph, tree.cut) >= 0.5;
  return is_tree ? tree : (struct inline_tree){0};
}

struct inline_tree inline_graph_find_tree(const struct inline_graph *graph) {
  struct inline_tree best = {0};
  VECTOR_FOR_EACH(function, &graph->functions) {
    struct inline_tree tree =
        function->copies >= LEAST_COPIES ? chain_to(graph, function) : (struct inline_tree){0};
    best = tree.levels > best.levels ? tree : best;
  }
  return best;
}
