// Runs the steps of a comparison, and ranks what they find.
#include "compare/steps.h"

#include "base/progress.h"
#include "compare/equal_groups.h"
#include "names/names.h"

#include <math.h>
#include <pthread.h>

const struct optimization_words optimization_words[] = {
    {"vectorization", "loop-vectorize", "vectorized", "not-vectorized"},
    {"inlining", "inline", "inlined", "not-inlined"},
    {"unrolling", "loop-unroll", "unrolled", "not-unrolled"},
    {"loop-idiom", "loop-idiom", "replaced", "not-replaced"},
    {"slp-vectorization", "slp-vectorizer", "vectorized", "not-vectorized"},
    {"tail-recursion", "tailcallelim", "eliminated", "not-eliminated"},
};

uint32_t comparison_intern(struct comparison *comparison, const char *text) {
  uint32_t number = comparison_reserve_text(comparison, map_hash_string(text, 0));
  if (!comparison->texts.items[number - 1])
    comparison->texts.items[number - 1] = arena_string(&comparison->arena, text);
  return number;
}

uint32_t comparison_reserve_text(struct comparison *comparison, uint64_t hash) {
  return (uint32_t)VECTOR_INTERN(&comparison->texts, &comparison->text_index, hash, NULL);
}

struct side_work {
  void (*work)(void *state, enum side side);
  void *state;
};

static void *work_on_old(void *argument) {
  const struct side_work *job = argument;
  job->work(job->state, OLD);
  return NULL;
}

void on_both_sides(void (*work)(void *state, enum side side), void *state) {
  pthread_t thread;
  struct side_work job = {work, state};
  bool is_started = pthread_create(&thread, NULL, work_on_old, &job) == 0;
  work(state, NEW);
  if (is_started)
    pthread_join(thread, NULL);
  else
    work(state, OLD);
}

const char *comparison_short_name(struct comparison *comparison, uint32_t symbol) {
  if (!symbol)
    return NULL;
  if (!comparison_text(comparison, symbol))
    equal_groups_read_text(comparison, symbol);
  SCOPED(buffer) name = {0};
  names_source(&name, comparison_text(comparison, symbol));
  name.length = names_length_before_parameters(buffer_string(&name));
  return comparison_text(comparison, comparison_intern(comparison, buffer_string(&name)));
}

// All changes are weighed in bytes of code. A share of the whole compile counts as that share of
// the code, and a change for the better counts half.
static double weigh(const struct comparison *comparison, const struct change *change) {
  static const double worth[OPTIMIZATIONS] = {1000, 100, 20, 60, 40, 60};
  double scale = comparison->measure == SIZE_INSTRUCTIONS ? 4 : 1;
  double amount = (double)change->values[NEW] - (double)change->values[OLD];
  if (change->kind == CHANGE_TIME || change->kind == CHANGE_FRONT_END) {
    amount = change->function == WHOLE_BUILD ? (double)comparison->time.change_ns : amount;
    amount *= fmax(scale * (double)comparison->total_size[OLD], 1000) /
              fmax((double)comparison->total_ns[OLD] + (double)comparison->front_end.ns[OLD], 1);
  } else if (change->kind == CHANGE_OPTIMIZATION) {
    amount = (amount ? -amount : 0.2) * worth[change->optimization];
  } else if (change->kind != CHANGE_STACK) {
    amount *= scale;
  }
  return amount < 0 ? -amount / 2 : amount;
}

static int weightiest_first(const void *first, const void *second) {
  const struct change *a = first, *b = second;
  return a->run_rank != b->run_rank   ? ASCENDING(b->run_rank, a->run_rank)
         : a->rank != b->rank         ? ASCENDING(b->rank, a->rank)
         : a->function != b->function ? ASCENDING(a->function, b->function)
         : a->kind != b->kind         ? ASCENDING(a->kind, b->kind)
         : a->module != b->module     ? strcmp(a->module, b->module)
         : a->callee != b->callee     ? ASCENDING(a->callee, b->callee)
                                      : ASCENDING(a->places[NEW].line, b->places[NEW].line);
}

static bool is_lost_vectorization(const struct change *change) {
  return change->kind == CHANGE_OPTIMIZATION &&
         change->optimization == OPTIMIZATION_VECTORIZATION &&
         change->values[NEW] < change->values[OLD];
}

// A lost vectorization comes before the savings in size and time that it brings.
static void rank(struct comparison *comparison) {
  SCOPED(map) savings = {0};
  VECTOR_FOR_EACH(change, &comparison->changes) {
    change->rank = weigh(comparison, change);
    if (change->kind != CHANGE_OPTIMIZATION && change->values[NEW] < change->values[OLD])
      map_put(&savings, change->function,
              map_get(&savings, change->function) + 1 + (uint64_t)fmin(change->rank, 1e15));
  }
  VECTOR_FOR_EACH(change, &comparison->changes)
    if (is_lost_vectorization(change))
      change->rank += (double)map_get(&savings, change->function);
}

bool comparison_open(struct comparison *comparison, struct database *old, struct database *new,
                     struct error *error) {
  *comparison = (struct comparison){{old, new}, .readers = {{.database = old}, {.database = new}}};
  units_pair(comparison);
  links_open(comparison);
  gaps_find(comparison);
  functions_pair(comparison);
  optimizations_compare(comparison);
  sizes_compare(comparison);
  same_size_compare(comparison);
  objects_compare(comparison);
  links_compare(comparison);
  times_compare(comparison);
  front_ends_compare(comparison);
  times_report_total(comparison);
  rank(comparison);
  run_times_compare(comparison);
  VECTOR_SORT(&comparison->changes, weightiest_first);
  progress_clear();
  return comparison_check(comparison, error);
}

void comparison_explain(struct comparison *comparison, size_t count) {
  times_explain(comparison, count);
  for (size_t i = 0; i < count; i++) {
    struct change *change = &comparison->changes.items[i];
    if (change->kind != CHANGE_TIME && change->kind != CHANGE_OPTIMIZATION &&
        change->kind != CHANGE_RUN_TIME && change->kind != CHANGE_INPUT &&
        change->function != NO_FUNCTION)
      sizes_explain(comparison, change);
  }
}

bool comparison_check(const struct comparison *comparison, struct error *error) {
  return database_check(comparison->databases[OLD], error) &&
         database_check(comparison->databases[NEW], error);
}

void comparison_free(struct comparison *comparison) {
  for (enum side side = OLD; side < SIDES; side++) {
    remark_reader_free(&comparison->readers[side]);
    map_free(&comparison->module_of[side]);
    id_table_free(&comparison->function_of[side]);
  }
  links_close(comparison);
  VECTOR_FREE(&comparison->units);
  VECTOR_FREE(&comparison->modules);
  VECTOR_FREE(&comparison->functions);
  VECTOR_FREE(&comparison->texts);
  VECTOR_FREE(&comparison->changes);
  VECTOR_FREE(&comparison->gaps);
  map_free(&comparison->unit_index);
  map_free(&comparison->function_index);
  map_free(&comparison->text_index);
  map_free(&comparison->unread_texts);
  arena_free(&comparison->arena);
}
