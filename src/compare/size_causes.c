// Adds up the changes of size by their causes: one callee that is now inlined in fifty functions,
// or fifty new instances of one template, are one cause.
#include "compare/steps.h"

#include "base/text.h"
#include "names/names.h"

struct total {
  const char *text;
  int64_t bytes, count;
};

DEFINE_ORDER(largest_first, struct total, DOWN(bytes), strcmp(a->text, b->text))

static int64_t growth_of(const struct change *change) {
  return (int64_t)((uint64_t)change->values[NEW] - (uint64_t)change->values[OLD]);
}

// The template of which the change adds or removes an instance, or NULL.
static const char *template_of(struct comparison *comparison, const struct change *change) {
  if (change->kind != CHANGE_ADDED && change->kind != CHANGE_REMOVED)
    return NULL;
  const struct paired_function *function = &comparison->functions.items[change->function];
  enum side side = change->kind == CHANGE_ADDED ? NEW : OLD;
  return function->is_generic && growth_of(change)
             ? SQL_TEXT(&comparison->arena, comparison->databases[side],
                        "SELECT t.text FROM function f JOIN symbol s ON s.id = symbol_id"
                        " JOIN template t ON t.id = template_id WHERE f.id = ?",
                        function->on[side].id)
             : NULL;
}

void size_causes_find_instances(struct comparison *comparison) {
  SCOPED_VECTOR(struct total) totals = {0};
  SCOPED(map) numbers = {0}, of_change = {0};
  VECTOR_FOR_EACH(change, &comparison->changes) {
    const char *template = template_of(comparison, change);
    if (!template)
      continue;
    uint64_t number = VECTOR_INTERN(&totals, &numbers, map_hash_string(template, change->kind),
                                    (struct total){.text = template});
    totals.items[number - 1].bytes += llabs(growth_of(change));
    totals.items[number - 1].count++;
    map_put(&of_change, (uintptr_t)change, number);
  }
  VECTOR_FOR_EACH(change, &comparison->changes) {
    const struct total *total = VECTOR_FIND(&totals, &of_change, (uintptr_t)change);
    if (!total)
      continue;
    const char *state = change->kind == CHANGE_ADDED ? "new" : "removed";
    change->name = total->text;
    change->cause =
        total->count == 1
            ? arena_format(&comparison->arena, "a %s instance of %s", state, total->text)
            : arena_format(&comparison->arena, "one of %lld %s instances of %s, with %s %s in all",
                           (long long)total->count, state, total->text,
                           text_count(total->bytes).text, size_measure_name(comparison->measure));
  }
}

// NULL if it is no change of size.
static const char *cause_of(struct comparison *comparison, struct change *change) {
  struct arena *arena = &comparison->arena;
  if (change->kind == CHANGE_DATA && !change->name)
    return arena_format(arena, "the data of %s", change->module);
  if (change->kind == CHANGE_DATA || change->kind == CHANGE_LINKED)
    return arena_format(arena, "%s%s",
                        change->kind == CHANGE_DATA && change->symbol ? "the table or variable "
                                                                      : "",
                        change->name);
  if (change->kind != CHANGE_SIZE && change->kind != CHANGE_ADDED && change->kind != CHANGE_REMOVED)
    return NULL;
  if (change->name)
    return arena_format(arena, "instances of %s", change->name);
  const struct paired_function *function = &comparison->functions.items[change->function];
  enum side side = function->on[NEW].id ? NEW : OLD;
  const char *name =
      remark_reader_function(&comparison->readers[side], function->on[side].id)->name;
  name = name ? arena_copy(arena, name, names_length_before_parameters(name)) : "";
  sizes_explain(comparison, change);
  const char *pass = change->pass ? change->pass : "";
  if (function_has_more_instances(function))
    return arena_format(arena, "instances of %s", name);
  if (strcmp(pass, "inline") == 0 && change->values[OLD] && change->values[NEW])
    return arena_format(arena,
                        function->clue.kind == CLUE_CALLEE_EDITED ? "the inlined copies of %s"
                                                                  : "inlining %s",
                        comparison_short_name(comparison, function->clue.callee));
  if (strcmp(pass, "inline") == 0 && !change->values[NEW]) // which offsets what its copies cost
    return arena_format(arena, "inlining %s", name);
  return arena_format(arena, "%s%s",
                      strcmp(pass, "loop-unroll") == 0      ? "unrolling a loop in "
                      : strcmp(pass, "loop-vectorize") == 0 ? "vectorizing a loop in "
                      : change->kind == CHANGE_ADDED        ? "the new function "
                                                            : "the function ",
                      name);
}

void size_causes_append(struct comparison *comparison, struct buffer *out) {
  enum { MOST_NAMED = 3, LEAST_PART_OF_LARGEST = 10 };
  SCOPED_VECTOR(struct total) totals = {0};
  SCOPED(map) numbers = {0};
  VECTOR_FOR_EACH(change, &comparison->changes) {
    const char *cause = cause_of(comparison, change);
    if (cause)
      add_wrapping(&VECTOR_FIND_OR_PUSH(&totals, &numbers, map_hash_string(cause, 0),
                                        (struct total){.text = cause})
                        ->bytes,
                   growth_of(change));
  }
  VECTOR_SORT(&totals, largest_first);
  for (size_t i = 0; i < MIN(totals.count, MOST_NAMED) && totals.items[i].bytes > 0 &&
                     totals.items[i].bytes >= totals.items[0].bytes / LEAST_PART_OF_LARGEST;
       i++)
    buffer_format(out, "%s%s (+%s)", i ? ", " : "; mainly ", totals.items[i].text,
                  text_count(totals.items[i].bytes).text);
}
