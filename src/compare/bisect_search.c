// Narrows a failure down: to the modules that must be optimized for it, to their functions, and to
// the first pass run on each after which the test fails.
#include "base/path.h"
#include "base/text.h"
#include "compare/bisect.h"

#include <unistd.h>

enum { LARGEST_SET = 12 };

#define INCONSISTENT                                                                               \
  "no small set of %ss explains the failure. The test may be flaky, or depend on where things "    \
  "lie in "                                                                                        \
  "memory; try -fsanitize=address,undefined"

// ---- The search for a set

static bool set_fails(struct bisect *bisect, const struct search *search, const bool *is_needed,
                      size_t first_count) {
  SCOPED(plan) plan = {0};
  SCOPED_MEMORY bool *is_chosen = memory_allocate(search->count, sizeof *is_chosen);
  for (size_t i = 0; i < search->count; i++)
    is_chosen[i] = is_needed[i] || i < first_count;
  search->make_plan(bisect, search->items, search->count, is_chosen, &plan);
  return bisect_fails(bisect, &plan);
}

// The shortest start of the list that fails ends in an item that is needed. If the needed items do
// not fail by themselves, another one stands before the last. So k of n items take k log n trials.
const bool *bisect_minimal_set(struct bisect *bisect, const struct search *search) {
  bool *is_needed = memset(arena_allocate(bisect->arena, search->count), 0, search->count);
  size_t failing = search->count;
  for (unsigned found = 0; found < LARGEST_SET && failing; found++, failing--) {
    size_t guess = found ? 0 : search->likely_count;
    for (size_t passing = 0; failing - passing > 1; guess = 0) {
      size_t middle = guess && guess < failing ? guess : (passing + failing) / 2;
      bisect->activity = BISECT_TEXT("%lld %s%s left", (long long)(failing - passing), search->noun,
                                     text_plural((int64_t)(failing - passing)));
      *(set_fails(bisect, search, is_needed, middle) ? &failing : &passing) = middle;
    }
    is_needed[failing - 1] = true;
    if (set_fails(bisect, search, is_needed, 0))
      return bisect->has_stopped ? NULL : is_needed;
    if (!set_fails(bisect, search, is_needed, failing - 1))
      break;
  }
  return NULL;
}

// ---- Modules

static void leave_out(const struct bisect *bisect, const struct bisect_module *module,
                      struct plan *plan) {
  if (bisect_has_old_objects(module))
    plan_add(plan, module->key, module->key, ORDER_USE_OLD_OBJECTS, true);
  if (!bisect->is_by_time && !module->is_unoptimized)
    plan_add(plan, module->key, module->key, ORDER_SKIP, true);
}

void bisect_plan_modules(struct bisect *bisect, struct plan *plan) {
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (!map_get(&bisect->culprit_modules, module->key))
      leave_out(bisect, module, plan);
}

static void plan_chosen_modules(struct bisect *bisect, const void *items, size_t count,
                                const bool *is_chosen, struct plan *plan) {
  const struct bisect_module *const *modules = items;
  for (size_t i = 0; i < count; i++)
    if (!is_chosen[i])
      leave_out(bisect, modules[i], plan);
}

static const char *joined(struct bisect *bisect, const char *list, const char *name) {
  return list ? BISECT_TEXT("%s and %s", list, name) : name;
}

bool bisect_find_modules(struct bisect *bisect) {
  SCOPED_VECTOR(const struct bisect_module *) modules = {0};
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (bisect_has_old_objects(module) || (!bisect->is_by_time && !module->is_unoptimized))
      VECTOR_PUSH(&modules, module);
  if (!modules.count) // only by time: then the profile finds the module
    return true;
  struct search search = {"module", modules.count, 0, plan_chosen_modules, modules.items};
  const bool *is_needed = bisect_minimal_set(bisect, &search);
  if (!is_needed)
    return bisect_stop(bisect, INCONSISTENT, search.noun);
  const char *names = NULL;
  for (size_t i = 0; i < modules.count; i++)
    if (is_needed[i]) {
      map_add(&bisect->culprit_modules, modules.items[i]->key);
      names = joined(bisect, names, bisect_module_name(bisect, modules.items[i]));
    }
  bisect_log(bisect, "the failure needs %s (of %lld module%s)", names, COUNTED(modules.count));
  return true;
}

// ---- Functions

static void plan_no_functions(struct bisect *bisect, struct plan *plan) {
  bisect_plan_modules(bisect, plan);
  MAP_FOR_EACH(module, &bisect->culprit_modules)
    plan_add(plan, module->key, module->key, ORDER_SKIP, true);
}

static void plan_limit(const struct bisect *bisect, uint64_t function, uint64_t step,
                       struct plan *plan) {
  plan_add(plan, bisect_function(&bisect->new, function)->module, function, ORDER_LIMIT, step);
}

void bisect_plan_functions(struct bisect *bisect, struct plan *plan) {
  plan_no_functions(bisect, plan);
  MAP_FOR_EACH(function, &bisect->culprit_functions)
    plan_limit(bisect, function->key, BISECT_ALL_STEPS, plan);
}

static void plan_chosen_functions(struct bisect *bisect, const void *items, size_t count,
                                  const bool *is_chosen, struct plan *plan) {
  const struct bisect_function *const *functions = items;
  plan_no_functions(bisect, plan);
  for (size_t i = 0; i < count; i++)
    if (is_chosen[i])
      plan_limit(bisect, functions[i]->key, BISECT_ALL_STEPS, plan);
}

static bool find_functions(struct bisect *bisect) {
  SCOPED_VECTOR(const struct bisect_function *) functions = {0};
  VECTOR_FOR_EACH(function, &bisect->new.functions)
    if (map_get(&bisect->culprit_modules, function->module))
      VECTOR_PUSH(&functions, function);
  struct search search = {"function", functions.count, 0, plan_chosen_functions, functions.items};
  const bool *is_needed = bisect_minimal_set(bisect, &search);
  if (!is_needed)
    return bisect_stop(bisect, INCONSISTENT, search.noun);
  const char *names = NULL;
  for (size_t i = 0; i < functions.count; i++)
    if (is_needed[i]) {
      map_add(&bisect->culprit_functions, functions.items[i]->key);
      names = joined(bisect, names, bisect_function_name(bisect, functions.items[i]));
    }
  size_t count = functions.count - bisect->culprit_modules.count;
  if (count)
    bisect_log(bisect, "the failure needs %s (of %lld function%s)", names, COUNTED(count));
  return true;
}

// ---- Findings

struct bisect_place bisect_place_of(struct bisect *bisect, const struct bisect_build *build,
                                    const struct report_record *record) {
  const char *file = record->texts[0];
  return (struct bisect_place){file[0] ? path_resolve(bisect->arena, build->build.folder, file)
                                       : NULL,
                               record->is.line, record->texts[1], .weight = record->is.number};
}

bool bisect_names_inlined(const struct report_record *record,
                          const struct bisect_function *function) {
  return function->file && function->line == record->is.line &&
         strcmp(path_basename(function->file), path_basename(record->texts[0])) == 0;
}

DEFINE_ORDER(heaviest_first, struct bisect_place, DOWN(weight), UP(line))

struct bisect_finding *bisect_add_finding(struct bisect *bisect, const struct bisect_build *build,
                                          const struct report_record *run,
                                          const struct report *dump) {
  struct bisect_finding finding = {bisect_function(build, run->is.subject)->module,
                                   run->is.subject,
                                   .symbol = run->texts[1][0] ? run->texts[1] : NULL,
                                   .pass = run->texts[0],
                                   .step = run->is.number,
                                   .run_of_pass = run->is.other_line};
  FOR_EACH_RECORD(record, dump, BISECT_LINE)
  VECTOR_PUSH(&finding.changed, bisect_place_of(bisect, build, record));
  VECTOR_SORT(&finding.changed, heaviest_first);
  // A module pass may change many functions.
  FOR_EACH_RECORD(record, dump, BISECT_CHANGE)
  if (!finding.before || !finding.symbol) {
    finding.before = BISECT_TEXT("%s%s", finding.before ?: "", record->texts[0]);
    finding.after = BISECT_TEXT("%s%s", finding.after ?: "", record->texts[2]);
  }
  VECTOR_PUSH(&bisect->findings, finding);
  return VECTOR_LAST(&bisect->findings);
}

// ---- Pass runs

// Lets the first `count` runs happen. The functions in `limits` keep the steps that it has.
static void plan_runs(struct bisect *bisect, const struct map *limits, const record_list *runs,
                      size_t count, struct plan *plan) {
  plan_no_functions(bisect, plan);
  MAP_FOR_EACH(function, &bisect->culprit_functions) {
    uint64_t limit = map_get(limits, function->key);
    for (size_t i = 0; i < count; i++)
      if (runs->items[i].is.subject == function->key)
        limit = MAX(limit, runs->items[i].is.number);
    if (limit)
      plan_limit(bisect, function->key, limit, plan);
  }
}

// The count of runs to try between these two, or 0 if there is none. LLVM crashes if its pipeline
// is cut off at certain points. Those come in stretches, so this moves ever further from the
// middle.
static size_t next_count(size_t passing, size_t failing, const struct map *unbuildable) {
  size_t middle = (passing + failing) / 2;
  for (size_t distance = 0; distance < failing - passing; distance = 2 * distance + 1) {
    size_t below = MAX(middle - MIN(distance, middle), passing + 1);
    size_t above = MIN(middle + distance, failing - 1);
    if (below < failing && !map_get(unbuildable, below))
      return below;
    if (above > passing && !map_get(unbuildable, above))
      return above;
  }
  return 0;
}

// Returns how many of the runs it takes to fail, and adds a finding for the last of those.
static size_t find_last_run(struct bisect *bisect, const struct map *limits,
                            const record_list *runs) {
  SCOPED(map) unbuildable = {0};
  size_t passing = 0, failing = runs->count;
  for (size_t count;
       !bisect->has_stopped && (count = next_count(passing, failing, &unbuildable));) {
    SCOPED(plan) plan = {0};
    bisect->activity = BISECT_TEXT("%zu pass runs left", failing - passing);
    plan_runs(bisect, limits, runs, count, &plan);
    bool fails = bisect_fails(bisect, &plan);
    if (bisect_forgive_build(bisect))
      map_add(&unbuildable, count);
    else
      *(fails ? &failing : &passing) = count;
  }
  if (failing - passing > 1 && !bisect->has_stopped)
    row_notes_warn(
        bisect->notes,
        "the build fails if it is cut off within the %zu pass runs from %s to %s, so any "
        "of those may be the one",
        failing - passing, runs->items[passing].texts[0], runs->items[failing - 1].texts[0]);
  SCOPED(plan) plan = {0};
  const struct report_record *run = &runs->items[failing - 1];
  uint64_t function = run->is.subject;
  plan_runs(bisect, limits, runs, failing, &plan);
  plan_add(&plan, bisect_function(&bisect->new, function)->module, function, ORDER_DUMP,
           run->is.number);
  plan.dumped_symbol = run->texts[1];
  bisect->activity = "checking the pass run";
  if (!bisect_fails_in_runs(bisect, &plan, BISECT_CAREFUL_RUNS))
    return bisect_stop(bisect, INCONSISTENT, "pass run");
  bisect_add_finding(bisect, &bisect->new, run, bisect_report(bisect, &bisect->new, &plan));
  bisect_log(bisect, "it first fails after %s (of %lld pass run%s)", run->texts[0],
             COUNTED(runs->count));
  return failing;
}

// Modules are compiled apart, so any order among them will do.
DEFINE_ORDER(as_they_ran, struct report_record,
             ASCENDING(a->is.number >> BISECT_PHASE_SHIFT, b->is.number >> BISECT_PHASE_SHIFT),
             UP(is.key), UP(is.hash), UP(is.subject), UP(is.number))

// A function that was inlined into the culprit had to be optimized only to be inlined, and module
// passes only prepare the way. So those get no search of their own.
static bool only_prepares(const struct bisect_function *function, const struct report *report,
                          uint64_t culprit) {
  FOR_EACH_RECORD(record, report, BISECT_INLINED)
  if (record->is.subject == culprit && bisect_names_inlined(record, function))
    return true;
  return !function->symbol;
}

static bool find_runs(struct bisect *bisect) {
  SCOPED(plan) plan = {0};
  SCOPED(map) limits = {0};
  SCOPED_LIST(record_list) runs = {0};
  bisect_plan_functions(bisect, &plan);
  const struct report *report = bisect_report(bisect, &bisect->new, &plan);
  FOR_EACH_RECORD(record, report, BISECT_RUN)
  if (map_get(&bisect->culprit_functions, record->is.subject))
    VECTOR_PUSH(&runs, *record);
  VECTOR_SORT(&runs, as_they_ran);
  if (!runs.count)
    return bisect_stop(bisect, INCONSISTENT, "pass run");
  while (runs.count) {
    size_t count = find_last_run(bisect, &limits, &runs);
    if (bisect->has_stopped)
      return false;
    uint64_t culprit = runs.items[count - 1].is.subject;
    runs.count = 0;
    for (size_t i = 0; i < count; i++) {
      const struct report_record run = runs.items[i];
      const struct bisect_function *function = bisect_function(&bisect->new, run.is.subject);
      bool is_portable = !bisect_module(&bisect->new, function->module)->identifier;
      if (function->key != culprit && (is_portable || !only_prepares(function, report, culprit))) {
        runs.items[runs.count++] = run;
        continue;
      }
      uint64_t limit = map_get(&limits, function->key);
      if (function->key != culprit && !limit)
        VECTOR_PUSH(&bisect->also_needed, bisect_function_name(bisect, function));
      map_put(&limits, function->key, MAX(limit, run.is.number));
    }
  }
  return true;
}

// ---- All the steps

static bool make_scratch(struct bisect *bisect) {
  SCOPED_LIST(string_list) folders = {0};
  build_list_folders(&bisect->new.build, &folders);
  if (bisect->old.build.command)
    build_list_folders(&bisect->old.build, &folders);
  for (const char *const *word = bisect->test.words + 1; *word; word++)
    build_add_place(&bisect->new.build, bisect->test.folder, *word, &folders);
  VECTOR_PUSH(&folders, bisect->test.folder);
  if (!scratch_create(&bisect->scratch, &folders, bisect->error))
    return false;
  bisect->new.folder = BISECT_TEXT("%s/new", bisect->scratch.folder);
  bisect->old.folder = BISECT_TEXT("%s/old", bisect->scratch.folder);
  return benchmark_keep_input(&bisect->test, &bisect->scratch, bisect->error);
}

// False, with no error, if they cannot stand for the old build.
static bool check_old_objects(struct bisect *bisect) {
  SCOPED(plan) plan = {0};
  bisect_plan_modules(bisect, &plan);
  struct bisect_tree *tree = bisect_build(bisect, &bisect->new, &plan);
  if (tree && bisect_check_ends(bisect, &tree->contender, "with the old build's object files"))
    return true;
  // If they are no faster, the slowdown may come from the link, as with LTO.
  bisect->build_has_failed |= bisect->slowdown > 0;
  if (!bisect_forgive_build(bisect))
    return false;
  bisect_log(bisect, "the old build's object files %s in the new one",
             tree ? "are no faster" : "do not link");
  bisect_unpair_objects(bisect);
  return false;
}

// Builds the program with which the test must pass, and checks that it does.
static struct contender *check_ends(struct bisect *bisect) {
  if (bisect->mixes_objects && check_old_objects(bisect))
    return &bisect->new.work.contender;
  struct contender *old = &bisect->old.whole.contender;
  if (bisect->is_by_time)
    return bisect_check_ends(bisect, old, "in the old build") ? old : NULL;
  SCOPED(plan) plan = {0};
  bisect_plan_modules(bisect, &plan);
  bisect_plan_old_lines(bisect, NULL, &plan);
  if (!plan.orders.count)
    bisect_stop(bisect, "`%s` does not optimize, so no pass is to blame",
                bisect->new.build.command);
  struct bisect_tree *good = bisect_build(bisect, &bisect->new, &plan);
  const char *name = bisect->hunks.count ? "with the old sources and every optional pass skipped"
                                         : "with every optional pass skipped";
  return good && bisect_check_ends(bisect, &good->contender, name) ? &good->contender : NULL;
}

// A change of the source that fails only when it is optimized is bisected as any miscompile is.
// Returns whether it fails without that.
static bool fails_unoptimized(struct bisect *bisect) {
  SCOPED(plan) plan = {0};
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (!module->is_unoptimized)
      plan_add(&plan, module->key, module->key, ORDER_SKIP, true);
  if (bisect_fails(bisect, &plan))
    return true;
  bisect_unpair_objects(bisect); // their types may be laid out differently
  return false;
}

static void find_failure(struct bisect *bisect) {
  if (bisect->hunks.count && fails_unoptimized(bisect)) {
    if (bisect_find_changes(bisect))
      return;
    if (!bisect->mixes_objects)
      bisect_stop(bisect, "the test fails both with the old sources and without optimization, so "
                          "it has two causes. Record two builds that differ in only one way");
  }
  if (!bisect_find_modules(bisect))
    return;
  SCOPED(plan) plan = {0};
  plan_no_functions(bisect, &plan);
  if (bisect->mixes_objects && bisect_fails(bisect, &plan))
    bisect_find_changed_functions(bisect);
  else if (find_functions(bisect) && find_runs(bisect))
    bisect_find_cause(bisect);
}

static bool search(struct bisect *bisect) {
  bisect->activity = "checking the test";
  if (!make_scratch(bisect) || !bisect_build_first(bisect, &bisect->new) ||
      (bisect->old.build.command &&
       (!bisect_pair_objects(bisect) || !bisect_compare_sources(bisect))))
    return false;
  struct contender *good = check_ends(bisect);
  if (!good)
    return false;
  if (bisect->is_by_time) {
    const char *profile = bisect_profile(bisect, good, "fast");
    if (!bisect_find_changes(bisect))
      bisect_find_slowdown(bisect, profile);
  } else {
    find_failure(bisect);
  }
  return !bisect->has_stopped;
}

bool bisect_run(struct bisect *bisect) {
  bool found = search(bisect);
  if (bisect->progress)
    bisect->progress(NULL);
  if (bisect->journal && !scratch_signal())
    unlink(bisect->journal);
  return found;
}

static void free_build(struct bisect_build *build) {
  VECTOR_FOR_EACH(module, &build->modules)
    VECTOR_FREE(&module->objects);
  VECTOR_FREE(&build->modules);
  VECTOR_FREE(&build->functions);
  VECTOR_FREE(&build->whole.contender.variables);
  VECTOR_FREE(&build->work.contender.variables);
  struct map *maps[] = {&build->module_numbers, &build->function_numbers, &build->whole.states,
                        &build->work.states, &build->reports};
  for (size_t i = 0; i < COUNT_OF(maps); i++)
    map_free(maps[i]);
  environment_remove(&build->environment);
  database_close(&build->recording);
  build_free(&build->build);
}

void bisect_free(struct bisect *bisect) {
  VECTOR_FOR_EACH(finding, &bisect->findings) {
    VECTOR_FREE(&finding->changed);
    VECTOR_FREE(&finding->places);
  }
  VECTOR_FREE(&bisect->findings);
  VECTOR_FREE(&bisect->also_needed);
  VECTOR_FREE(&bisect->changed_files);
  VECTOR_FREE(&bisect->hunks);
  expected_output_free(&bisect->expected);
  struct map *maps[] = {&bisect->verdicts, &bisect->earlier_verdicts, &bisect->culprit_modules,
                        &bisect->culprit_functions};
  for (size_t i = 0; i < COUNT_OF(maps); i++)
    map_free(maps[i]);
  free_build(&bisect->new);
  free_build(&bisect->old);
  scratch_free(&bisect->scratch);
}
