// Locates a slowdown within the modules that cause it.
//
// Skipping a function's passes makes it slow in either build, so trials cannot find the function.
// Profiles of both builds do. The pass is then one that does much more to that function in one
// build than in the other, and it is blamed only if skipping it there closes the gap.
#include "base/path.h"
#include "base/text.h"
#include "compare/bisect.h"
#include "names/names.h"
#include "store/reader.h"
#include "wire/log_format.h"

enum { MOST_PASSES_TO_TRY = 3 };

const char *bisect_profile(struct bisect *bisect, struct contender *contender, const char *name) {
  SCOPED_MEMORY char *self = realpath("/proc/self/exe", NULL);
  const char *path = BISECT_TEXT("%s/%s.db", bisect->scratch.folder, name);
  const char *prefix[] = {"env",
                          "-u",
                          "LD_PRELOAD",
                          "-u",
                          LOG_FOLDER_VARIABLE,
                          self ?: "optscope",
                          "profile",
                          "-q",
                          "-o",
                          path,
                          "--rate",
                          "4999",
                          "--",
                          NULL};
  bisect_show(bisect, "profiling the test");
  benchmark_run(&bisect->test, contender, prefix, NULL, IGNORE_ERROR);
  return path;
}

// Symbols differ between builds by their hashes and by LTO's suffixes.
static uint64_t name_key(struct bisect *bisect, const char *symbol) {
  return map_hash_string(ARENA_TEXT(bisect->arena, names_stable_key, symbol, NULL), 0);
}

// In any module, if `module` is NULL.
static const struct bisect_function *function_named(struct bisect *bisect,
                                                    const struct bisect_build *build,
                                                    const struct bisect_module *module,
                                                    const char *symbol) {
  uint64_t key = name_key(bisect, symbol);
  VECTOR_FOR_EACH(function, &build->functions) {
    const char *source = bisect_module(build, function->module)->source;
    if (function->symbol && source &&
        (!module || strcmp(path_basename(source), path_basename(module->source ?: "")) == 0) &&
        name_key(bisect, function->symbol) == key)
      return function;
  }
  return NULL;
}

// ---- The function and the line

// Samples go by the function that their line is in, since inlining may differ between the builds.
// Lines of a standard library count for the user's call of it.
#define SAMPLES_BY_LINE                                                                            \
  "SELECT total(count), coalesce(own.text, holder.text), holder.text, path.text, line FROM sample" \
  " JOIN sample_text holder ON holder.id = sample.symbol_id"                                       \
  " LEFT JOIN sample_frame frame ON sample_id = sample.id AND depth = (SELECT min(depth)"          \
  "   FROM sample_frame JOIN sample_text ON id = path_id WHERE sample_id = sample.id"              \
  "   AND text NOT GLOB '/rustc/*' AND text NOT GLOB '*/include/c++/*')"                           \
  " LEFT JOIN sample_text own ON own.id = frame.symbol_id"                                         \
  " LEFT JOIN sample_text path ON path.id = frame.path_id GROUP BY 2, 3, 4, 5 ORDER BY 1 DESC"

static void count_samples(struct bisect *bisect, struct database *profile, struct map *counts) {
  SQL_FOR_EACH(row, profile, SAMPLES_BY_LINE) {
    uint64_t key = name_key(bisect, column_text(row, 1));
    map_put(counts, key, map_get(counts, key) + (uint64_t)column_integer(row, 0) + 1);
  }
}

// Fills in the finding with the hottest line of the function that has gained the most samples.
static void compare_profiles(struct bisect *bisect, const char *fast_path, const char *slow_path,
                             struct bisect_finding *finding) {
  SCOPED_DATABASE fast = {0}, slow = {0};
  SCOPED(map) before = {0}, after = {0};
  if (!store_read(&fast, fast_path, IGNORE_ERROR) || !store_read(&slow, slow_path, IGNORE_ERROR))
    return;
  count_samples(bisect, &fast, &before);
  count_samples(bisect, &slow, &after);
  int64_t best = 0;
  SQL_FOR_EACH(row, &slow, SAMPLES_BY_LINE) {
    uint64_t key = name_key(bisect, column_text(row, 1));
    int64_t gain = (int64_t)map_get(&after, key) - (int64_t)map_get(&before, key);
    if (gain <= best || !column_integer(row, 4))
      continue;
    best = gain;
    finding->symbol = column_copy(row, 2, bisect->arena);
    finding->places.count = 0;
    VECTOR_PUSH(
        &finding->places,
        (struct bisect_place){path_resolve(bisect->arena, bisect->test.folder, column_text(row, 3)),
                              (uint32_t)column_integer(row, 4),
                              .symbol = column_copy(row, 1, bisect->arena)});
  }
}

// ---- The pass

struct pass_effect {
  const char *name;
  int64_t difference; // in instructions added or removed: the new build's less the old one's
  const struct report_record *largest[2]; // its run that did most, in the old and the new build
};

typedef VECTOR(struct pass_effect) effect_list;

static void plan_function(const struct bisect_function *function, struct plan *plan) {
  plan_add(plan, function->module, function->key, ORDER_LIMIT, BISECT_ALL_STEPS);
}

static void add_effects(struct bisect *bisect, const struct bisect_function *function, bool is_new,
                        effect_list *effects, struct map *numbers) {
  SCOPED(plan) plan = {.is_in_whole_tree = !is_new};
  plan_function(function, &plan);
  if (is_new)
    bisect_plan_modules(bisect, &plan);
  const struct report *report = bisect_report(bisect, is_new ? &bisect->new : &bisect->old, &plan);
  FOR_EACH_RECORD(run, report, BISECT_RUN) {
    struct pass_effect *effect =
        VECTOR_FIND_OR_PUSH(effects, numbers, map_hash_string(run->texts[0], 0),
                            (struct pass_effect){.name = run->texts[0]});
    effect->difference += (is_new ? 1 : -1) * ((int64_t)run->is.line + 1);
    if (!effect->largest[is_new] || run->is.line > effect->largest[is_new]->is.line)
      effect->largest[is_new] = run;
  }
}

// Whether the new build is fast without the pass, or else the old one is slow without it.
static bool pass_matters(struct bisect *bisect, const struct bisect_function *function, bool is_new,
                         const char *pass) {
  SCOPED(plan) plan = {.is_in_whole_tree = !is_new}, mixed = {0};
  plan_function(function, &plan);
  plan_add(&plan, function->module, bisect_key(function->key, pass, strlen(pass)), ORDER_SKIP_PASS,
           true);
  bisect->activity = BISECT_TEXT("the %s build without %s", is_new ? "new" : "old", pass);
  if (is_new) {
    bisect_plan_modules(bisect, &plan);
    return !bisect_fails(bisect, &plan);
  }
  struct bisect_tree *old = bisect_build(bisect, &bisect->old, &plan);
  if (!old || !bisect->mixes_objects)
    return old && bisect_is_slow(bisect, &old->contender);
  // The culprits' old objects have changed, so their orders must too.
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (bisect_has_old_objects(module))
      plan_add(&mixed, module->key, module->key, ORDER_USE_OLD_OBJECTS,
               map_get(&bisect->culprit_modules, module->key) ? plan_hash(&plan) : true);
  return bisect_fails(bisect, &mixed);
}

// A pass that acts in only one of the builds comes first.
DEFINE_ORDER(likeliest_first, struct pass_effect,
             ASCENDING(llabs(b->difference) * (b->largest[0] && b->largest[1] ? 1 : 4),
                       llabs(a->difference) * (a->largest[0] && a->largest[1] ? 1 : 4)),
             strcmp(a->name, b->name))

static void find_pass(struct bisect *bisect, const struct bisect_function *const functions[2],
                      struct bisect_finding *finding) {
  SCOPED_LIST(effect_list) effects = {0};
  SCOPED(map) numbers = {0};
  bisect->activity = "comparing the passes";
  for (int is_new = 0; is_new < 2; is_new++)
    add_effects(bisect, functions[is_new], is_new, &effects, &numbers);
  VECTOR_SORT(&effects, likeliest_first);
  for (size_t i = 0; i < MIN(effects.count, MOST_PASSES_TO_TRY); i++) {
    const struct pass_effect *effect = &effects.items[i];
    bool is_new = effect->difference > 0;
    const struct bisect_function *function = functions[is_new];
    if (!effect->difference || !pass_matters(bisect, function, is_new, effect->name) ||
        bisect->has_stopped)
      continue;
    SCOPED(plan) plan = {.is_in_whole_tree = !is_new};
    struct bisect_build *build = is_new ? &bisect->new : &bisect->old;
    plan_function(function, &plan);
    plan_add(&plan, function->module, function->key, ORDER_DUMP,
             effect->largest[is_new]->is.number);
    if (is_new)
      bisect_plan_modules(bisect, &plan);
    struct bisect_finding *added = bisect_add_finding(bisect, build, effect->largest[is_new],
                                                      bisect_report(bisect, build, &plan));
    added->module = finding->module;
    added->places = finding->places;
    bisect->cause = (struct bisect_cause){
        is_new ? "harmful-pass" : "lost-optimization",
        BISECT_TEXT(is_new ? "in the new build %s makes it slower"
                           : "in the old build %s made it faster, and in the new one it does not",
                    effect->name),
        .evidence = is_new ? "With that pass skipped on this function, the new build is fast."
                           : "With that pass skipped on this function, the old build is slow too. "
                             "The step and the IR are the old build's."};
    return;
  }
  VECTOR_PUSH(&bisect->findings, *finding);
}

void bisect_find_slowdown(struct bisect *bisect, const char *fast_profile) {
  struct bisect_finding finding = {0};
  compare_profiles(bisect, fast_profile,
                   bisect_profile(bisect, &bisect->new.whole.contender, "slow"), &finding);
  const struct bisect_function *functions[2] = {0};
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (!functions[1] && map_get(&bisect->culprit_modules, module->key)) {
      finding.module = module->key;
      functions[1] =
          finding.symbol ? function_named(bisect, &bisect->new, module, finding.symbol) : NULL;
    }
  if (!finding.module && finding.symbol &&
      (functions[1] = function_named(bisect, &bisect->new, NULL, finding.symbol)))
    finding.module = functions[1]->module;
  if (!finding.module) {
    VECTOR_FREE(&finding.places);
    bisect_stop(bisect,
                "the test %s, but its profile shows no function of the build that is slower",
                bisect->failure);
    return;
  }
  bisect->cause.evidence =
      finding.symbol ? "This function has gained the most time in a profile. No single pass makes "
                       "the difference."
                     : "The test could not be profiled, so the function is not known.";
  if (functions[1])
    functions[0] = function_named(bisect, &bisect->old, bisect_module(&bisect->new, finding.module),
                                  finding.symbol);
  if (functions[0])
    find_pass(bisect, functions, &finding);
  else
    VECTOR_PUSH(&bisect->findings, finding);
  MAP_FOR_EACH(module, &bisect->culprit_modules)
    if (module->key != finding.module)
      VECTOR_PUSH(&bisect->findings, (struct bisect_finding){.module = module->key});
}
