// Bisects between two builds. The old one is built once, and its object files are kept. In a trial
// of the new one, a module that is left out gets its old object, whatever made the two differ: the
// compiler, a flag or the source.
#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "compare/bisect.h"
#include "store/source_lines.h"
#include "store/trust.h"

#include <inttypes.h>

// ---- The sources of each side

bool bisect_restore_sources(struct bisect *bisect, struct bisect_build *build,
                            const struct scratch_tree *tree) {
  struct database *recording = &build->recording;
  if (!recording->handle)
    return true;
  SQL_FOR_EACH(row, recording,
               "SELECT file_id, root, text FROM source JOIN file ON id = file_id, recording"
               " WHERE text NOT LIKE '/%' AND data NOT NULL") {
    SCOPED(buffer) recorded = {0};
    SCOPED_MAPPING now = {0};
    int64_t file = column_integer(row, 0);
    const char *path = path_resolve(bisect->arena, column_text(row, 1), column_text(row, 2));
    if (!trust_source(recording, file) || !source_text_read(recording, file, &recorded))
      continue;
    file_map(path, &now, IGNORE_ERROR);
    bool is_same = now.length == recorded.length &&
                   (!now.length || memcmp(now.bytes, recorded.bytes, now.length) == 0);
    if (!is_same && !scratch_write(tree, path, buffer_slice(&recorded), bisect->error))
      return false;
  }
  return database_check(recording, bisect->error);
}

// ---- Pairing

// The old module whose path ends most like this one's. Its file name must be the same.
static const struct bisect_module *old_module_of(const struct bisect *bisect,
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

// Without objects to mix, the old build itself is timed, in its own folder.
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
    const struct bisect_module *old = old_module_of(bisect, module);
    if (old && old->objects.count && module->objects.count)
      pair_module(bisect, module, old, folder);
  }
  if (!bisect->mixes_objects && bisect->is_by_time)
    run_test_in_each_folder(bisect);
  else if (!bisect->mixes_objects)
    row_notes_warn(bisect->notes, "only clang's object files can be mixed, so the new build was "
                                  "compared with itself without optimization");
  return true;
}

// ---- A change of the source

// The first line of the function whose text differs from the old one's; 0 if none does.
static uint32_t first_changed_line(struct bisect *bisect, const struct bisect_function *old,
                                   const struct bisect_function *new) {
  struct slice before =
      bisect_source_lines(bisect, &bisect->old, old->file, old->line, old->last_line);
  struct slice after =
      bisect_source_lines(bisect, &bisect->new, new->file, new->line, new->last_line);
  for (uint32_t line = new->line; after.length; line++) {
    struct slice first = text_next_line(&before), second = text_next_line(&after);
    if (first.length != second.length || memcmp(first.bytes, second.bytes, first.length) != 0)
      return line;
  }
  return 0;
}

static void add_changed_functions(struct bisect *bisect, const struct bisect_module *module,
                                  bool needs_other_text) {
  const struct bisect_module *old_module = old_module_of(bisect, module);
  VECTOR_FOR_EACH(function, &bisect->new.functions) {
    if (function->module != module->key || !function->symbol || !function->file || !old_module)
      continue;
    const struct bisect_function *old = bisect_function(
        &bisect->old, bisect_key(old_module->key, function->symbol, strlen(function->symbol)));
    if (!old || !old->file || old->input_hash == function->input_hash)
      continue;
    uint32_t line = first_changed_line(bisect, old, function);
    if (!line && needs_other_text)
      continue;
    struct bisect_finding finding = {module->key, function->key, .symbol = function->symbol};
    VECTOR_PUSH(&finding.places, (struct bisect_place){function->file, line ?: function->line,
                                                       .symbol = function->symbol});
    VECTOR_PUSH(&bisect->findings, finding);
  }
}

void bisect_find_source_change(struct bisect *bisect) {
  bool has_other_text = true;
  VECTOR_FOR_EACH(module, &bisect->new.modules) {
    size_t count = bisect->findings.count;
    if (!map_get(&bisect->culprit_modules, module->key))
      continue;
    add_changed_functions(bisect, module, true);
    has_other_text &= bisect->findings.count > count;
    if (bisect->findings.count == count)
      add_changed_functions(bisect, module, false);
    if (bisect->findings.count == count)
      VECTOR_PUSH(&bisect->findings, (struct bisect_finding){.module = module->key});
  }
  bisect->cause = (struct bisect_cause){
      "input",
      has_other_text ? "the source has changed"
                     : "what the front end makes has changed, by a header, a flag or the compiler",
      .evidence = "The new module fails the test even with every optional pass skipped, so no pass "
                  "is to blame. The functions that are named are all those whose code differs "
                  "before optimization, in the order of the source."};
  VECTOR_FOR_EACH(finding, &bisect->findings) {
    size_t count = 0;
    VECTOR_FOR_EACH(other, &bisect->findings)
      count += other->module == finding->module;
    finding->cause = bisect->cause;
    if (count > 1)
      finding->cause.description =
          BISECT_TEXT("%s; this is one of %zu changed functions, and may not be the one at fault",
                      bisect->cause.description, count);
  }
}
