// Proposes `cache=True` for the functions that Numba compiled, so that later runs load them.
//
// It is one change for all of them. They share library code, which is compiled as long as any of
// them is.
#include "advise/build/inclusive_claims.h"
#include "advise/jit/numba_decorator.h"
#include "advise/jit/syntax.h"
#include "base/text.h"

#define NUMBA_DECORATORS "njit jit vectorize guvectorize cfunc stencil register_jitable"

static bool is_literal(struct node value) {
  return !node_exists(node_find(value, "identifier"));
}

// Whether a call gives Numba an option that may differ between runs. The first argument is the
// function or its signature. The call may also be `partial(njit, ...)`.
static bool has_varying_option(struct node call) {
  struct node arguments = jit_arguments(call), first = node_child(arguments, 0);
  if (!node_text_is(jit_callee(call), NUMBA_DECORATORS) &&
      !(node_text_is(jit_callee(call), "partial") &&
        node_exists(node_find_name(first, NUMBA_DECORATORS))))
    return false;
  NODE_FOR_EACH_CHILD(argument, arguments)
    if (node_is(argument, "keyword_argument")
            ? !node_text_is(node_field(argument, "name"), "cache") &&
                  !is_literal(node_field(argument, "value"))
            : node_is(argument, "list_splat dictionary_splat") ||
                  (!node_is_same(argument, first) && !is_literal(argument)))
      return true;
  return false;
}

// The key of Numba's cache leaves out the options, so a later run would get the code of the first
// run's. One such option rules out every function: a caller's code holds that of its callees, and
// a callee inherits options such as `error_model` and `fastmath` from its caller.
static bool options_may_vary(struct build_survey *survey, const struct inclusive_costs *costs) {
  SCOPED(map) seen = {0};
  VECTOR_FOR_EACH(function, &costs->functions) {
    const struct source *source =
        function->node.is_users ? survey_source(survey, function->node.file) : NULL;
    if (!source || !map_add(&seen, (uintptr_t)source))
      continue;
    struct node root = tree_root(source);
    NODE_FOR_EACH(each, root)
      if (has_varying_option(each))
        return true;
  }
  return false;
}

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
  SCOPED(inclusive_costs) costs = survey_inclusive_costs(survey, "numba", WITHOUT_REMOVAL_COSTS);
  if (options_may_vary(survey, &costs))
    return;
  struct build_change change = {
      "cache", .advice = "add `cache=True` to the decorators, so that later runs load the code",
      .promise = "the global variables that these functions read, and the NUMBA_ environment "
                 "variables, have the same values in each run. "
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
