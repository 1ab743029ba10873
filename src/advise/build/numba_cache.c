// Proposes `cache=True` for the functions that Numba compiled, so that later runs load them.
//
// It is one change for all of them. They share library code, which is compiled as long as any of
// them is.
#include "advise/build/inclusive_claims.h"
#include "advise/jit/numba_decorator.h"
#include "base/text.h"

// Numba keys its cache by the types of the arguments, and the type of a compiled function is new in
// each run. It also refuses to cache a function that holds an address, as of a ctypes function.
static bool can_be_cached(struct build_survey *survey, const struct source_function *function,
                          struct node decorator) {
  VECTOR_FOR_EACH(symbol, &function->symbols)
    if (SQL_RUN(survey->recording,
                "SELECT instr(name, 'Dispatcher(') OR instr(name, 'instance.jitclass')"
                " FROM given_name WHERE symbol_id = ?",
                *symbol))
      return false;
  struct node definition = node_around(decorator, "decorated_definition");
  return !node_exists(numba_option(decorator, "cache")) &&
         !node_exists(node_around(definition, "function_definition")) && // a closure
         !node_exists(node_find_name(definition, "ctypes cffi"));
}

void propose_numba_cache(struct build_survey *survey) {
  SCOPED(inclusive_costs) costs = survey_inclusive_costs(survey, "numba");
  struct build_change change = {
      "cache", .advice = "add `cache=True` to the decorators, so that later runs load the code",
      .promise = "the global variables that these functions read have the same values in each run. "
                 "After you edit a function that they call in another file, delete __pycache__",
      .subject = jit_cache_subject("numba", ""), .needs_cache = true};
  SCOPED(map) edited = {0}; // the decorators. A parallel loop has that of the function around it
  const char *costliest = NULL;
  VECTOR_FOR_EACH(origin, &costs.origins) {
    const struct source_function *function = &costs.functions.items[origin->function];
    const struct call_node *node = &function->node;
    struct node decorator = numba_decorator_around(survey_node_at(survey, node->file, node->line));
    if (!node->is_users || (survey->is_local && !node_exists(decorator)) ||
        !can_be_cached(survey, function, decorator))
      continue;
    if (!costliest) {
      costliest = call_node_name(&costs.reader, node);
      change.file = node->file;
      change.line = node->line;
    }
    uint64_t key = node_exists(decorator) ? (uintptr_t)decorator.raw.id : origin->function;
    if (map_add(&edited, key) && node_exists(decorator))
      VECTOR_PUSH(&change.splices, numba_set_option(survey->arena, decorator, "cache", "True"));
    VECTOR_FOR_EACH(part, &origin->parts) {
      change_claim_stages(&change, part->process, part->own, 1);
      change_claim_stages(&change, part->process, part->pulled_in, 1);
    }
  }
  if (!costliest)
    return;
  change.cause =
      edited.count == 1
          ? arena_format(survey->arena, "each run compiles `%s` again", costliest)
          : arena_format(survey->arena, "each run compiles `%s` and %lld other function%s again",
                         costliest, COUNTED(edited.count - 1));
  survey_add(survey, change);
}
