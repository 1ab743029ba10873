// Locates a slowdown that comes from the compiler or a flag.
//
// Profiles of both builds only suggest functions. One is blamed if the program is faster with the
// old build's machine code for it. The pass is then one that does much more to that function in one
// build than in the other, and it is blamed only if skipping it there closes the gap. Where machine
// code cannot be mixed, as in Rust or with LTO, that is also what confirms the function.
#include "base/path.h"
#include "base/text.h"
#include "binary/elf.h"
#include "compare/bisect.h"
#include "names/names.h"
#include "store/reader.h"
#include "wire/log_format.h"

enum { MOST_FUNCTIONS_TO_TRY = 4, MOST_PASSES_TO_TRY = 3 };

#define LEAST_SHARE 0.08 // of some samples, for a function to be worth a trial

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

static const struct bisect_function *function_named(struct bisect *bisect,
                                                    const struct bisect_build *build,
                                                    const struct bisect_module *module,
                                                    uint64_t name) {
  VECTOR_FOR_EACH(function, &build->functions)
    if (module && function->module == module->key && function->symbol &&
        name_key(bisect, function->symbol) == name)
      return function;
  return NULL;
}

// ---- The suspects

// Samples go by the function that their line is in, since inlining may differ between the builds.
// Lines of a standard library count for the user's call of it.
#define USER_FRAMES                                                                                \
  " FROM sample_frame JOIN sample_text ON id = path_id WHERE sample_id = sample.id"                \
  " AND text NOT GLOB '/rustc/*' AND text NOT GLOB '*/include/c++/*')"
#define SAMPLES_BY_LINE                                                                            \
  "SELECT total(count), coalesce(own.text, holder.text), holder.text, path.text, top.line"         \
  " FROM sample JOIN sample_text holder ON holder.id = sample.symbol_id"                           \
  " LEFT JOIN sample_frame frame ON frame.sample_id = sample.id"                                   \
  "   AND frame.depth = (SELECT min(depth)" USER_FRAMES                                            \
  " LEFT JOIN sample_frame top ON top.sample_id = sample.id"                                       \
  "   AND top.depth = (SELECT max(depth)" USER_FRAMES                                              \
  " LEFT JOIN sample_text own ON own.id = frame.symbol_id"                                         \
  " LEFT JOIN sample_text path ON path.id = top.path_id GROUP BY 2, 3, 4, 5 ORDER BY 1 DESC"

// The samples of one line of `holder` that are in the function `own`, which may be inlined there.
struct sampled_line {
  uint64_t count, own_key, holder_key;
  const char *holder;
  struct bisect_place place;
};

struct profile {
  VECTOR(struct sampled_line) lines; // the hottest first
  struct map by_own;                 // counts
};

static void profile_free(struct profile *profile) {
  VECTOR_FREE(&profile->lines);
  map_free(&profile->by_own);
}

static void read_profile(struct bisect *bisect, const char *path, struct profile *profile) {
  SCOPED_DATABASE samples = {0};
  if (!store_read(&samples, path, IGNORE_ERROR))
    return;
  SQL_FOR_EACH(row, &samples, SAMPLES_BY_LINE) {
    struct sampled_line line = {
        (uint64_t)column_integer(row, 0),
        name_key(bisect, column_text(row, 1)),
        name_key(bisect, column_text(row, 2)),
        column_copy(row, 2, bisect->arena),
        {path_resolve(bisect->arena, bisect->test.folder, column_text(row, 3)),
         (uint32_t)column_integer(row, 4), .symbol = column_copy(row, 2, bisect->arena)}};
    if (!line.count)
      continue;
    map_put(&profile->by_own, line.own_key, map_get(&profile->by_own, line.own_key) + line.count);
    VECTOR_PUSH(&profile->lines, line);
  }
}

// A function of the new program, with all that was inlined into it.
struct suspect {
  const char *symbol;
  uint64_t name;
  double gain, line_gain;    // in samples
  struct bisect_place place; // the line that has gained most
  // The functions of the old program that hold the same code, the main one first, and its own.
  string_list holders;
  const struct bisect_module *module;
  const struct bisect_function *functions[2]; // whose passes are compared: the old and the new
  bool is_mixed;                              // its old machine code works in the new program
  double fast_time,
      cost; // of old_side(), and of its slowdown; as fractions of the new build's time
};

typedef VECTOR(struct suspect) suspect_list;

DEFINE_ORDER(most_gain_first, struct suspect, DOWN(gain), UP(name))

static void list_suspects(const struct profile *fast, const struct profile *slow,
                          suspect_list *suspects) {
  SCOPED(map) numbers = {0};
  VECTOR_FOR_EACH(line, &slow->lines) {
    double before = (double)map_get(&fast->by_own, line->own_key);
    double gain =
        (double)line->count * (1 - before / (double)map_get(&slow->by_own, line->own_key));
    struct suspect *suspect =
        VECTOR_FIND_OR_PUSH(suspects, &numbers, line->holder_key,
                            (struct suspect){line->holder, .name = line->holder_key});
    suspect->gain += gain;
    if (line->place.line && gain > suspect->line_gain) {
      suspect->line_gain = gain;
      suspect->place = line->place;
    }
  }
  VECTOR_SORT(suspects, most_gain_first);
}

static void find_holders(const struct profile *fast, const struct profile *slow,
                         struct suspect *suspect) {
  SCOPED(map) held = {0}, numbers = {0};
  SCOPED_LIST(suspect_list) holders = {0};
  VECTOR_FOR_EACH(line, &slow->lines)
    if (line->holder_key == suspect->name)
      map_put(&held, line->own_key, map_get(&held, line->own_key) + line->count);
  double total = 0;
  VECTOR_FOR_EACH(line, &fast->lines) {
    if (!map_get(&held, line->own_key))
      continue;
    double count = (double)line->count * (double)map_get(&held, line->own_key) /
                   (double)map_get(&slow->by_own, line->own_key);
    VECTOR_FIND_OR_PUSH(&holders, &numbers, line->holder_key,
                        (struct suspect){line->holder, .name = line->holder_key})
        ->gain += count;
    total += count;
  }
  VECTOR_SORT(&holders, most_gain_first);
  // If the old program has the suspect as a function too, others only share a helper with it.
  bool has_moved = holders.count && holders.items[0].name != suspect->name;
  VECTOR_FOR_EACH(holder, &holders)
    if (has_moved && holder->gain >= LEAST_SHARE * total)
      VECTOR_PUSH(&suspect->holders, holder->symbol);
  VECTOR_PUSH(&suspect->holders, suspect->symbol);
}

static bool defines(const char *object, const char *symbol) {
  struct elf_file file;
  if (!elf_file_open(&file, object, IGNORE_ERROR))
    return false;
  bool is_found = false;
  VECTOR_FOR_EACH(each, &file.symbols)
    is_found |= strcmp(each->name, symbol) == 0;
  elf_file_close(&file);
  return is_found;
}

// Of several modules with such a function, it prefers the one that has the suspect's line.
static void find_module(struct bisect *bisect, struct suspect *suspect) {
  uint64_t names[] = {name_key(bisect, suspect->holders.items[0]), suspect->name};
  for (size_t i = 0; i < COUNT_OF(names) && !suspect->module; i++)
    VECTOR_FOR_EACH(function, &bisect->new.functions) {
      const struct bisect_module *module = bisect_module(&bisect->new, function->module);
      if ((!suspect->module || strcmp(module->source ?: "", suspect->place.file) == 0) &&
          function->symbol && name_key(bisect, function->symbol) == names[i]) {
        suspect->module = module;
        suspect->functions[1] = function;
        suspect->functions[0] =
            function_named(bisect, &bisect->old, bisect_old_module(bisect, module), names[i]);
      }
    }
  // Without an adapter, the functions of a module are not known.
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (!suspect->module && !module->identifier && bisect_has_old_objects(module) &&
        defines(module->objects.items[0].replacement, suspect->holders.items[0]))
      suspect->module = module;
}

// ---- Trials

// Returns false if the suspect's old machine code cannot be had.
static bool plan_old_code(struct bisect *bisect, const struct suspect *suspect,
                          const struct plan *old_plan, struct plan *plan) {
  int taken = bisect_plan_old_functions(bisect, suspect->module, &suspect->holders, old_plan, plan);
  // The linker may take any module's copy of an inline function.
  SCOPED(map) names = {0}, modules = {0};
  VECTOR_FOR_EACH(holder, &suspect->holders)
    map_add(&names, map_hash_string(*holder, 0));
  map_add(&modules, suspect->module->key);
  VECTOR_FOR_EACH(function, &bisect->new.functions)
    if (function->symbol && map_get(&names, map_hash_string(function->symbol, 0)) &&
        map_add(&modules, function->module))
      taken += bisect_plan_old_functions(bisect, bisect_module(&bisect->new, function->module),
                                         &suspect->holders, old_plan, plan);
  return taken;
}

static struct contender *build_to_time(struct bisect *bisect, struct bisect_build *build,
                                       const struct plan *plan) {
  struct bisect_tree *tree = bisect_build(bisect, build, plan);
  if (tree && bisect_check_program(bisect, plan, &tree->contender))
    return &tree->contender;
  bisect_forgive_build(bisect);
  return NULL;
}

// The program in which the suspect is as `old_plan` compiles it: the new one with that machine
// code, or else the old one. NULL if it does not work.
static struct contender *old_side(struct bisect *bisect, const struct suspect *suspect,
                                  const struct plan *old_plan) {
  SCOPED(plan) plan = {0};
  if (!suspect->is_mixed)
    return build_to_time(bisect, &bisect->old, old_plan);
  bool is_planned = plan_old_code(bisect, suspect, old_plan, &plan);
  bisect_forgive_build(bisect);
  return is_planned ? build_to_time(bisect, &bisect->new, &plan) : NULL;
}

// ---- The pass

struct pass_effect {
  const char *name;
  int64_t difference; // in instructions added or removed: the new build's less the old one's
  const struct report_record *largest[2]; // its run that did most, in the old and the new build
};

typedef VECTOR(struct pass_effect) effect_list;

// `pass` is skipped, unless it is NULL.
static void plan_function(const struct bisect_function *function, const char *pass,
                          struct plan *plan) {
  plan_add(plan, function->module, function->key, ORDER_LIMIT, BISECT_ALL_STEPS);
  if (pass)
    plan_add(plan, function->module, bisect_key(function->key, pass, strlen(pass)), ORDER_SKIP_PASS,
             true);
}

static void add_effects(struct bisect *bisect, const struct bisect_function *function, bool is_new,
                        effect_list *effects, struct map *numbers) {
  SCOPED(plan) plan = {0};
  plan_function(function, NULL, &plan);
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

// Whether the new build without the pass takes at most this fraction of its usual time.
static bool new_is_within(struct bisect *bisect, const struct suspect *suspect, const char *pass,
                          double fraction) {
  SCOPED(plan) plan = {0};
  plan_function(suspect->functions[1], pass, &plan);
  bisect->activity = BISECT_TEXT("the new build without %s", pass);
  struct contender *contender = build_to_time(bisect, &bisect->new, &plan);
  return contender && !bisect_takes_longer(bisect, contender, fraction);
}

// Any build is slow without a pass such as SROA. So the new build must not miss it.
static bool is_lost(struct bisect *bisect, const struct suspect *suspect,
                    const struct pass_effect *effect) {
  SCOPED(plan) plan = {0};
  plan_function(suspect->functions[0], effect->name, &plan);
  bisect->activity = BISECT_TEXT("the old build without %s", effect->name);
  struct contender *contender = old_side(bisect, suspect, &plan);
  return contender &&
         bisect_takes_longer(bisect, contender, suspect->fast_time + suspect->cost / 2) &&
         (!effect->largest[1] ||
          new_is_within(bisect, suspect, effect->name, 1 + suspect->cost / 2));
}

// A pass that acts in only one of the builds comes first. So does one that adds code, as the
// vectorizer or the inliner does, before those that clean up after it.
static int64_t weight_of(const struct pass_effect *effect) {
  bool cleans_up =
      text_is_listed(" InstCombinePass SimplifyCFGPass EarlyCSEPass SROAPass ", effect->name,
                     strlen(effect->name)) ||
      effect->largest[effect->difference > 0] == NULL ||
      effect->largest[effect->difference > 0]->is.number >> BISECT_PHASE_SHIFT == BISECT_CODEGEN;
  return llabs(effect->difference) * (effect->largest[0] && effect->largest[1] ? 1 : 4) *
         (cleans_up ? 1 : 4);
}

DEFINE_ORDER(likeliest_first, struct pass_effect, ASCENDING(weight_of(b), weight_of(a)),
             strcmp(a->name, b->name))

// Adds a finding with the pass and its cause, and returns it. NULL if no pass is to blame.
static struct bisect_finding *find_pass(struct bisect *bisect, const struct suspect *suspect) {
  SCOPED_LIST(effect_list) effects = {0};
  SCOPED(map) numbers = {0};
  bisect->activity = "comparing the passes";
  for (int is_new = 0; is_new < 2 && suspect->functions[0]; is_new++)
    add_effects(bisect, suspect->functions[is_new], is_new, &effects, &numbers);
  VECTOR_SORT(&effects, likeliest_first);
  for (size_t i = 0; i < MIN(effects.count, MOST_PASSES_TO_TRY); i++) {
    const struct pass_effect *effect = &effects.items[i];
    bool is_new = effect->difference > 0;
    if (!effect->difference ||
        !(is_new ? new_is_within(bisect, suspect, effect->name, 1 - suspect->cost / 2)
                 : is_lost(bisect, suspect, effect)) ||
        bisect->has_stopped)
      continue;
    SCOPED(plan) plan = {0};
    const struct bisect_function *function = suspect->functions[is_new];
    struct bisect_build *build = is_new ? &bisect->new : &bisect->old;
    plan_function(function, NULL, &plan);
    plan_add(&plan, function->module, function->key, ORDER_DUMP,
             effect->largest[is_new]->is.number);
    struct bisect_finding *added = bisect_add_finding(bisect, build, effect->largest[is_new],
                                                      bisect_report(bisect, build, &plan));
    added->module = suspect->module->key;
    added->cause = (struct bisect_cause){
        is_new ? "harmful-pass" : "lost-optimization",
        BISECT_TEXT(is_new ? "in the new build %s makes it slower"
                           : "in the old build %s made it faster, and in the new one it does not",
                    effect->name),
        .evidence = is_new ? "With that pass skipped on this function, the new build is fast."
                           : "With that pass skipped on this function, the old build is slow too. "
                             "The step and the IR are the old build's."};
    return added;
  }
  return NULL;
}

// ---- The function

static struct bisect_finding *add_plain_finding(struct bisect *bisect,
                                                const struct suspect *suspect) {
  VECTOR_PUSH(&bisect->findings,
              (struct bisect_finding){suspect->module->key, .symbol = suspect->symbol});
  return VECTOR_LAST(&bisect->findings);
}

// Returns the fraction of the new build's time that the suspect is confirmed to cost, or 0. `share`
// is its part of the samples that were gained.
static double try_suspect(struct bisect *bisect, struct suspect *suspect, double share) {
  struct timing timing = {0};
  const char *name = ARENA_TEXT(bisect->arena, names_source, suspect->symbol);
  bisect->activity = BISECT_TEXT("the old code of %s", name);
  suspect->is_mixed = true;
  struct contender *contender = old_side(bisect, suspect, &(struct plan){0});
  suspect->is_mixed = contender;
  if (!bisect_time(bisect, contender ?: &bisect->old.whole.contender, &timing) ||
      timing.verdict != TIMING_FASTER) {
    if (suspect->is_mixed)
      bisect_log(bisect, "the old code of %s makes it no faster", name);
    return 0;
  }
  suspect->fast_time = 1 / timing.speedup;
  suspect->cost = (1 - suspect->fast_time) * (suspect->is_mixed ? 1 : share);
  const char *gain = bisect_describe_gain(bisect, &timing);
  if (suspect->is_mixed)
    bisect_log(bisect, "with the old code of %s, the test %s", name, gain);
  struct bisect_finding *finding = find_pass(bisect, suspect);
  if (!finding && !suspect->is_mixed)
    return 0;
  if (!finding) {
    finding = add_plain_finding(bisect, suspect);
    finding->cause =
        (struct bisect_cause){"slower-code", "the new build's code for it is slower",
                              .evidence = "No single pass was found to make the difference."};
  }
  finding->cause.confirmed_by = "timing";
  if (suspect->is_mixed)
    finding->cause.evidence = BISECT_TEXT(
        "With the old build's code for %s%s, the test %s. %s", name,
        suspect->holders.count > 1 ? " and for the functions that it was inlined into" : "", gain,
        finding->cause.evidence);
  VECTOR_PUSH(&finding->places, suspect->place);
  return suspect->cost;
}

// If timing has confirmed no function: the modules, or else the profile's guess.
static void settle_for_less(struct bisect *bisect, const struct suspect *guess) {
  // The old objects that were saved last may be those of a trial.
  if (bisect->mixes_objects && bisect->old.work.contender.tree.folder)
    bisect_build(bisect, &bisect->old, &(struct plan){0});
  if (!bisect_find_modules(bisect))
    return;
  if (guess && (!bisect->mixes_objects || map_get(&bisect->culprit_modules, guess->module->key))) {
    struct bisect_finding *finding = add_plain_finding(bisect, guess);
    VECTOR_PUSH(&finding->places, guess->place);
    finding->cause = (struct bisect_cause){
        .description = "it gains the most time in a profile, but no trial confirms it"};
  }
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (map_get(&bisect->culprit_modules, module->key) && !(guess && guess->module == module))
      VECTOR_PUSH(&bisect->findings, (struct bisect_finding){.module = module->key});
  if (!bisect->findings.count)
    bisect_stop(bisect,
                "the test %s, but its profile shows no function of the build that is slower",
                bisect->failure);
  bisect->cause.evidence = bisect->mixes_objects
                               ? "Timing confirms the module, but no single function of it."
                               : "The code of these two builds cannot be mixed, and no single pass "
                                 "makes the difference.";
  VECTOR_FOR_EACH(finding, &bisect->findings)
    finding->cause.evidence = bisect->cause.evidence;
}

void bisect_find_slowdown(struct bisect *bisect, const char *fast_profile) {
  SCOPED(profile) fast = {0}, slow = {0};
  SCOPED_LIST(suspect_list) suspects = {0};
  read_profile(bisect, fast_profile, &fast);
  read_profile(bisect, bisect_profile(bisect, &bisect->new.whole.contender, "slow"), &slow);
  list_suspects(&fast, &slow, &suspects);
  double gained = 0, explained = 0;
  VECTOR_FOR_EACH(suspect, &suspects)
    gained += MAX(suspect->gain, 0);
  const struct suspect *guess = NULL;
  unsigned tried = 0;
  VECTOR_FOR_EACH(suspect, &suspects) {
    if (tried == MOST_FUNCTIONS_TO_TRY || suspect->gain <= LEAST_SHARE * gained ||
        explained > (1 - 1 / bisect->slowdown) / 2 || bisect->has_stopped)
      break;
    if (!suspect->place.line)
      continue;
    find_holders(&fast, &slow, suspect);
    find_module(bisect, suspect);
    if (suspect->module) {
      tried++;
      explained += try_suspect(bisect, suspect, suspect->gain / gained);
      guess = guess || suspect->is_mixed ? guess : suspect;
    }
    VECTOR_FREE(&suspect->holders);
  }
  if (!bisect->findings.count)
    settle_for_less(bisect, guess);
}
