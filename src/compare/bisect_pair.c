// Bisects between two builds. The old one is built once, and its object files are kept. In a trial
// of the new one, a module that is left out gets its old object, whatever made the two differ: the
// compiler, a flag or the source.
#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "binary/elf.h"
#include "binary/mix_objects.h"
#include "compare/bisect.h"

#include <errno.h>
#include <inttypes.h>

// ---- Pairing

// The old module whose path ends most like this one's. Its file name must be the same.
const struct bisect_module *bisect_old_module(const struct bisect *bisect,
                                              const struct bisect_module *module) {
  const struct bisect_module *best = NULL;
  VECTOR_FOR_EACH(old, &bisect->old.modules)
    if (module->source && old->source &&
        strcmp(path_basename(old->source), path_basename(module->source)) == 0 &&
        (!best || path_shared_ending(old->source, module->source) >
                      path_shared_ending(best->source, module->source)))
      best = old;
  return best;
}

bool bisect_has_old_objects(const struct bisect_module *module) {
  return module->objects.count && module->objects.items[0].replacement;
}

// A source may be compiled twice, as for a static and a shared library.
static void pair_module(struct bisect *bisect, struct bisect_module *module,
                        const struct bisect_module *old, const char *folder) {
  VECTOR_FOR_EACH(object, &module->objects) {
    const struct bisect_object *best = old->objects.items;
    VECTOR_FOR_EACH(each, &old->objects)
      if (path_shared_ending(each->path, object->path) >
          path_shared_ending(best->path, object->path))
        best = each;
    object->replacement = BISECT_TEXT("%s/%016" PRIx64, folder, best->key);
  }
  bisect->mixes_objects = true;
}

// Where the old build itself is timed, that is in its own folder.
static void run_test_in_each_folder(struct bisect *bisect) {
  const char *inner = path_inside(bisect->new.build.folder, bisect->test.folder);
  if (strcmp(bisect->old.build.folder, bisect->new.build.folder) == 0)
    return;
  VECTOR_PUSH(&bisect->old.build.variables,
              BISECT_TEXT("OPTSCOPE_TEST_FOLDER=%s/%s", bisect->old.build.folder, inner ?: "."));
  VECTOR_PUSH(&bisect->old.whole.contender.variables, *VECTOR_LAST(&bisect->old.build.variables));
  string_list words = {0};
  VECTOR_PUSH(&words, "/bin/sh");
  VECTOR_PUSH(&words, "-c");
  VECTOR_PUSH(&words, "cd \"${OPTSCOPE_TEST_FOLDER:-.}\" && exec \"$0\" \"$@\"");
  for (const char *const *word = bisect->test.words; *word; word++)
    VECTOR_PUSH(&words, *word);
  bisect->test.words = subprocess_list(bisect->arena, &words);
}

bool bisect_pair_objects(struct bisect *bisect) {
  const char *folder = BISECT_TEXT("%s/" BISECT_OBJECTS_FOLDER, bisect->old.folder);
  bool has_objects = false;
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    has_objects |= module->objects.count > 0;
  if (has_objects || bisect->is_by_time) {
    if (!file_make_folders(folder, 0700, bisect->error) ||
        !bisect_build_first(bisect, &bisect->old))
      return false;
  }
  VECTOR_FOR_EACH(module, &bisect->new.modules) {
    const struct bisect_module *old = bisect_old_module(bisect, module);
    if (old && old->objects.count && module->objects.count)
      pair_module(bisect, module, old, folder);
  }
  if (bisect->is_by_time)
    run_test_in_each_folder(bisect);
  return true;
}

void bisect_unpair_objects(struct bisect *bisect) {
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    VECTOR_FOR_EACH(object, &module->objects)
      object->replacement = NULL;
  bisect->mixes_objects = false;
}

// ---- Mixing the functions of one module

// Compiles the module with a section for each function. To find a failure it is not optimized, so
// that no function is inlined into another.
static bool build_divided(struct bisect *bisect, struct bisect_build *build, uint64_t module,
                          const struct plan *base) {
  SCOPED(plan) plan = {.flags = "-ffunction-sections -fdata-sections"};
  VECTOR_APPEND(&plan.orders, &base->orders);
  plan_add(&plan, module, module, ORDER_ADD_FLAGS, true);
  if (!bisect->is_by_time)
    plan_add(&plan, module, module, ORDER_SKIP, true);
  uint64_t hash = bisect_mix(plan_hash(&plan), module);
  if (build->divided_plan != hash && !bisect_build(bisect, build, &plan))
    return false;
  build->divided_plan = hash;
  return true;
}

// The compilers save their objects only while the folder for them exists.
static bool keep_divided_objects(struct bisect *bisect, const struct bisect_module *module) {
  if (module->objects.items[0].divided)
    return true;
  const char *folder = BISECT_TEXT("%s/" BISECT_OBJECTS_FOLDER, bisect->new.folder);
  const char *kept = BISECT_TEXT("%s-%016" PRIx64, folder, module->key);
  bisect->has_stopped = bisect->has_stopped || !file_make_folders(folder, 0700, bisect->error);
  if (!build_divided(bisect, &bisect->new, module->key, &(struct plan){0}))
    return false;
  if (rename(folder, kept) != 0)
    return bisect_stop(bisect, "%s: %s", kept, strerror(errno));
  VECTOR_FOR_EACH(object, &module->objects)
    object->divided = BISECT_TEXT("%s/%016" PRIx64, kept, object->key);
  return true;
}

const char *bisect_mixed_path(struct bisect *bisect, const struct bisect_object *object) {
  return BISECT_TEXT("%s.mixed", object->divided);
}

int bisect_plan_old_functions(struct bisect *bisect, const struct bisect_module *module,
                              const string_list *symbols, const struct plan *old_plan,
                              struct plan *plan) {
  if (!bisect_has_old_objects(module) || !elf_file_is_elf(module->objects.items[0].replacement) ||
      !keep_divided_objects(bisect, module) ||
      !build_divided(bisect, &bisect->old, bisect_old_module(bisect, module)->key, old_plan))
    return 0;
  int taken = 0;
  VECTOR_FOR_EACH(object, &module->objects) {
    struct object_mix mix = {object->replacement, object->divided,
                             bisect_mixed_path(bisect, object), symbols, bisect->is_by_time};
    int count = mix_objects(&mix, IGNORE_ERROR);
    if (count < 0)
      return 0;
    taken = MAX(taken, count);
  }
  uint64_t hash = plan_hash(old_plan);
  VECTOR_FOR_EACH(symbol, symbols)
    hash = map_hash_string(*symbol, hash);
  if (taken)
    plan_add(plan, module->key, module->key, ORDER_USE_MIXED_OBJECTS, hash | 1);
  plan->may_misbehave = true;
  return taken;
}

// ---- Functions that fail without optimization

static void plan_new_functions(struct bisect *bisect, const void *items, size_t count,
                               const bool *is_new, struct plan *plan) {
  const struct bisect_function *const *functions = items;
  bisect_plan_modules(bisect, plan);
  VECTOR_FOR_EACH(module, &bisect->new.modules) {
    SCOPED_LIST(string_list) symbols = {0};
    if (!map_get(&bisect->culprit_modules, module->key))
      continue;
    for (size_t i = 0; i < count; i++)
      if (!is_new[i] && functions[i]->module == module->key)
        VECTOR_PUSH(&symbols, functions[i]->symbol);
    plan_add(plan, module->key, module->key, ORDER_SKIP, true);
    bisect_plan_old_functions(bisect, module, &symbols, &(struct plan){0}, plan);
  }
}

static uint32_t first_changed_line(const struct bisect *bisect,
                                   const struct bisect_function *function) {
  VECTOR_FOR_EACH(hunk, &bisect->hunks)
    if (function->line <= hunk->line && hunk->line <= function->last_line &&
        strcmp(bisect->changed_files.items[hunk->file].path, function->file) == 0)
      return hunk->line;
  return function->line;
}

void bisect_find_changed_functions(struct bisect *bisect) {
  SCOPED_VECTOR(const struct bisect_function *) functions = {0};
  VECTOR_FOR_EACH(function, &bisect->new.functions)
    if (function->symbol && function->file && map_get(&bisect->culprit_modules, function->module))
      VECTOR_PUSH(&functions, function);
  SCOPED(plan) all_old = {0};
  SCOPED_MEMORY bool *none = memory_allocate(functions.count + 1, sizeof *none);
  bisect->activity = "the old functions";
  plan_new_functions(bisect, (const void *)functions.items, functions.count, none, &all_old);
  struct search search = {"function", functions.count, 0, plan_new_functions,
                          (const void *)functions.items};
  const bool *is_needed =
      bisect_fails(bisect, &all_old) ? NULL : bisect_minimal_set(bisect, &search);
  bisect_forgive_build(bisect);
  for (size_t i = 0; is_needed && i < functions.count; i++) {
    const struct bisect_function *function = functions.items[i];
    struct bisect_finding finding = {function->module, function->key, .symbol = function->symbol};
    if (!is_needed[i])
      continue;
    VECTOR_PUSH(&finding.places,
                (struct bisect_place){function->file, first_changed_line(bisect, function),
                                      .symbol = function->symbol});
    VECTOR_PUSH(&bisect->findings, finding);
  }
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (!is_needed && map_get(&bisect->culprit_modules, module->key))
      VECTOR_PUSH(&bisect->findings, (struct bisect_finding){.module = module->key});
  bisect->cause = (struct bisect_cause){
      "input", "the code differs before it is optimized, by the source, a flag or the compiler",
      .evidence = is_needed ? "Without any optimization, the test fails if just this code is the "
                              "new build's, and passes if it is the old one's too."
                            : "This module fails the test even with every optional pass skipped. "
                              "No function could be blamed: its data may differ, or the build "
                              "uses LTO or has no adapter."};
}
