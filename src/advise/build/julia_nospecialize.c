// Proposes `@nospecialize` for a method that Julia compiled for many types of an argument.
//
// The method is then compiled once. What it calls with that argument is looked up at run time, and
// is still compiled for each type, so only the method's own code is claimed.
#include "advise/build/inclusive_claims.h"
#include "advise/jit/syntax.h"
#include "base/text.h"
#include "names/julia.h"

enum { LEAST_INSTANCES = 3, MOST_ARGUMENTS = 32 };

// A bit for each argument whose type is not the same in all instances.
static uint32_t varying_arguments(struct build_survey *survey,
                                  const struct source_function *function) {
  SCOPED(arena) arena = {0};
  struct slice first[MOST_ARGUMENTS] = {0};
  uint32_t varying = 0;
  VECTOR_FOR_EACH(symbol, &function->symbols) {
    const char *signature = SQL_TEXT(
        &arena, survey->recording, "SELECT signature FROM given_name WHERE symbol_id = ?", *symbol);
    for (unsigned i = 0; signature && i < MOST_ARGUMENTS; i++) {
      struct slice type = julia_argument_type(signature, i);
      if (!first[i].bytes)
        first[i] = type;
      else if (type.length != first[i].length ||
               memcmp(type.bytes, first[i].bytes, type.length) != 0)
        varying |= 1U << i;
    }
  }
  return varying;
}

// The definition whose line starts with `first`, which may be a macro such as @noinline.
static struct node definition_from(struct node first) {
  static const char types[] = "function_definition assignment";
  struct node macro = node_around(first, "macrocall_expression");
  return node_exists(macro) && node_span(macro).start == node_span(first).start
             ? node_find(macro, types)
             : node_around(first, types);
}

// The `f(x, y)` of a definition, without its `where` and its result's type. None if the method on
// that line has another name, as the body of one with keyword arguments has.
static struct node head_of(struct node definition, const char *name) {
  struct node head = node_find(node_child(definition, 0), "call_expression");
  const char *dot = strrchr(name, '.');
  return node_text_is(jit_callee(head), dot ? dot + 1 : name) ? head : (struct node){0};
}

// A loop would look up methods in each iteration. A static parameter, as in `x::T) where T`, makes
// Julia specialize all the same.
static bool suits(struct node definition, struct node head, struct node parameter) {
  struct node name = node_find(parameter, "identifier");
  if (!node_is(parameter,
               "identifier typed_expression splat_expression named_argument assignment") ||
      node_exists(node_find(parameter, "macrocall_expression")))
    return false;
  struct node where = node_around(head, "where_expression");
  NODE_FOR_EACH(each, node_holds(definition, where) ? parameter : (struct node){0})
    if (node_is(each, "identifier") && jit_mentions(node_child(where, node_count(where) - 1), each))
      return false;
  NODE_FOR_EACH(each, definition)
    if (node_is(each, "for_statement while_statement comprehension_expression generator") &&
        jit_mentions(each, name))
      return false;
  return true;
}

// Returns the names of the arguments that it has marked, or NULL.
static const char *mark_arguments(struct build_survey *survey, struct node definition,
                                  const char *name, uint32_t varying, splice_list *splices) {
  struct node head = head_of(definition, name), list = jit_arguments(head);
  struct node semicolon = node_token(list, ";");
  const char *names = NULL;
  unsigned position = 0;
  NODE_FOR_EACH_CHILD(parameter, list) {
    struct span span = node_span(parameter);
    if (position == MOST_ARGUMENTS ||
        (node_exists(semicolon) && span.start > node_span(semicolon).start))
      break;
    uint32_t from_here = varying >> position++;
    if (!(node_is(parameter, "splat_expression") ? from_here : from_here & 1))
      continue;
    if (!suits(definition, head, parameter)) { // the instances would stay apart by this one
      splices->count = 0;
      return NULL;
    }
    VECTOR_PUSH(splices, splice_insertion(head.source, span.start, "@nospecialize("));
    VECTOR_PUSH(splices, splice_insertion(head.source, span.end, ")"));
    const char *own = node_text(survey->arena, node_find(parameter, "identifier"));
    names = names ? arena_format(survey->arena, "%s` and `%s", names, own) : own;
  }
  return names;
}

static void propose_for(struct build_survey *survey, const struct source_function *function,
                        const char *name) {
  const struct call_node *node = &function->node;
  struct build_change change = {"template",
                                node->file,
                                node->line,
                                arena_format(survey->arena,
                                             "`%s` was compiled for %lld combinations of types",
                                             name, (long long)function->instances),
                                .promise = "check that it is not called in a hot loop: each use of "
                                           "such an argument is then dispatched "
                                           "at run time",
                                .subject = jit_cache_subject("julia", name)};
  struct node place = survey_node_at(survey, node->file, node->line);
  if (node_exists(place)) {
    const char *names = mark_arguments(survey, definition_from(place), name,
                                       varying_arguments(survey, function), &change.splices);
    if (!names) {
      VECTOR_FREE(&change.splices);
      return;
    }
    change.advice = arena_format(survey->arena, "mark `%s` with `@nospecialize`", names);
  } else {
    change.advice = "mark the arguments whose types vary with `@nospecialize`";
  }
  VECTOR_FOR_EACH(saving, &function->of_extra_instances)
    change_claim_stages(&change, saving->process, saving->ns,
                        (double)function->own_ns / (double)MAX(function->inclusive_ns, 1));
  survey_add(survey, change);
}

void propose_nospecialize(struct build_survey *survey) {
  SCOPED(inclusive_costs) costs = survey_inclusive_costs(survey, "julia", WITH_REMOVAL_COSTS);
  VECTOR_FOR_EACH(function, &costs.functions)
    if (function->node.is_users && function->instances >= LEAST_INSTANCES &&
        survey_is_worth(survey, function->own_ns))
      propose_for(survey, function, call_node_name(&costs.reader, &function->node));
}
