// Builds a plan. The user's own build command runs in a scratch tree, after the sources of the
// modules whose orders have changed were touched. So it compiles just those, and links again.
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "compare/bisect.h"
#include "ingest/notices.h"
#include "names/names.h"
#include "wire/log_format.h"
#include "wire/settings.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#define BUILD_LIMIT_NS (SECOND * 24 * 3600)

// ---- Messages

bool bisect_stop(struct bisect *bisect, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!bisect->has_stopped)
    error_set(bisect->error, "%s", arena_vformat(bisect->arena, format, arguments));
  va_end(arguments);
  bisect->has_stopped = true;
  return false;
}

void bisect_log(struct bisect *bisect, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (bisect->progress)
    bisect->progress(NULL);
  if (bisect->log && !bisect->has_stopped)
    bisect->log(arena_vformat(bisect->arena, format, arguments));
  va_end(arguments);
}

void bisect_show(struct bisect *bisect, const char *step) {
  if (bisect->progress)
    bisect->progress(
        BISECT_TEXT("optscope: trial %u, %s: %s", bisect->trials, bisect->activity, step));
}

const char *bisect_path(struct bisect *bisect, const char *path) {
  return path_from_root(bisect->arena, bisect->test.folder, path);
}

const char *bisect_module_name(struct bisect *bisect, const struct bisect_module *module) {
  return module->source ? bisect_path(bisect, module->source) : "(full LTO)";
}

const char *bisect_function_name(struct bisect *bisect, const struct bisect_function *function) {
  return function->symbol
             ? ARENA_TEXT(bisect->arena, names_source, function->symbol)
             : BISECT_TEXT("the module passes of %s",
                           bisect_module_name(bisect, bisect_module(&bisect->new, function->key)));
}

bool bisect_is_same_function(struct bisect *bisect, const char *first, const char *second) {
  return strcmp(ARENA_TEXT(bisect->arena, names_stable_key, first, NULL),
                ARENA_TEXT(bisect->arena, names_stable_key, second, NULL)) == 0;
}

struct slice bisect_source_lines(struct bisect *bisect, const struct bisect_build *build,
                                 const char *file, uint32_t first, uint32_t last) {
  SCOPED_MAPPING text = {0};
  file_map(scratch_locate(&build->whole.contender.tree, bisect->arena, file), &text, IGNORE_ERROR);
  struct slice rest = text;
  for (uint32_t line = 1; line < first && rest.length; line++)
    text_next_line(&rest);
  struct slice start = rest;
  for (uint32_t line = first; line <= last && rest.length; line++)
    text_next_line(&rest);
  return slice_of(arena_copy(bisect->arena, start.bytes ?: "", start.length - rest.length));
}

const char *bisect_line_text(struct bisect *bisect, const struct bisect_place *place) {
  char *text =
      (char *)bisect_source_lines(bisect, &bisect->new, place->file, place->line, place->line)
          .bytes;
  text_trim_end(text);
  return text + strspn(text, " \t");
}

// ---- Plans

uint64_t plan_value(const struct plan *plan, uint64_t subject, unsigned order) {
  VECTOR_FOR_EACH(each, &plan->orders)
    if (each->subject == subject && each->order == order)
      return each->value;
  return 0;
}

static uint64_t hash_of_order(const struct plan_order *order) {
  return order->order == ORDER_ADD_FLAGS
             ? 0
             : bisect_mix(bisect_order_key(order->subject, order->order), order->value);
}

static uint64_t hash_of_flags(const struct plan *plan) {
  return plan->flags ? map_hash_string(plan->flags, 0) : 0;
}

uint64_t plan_hash(const struct plan *plan) {
  uint64_t hash = hash_of_flags(plan);
  VECTOR_FOR_EACH(order, &plan->orders)
    hash += hash_of_order(order);
  return hash;
}

// What a plan means for one module.
struct module_state {
  uint64_t orders; // their hash, which is never 0
  bool needs_flags, is_reported, uses_old_objects, uses_mixed_objects;
  bool is_stale;
};

static struct module_state *states_of(const struct bisect *bisect, const struct bisect_build *build,
                                      const struct plan *plan) {
  struct module_state *states = memory_allocate(build->modules.count + 1, sizeof *states);
  VECTOR_FOR_EACH(file, &bisect->changed_files) {
    uint64_t state = bisect_file_state(bisect, file, plan);
    for (size_t i = 0; state && i < build->modules.count; i++)
      states[i].orders += file->is_user[i] ? state : 0;
  }
  VECTOR_FOR_EACH(order, &plan->orders) {
    if (order->order == ORDER_USE_OLD_LINES)
      continue;
    struct module_state *state = &states[map_get(&build->module_numbers, order->module) - 1];
    state->orders += hash_of_order(order);
    state->needs_flags |= order->order == ORDER_ADD_FLAGS;
    state->uses_old_objects |= order->order == ORDER_USE_OLD_OBJECTS;
    state->uses_mixed_objects |= order->order == ORDER_USE_MIXED_OBJECTS;
    state->is_reported |= order->order == ORDER_LIMIT ||
                          (order->order >= ORDER_DROP && order->order < ORDER_DROP + ASSUMPTIONS);
  }
  for (size_t i = 0; i < build->modules.count; i++)
    states[i].orders |= 1;
  return states;
}

DEFINE_ORDER(by_key, struct bisect_plan_entry, UP(key))

static bool write_plan(struct bisect *bisect, const struct bisect_build *build,
                       const struct plan *plan, const struct module_state *states) {
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) leftovers = {0};
  static const char *const suffixes[] = {LOG_SUFFIX, BISECT_REPORT_FILE, BISECT_ARGUMENTS_SUFFIX,
                                         BISECT_LOG_SUFFIX, BISECT_REPLACEMENT_SUFFIX};
  for (size_t i = 0; i < COUNT_OF(suffixes); i++)
    file_list(&arena, build->folder, suffixes[i], &leftovers, IGNORE_ERROR);
  VECTOR_FOR_EACH(path, &leftovers)
    unlink(*path);

  SCOPED_VECTOR(struct bisect_plan_entry) entries = {0};
  VECTOR_FOR_EACH(order, &plan->orders)
    VECTOR_PUSH(&entries, (struct bisect_plan_entry){bisect_order_key(order->subject, order->order),
                                                     order->value});
  VECTOR_FOR_EACH(module, &build->modules) {
    const struct module_state *state = &states[module - build->modules.items];
    VECTOR_PUSH(&entries, (struct bisect_plan_entry){bisect_order_key(module->key, ORDER_STATE),
                                                     state->orders});
    if (!module->identifier && !bisect_portable_prepare(bisect, build->folder, module->key, plan))
      return false;
    VECTOR_FOR_EACH(object, &module->objects) {
      const char *link = arena_format(&arena, "%s/%016" PRIx64 BISECT_REPLACEMENT_SUFFIX,
                                      build->folder, object->key);
      const char *target = state->uses_mixed_objects ? bisect_mixed_path(bisect, object)
                           : state->uses_old_objects ? object->replacement
                                                     : NULL;
      if (target && symlink(target, link) != 0)
        return error_from_errno(bisect->error, "%s", link);
    }
  }
  VECTOR_SORT(&entries, by_key);
  return file_write(arena_format(&arena, "%s/" BISECT_PLAN_FILE, build->folder),
                    (struct slice){(char *)entries.items, entries.count * sizeof *entries.items},
                    0600, bisect->error);
}

// ---- Reports

static const struct report *read_report(struct bisect *bisect, const struct bisect_build *build,
                                        const struct plan *plan) {
  SCOPED_MAPPING file = {0};
  SCOPED_LIST(record_list) records = {0};
  file_map(BISECT_TEXT("%s/" BISECT_REPORT_FILE, build->folder), &file, IGNORE_ERROR);
  const char *at = arena_copy(bisect->arena, file.bytes ?: "", file.length),
             *end = at + file.length;
  while (at + sizeof(struct bisect_record) < end) {
    struct report_record record;
    memcpy(&record.is, at, sizeof record.is);
    at += sizeof record.is;
    for (int i = 0; i < BISECT_TEXTS; i++) {
      record.texts[i] = at;
      at += strlen(at) + (at + strlen(at) < end);
    }
    VECTOR_PUSH(&records, record);
  }
  VECTOR_FOR_EACH(module, &build->modules)
    if (!module->identifier)
      bisect_portable_read(bisect, build->folder, module->key, plan, &records);
  size_t bytes = records.count * sizeof *records.items;
  struct report report = {arena_allocate(bisect->arena, bytes), records.count};
  if (bytes)
    memcpy(report.items, records.items, bytes);
  return ARENA_NEW(bisect->arena, report);
}

struct bisect_module *bisect_module(const struct bisect_build *build, uint64_t key) {
  return VECTOR_FIND(&build->modules, &build->module_numbers, key);
}

struct bisect_function *bisect_function(const struct bisect_build *build, uint64_t key) {
  return VECTOR_FIND(&build->functions, &build->function_numbers, key);
}

static void note_module(struct bisect *bisect, struct bisect_build *build,
                        const struct report_record *record) {
  uint64_t key = record->is.subject;
  const char *source =
      record->texts[1][0] ? path_resolve(bisect->arena, record->texts[0], record->texts[1]) : NULL;
  // A source that is gone was one of a configure script's checks.
  if (source &&
      !file_is_regular(scratch_locate(&build->whole.contender.tree, bisect->arena, source)))
    return;
  struct bisect_module *module = VECTOR_FIND_OR_PUSH(&build->modules, &build->module_numbers, key,
                                                     (struct bisect_module){key, .source = source});
  VECTOR_INTERN(&build->functions, &build->function_numbers, key,
                (struct bisect_function){key, .module = key});
  if (record->is.type == BISECT_MODULE) {
    module->is_unoptimized = !record->is.number && (!module->identifier || module->is_unoptimized);
    module->identifier = record->texts[2];
    return;
  }
  VECTOR_FOR_EACH(object, &module->objects)
    if (object->key == record->is.key)
      return;
  VECTOR_PUSH(&module->objects, (struct bisect_object){record->is.key, .path = record->texts[2]});
}

// A parallel build reports in any order, and a search must go the same way when it is resumed.
DEFINE_ORDER(by_source, struct bisect_module, strcmp(a->source ?: "", b->source ?: ""), UP(key))
DEFINE_ORDER(by_line, struct bisect_function, UP(module), ASCENDING(!b->symbol, !a->symbol),
             UP(line), UP(key))

static void take_inventory(struct bisect *bisect, struct bisect_build *build,
                           const struct report *report) {
  VECTOR_FOR_EACH(record, report)
    if (record->is.type == BISECT_JOB || record->is.type == BISECT_MODULE)
      note_module(bisect, build, record);
  FOR_EACH_RECORD(record, report, BISECT_FUNCTION) {
    struct bisect_place place = bisect_place_of(bisect, build, record);
    const struct bisect_record *is = &record->is;
    if (bisect_module(build, is->key))
      VECTOR_INTERN(&build->functions, &build->function_numbers, is->subject,
                    (struct bisect_function){is->subject, is->key, place.symbol, place.file,
                                             is->line, is->other_line, is->number});
  }
  VECTOR_SORT(&build->modules, by_source);
  VECTOR_SORT(&build->functions, by_line);
  for (size_t i = 0; i < build->modules.count; i++) {
    map_put(&build->module_numbers, build->modules.items[i].key, i + 1);
    map_put(&build->whole.states, build->modules.items[i].key, 1);
  }
  for (size_t i = 0; i < build->functions.count; i++)
    map_put(&build->function_numbers, build->functions.items[i].key, i + 1);
}

// ---- Making the build system compile the right modules

static bool touch_files(void *paths, struct error *error) {
  (void)error;
  VECTOR_FOR_EACH(path, (string_list *)paths)
    utimensat(AT_FDCWD, *path, NULL, 0);
  return true;
}

// Once the tree has its own copy of a file, it takes no new process to touch that. But a symbolic
// link on the way could lead to the user's file.
static bool touch_own_copy(struct bisect *bisect, const struct scratch_tree *tree,
                           const char *path) {
  const char *stored = scratch_locate(tree, bisect->arena, path);
  char real[PATH_MAX];
  return stored != path && realpath(stored, real) && strcmp(real, stored) == 0 &&
         utimensat(AT_FDCWD, stored, NULL, 0) == 0;
}

static void remove_if_listed(void *patterns, const char *path, const char *stored,
                             const struct stat *status) {
  (void)status;
  VECTOR_FOR_EACH(pattern, (string_list *)patterns)
    if (fnmatch(*pattern, path, 0) == 0)
      unlink(stored);
}

static bool outdate(struct bisect *bisect, const struct bisect_build *build,
                    const struct scratch_tree *tree, const struct module_state *states) {
  SCOPED_LIST(string_list) sources = {0}, libraries = {0};
  bool has_source = false;
  VECTOR_FOR_EACH(module, &build->modules) {
    if (!states[module - build->modules.items].is_stale || !module->source)
      continue;
    if (!touch_own_copy(bisect, tree, module->source))
      VECTOR_PUSH(&sources, module->source);
    has_source = true;
    // cargo does not look at the sources of a registry's crate, but it does miss its library.
    if (module->identifier && strstr(module->identifier, "-cgu."))
      VECTOR_PUSH(&libraries,
                  BISECT_TEXT("*/deps/lib%.*s-*.rlib", (int)strcspn(module->identifier, "."),
                              module->identifier));
  }
  // The module of a full LTO link is made again when any of its parts is.
  if (!has_source && states[0].is_stale && VECTOR_LAST(&build->modules)->source)
    VECTOR_PUSH(&sources, VECTOR_LAST(&build->modules)->source);
  if (libraries.count)
    scratch_visit(tree, remove_if_listed, &libraries);
  struct scratch_command command = {"touching the sources", .limit_ns = BUILD_LIMIT_NS,
                                    .function = touch_files, .data = &sources};
  return !sources.count || scratch_run(tree, &command, &(struct scratch_result){0}, bisect->error);
}

static bool start_afresh(struct bisect *bisect, struct bisect_build *build,
                         struct bisect_tree *tree) {
  struct scratch_tree *files = &tree->contender.tree;
  scratch_tree_remove(files);
  return scratch_tree_create(&bisect->scratch, NULL, files, bisect->error) &&
         bisect_restore_sources(bisect, build, files) &&
         build_outdate(&build->build, files, bisect->error);
}

// ---- Building

static const struct report *run_build(struct bisect *bisect, struct bisect_build *build,
                                      struct bisect_tree *tree, const struct plan *plan,
                                      const struct module_state *states) {
  SCOPED(build_flags) flags = {0};
  char *rest = arena_string(bisect->arena, plan->flags ?: "");
  for (const char *flag; (flag = words_next(&rest, WORDS_GNU));)
    VECTOR_PUSH(&flags.of[COMPILER_CLANG], flag);
  // The test gets these too, in case it compiles something, as `cargo test` does.
  string_list *variables = &tree->contender.variables;
  variables->count = 0;
  build_add_variables(&build->build, &flags, variables);
  for (char **entry = build->environment.variables; *entry; entry++)
    if (text_after(*entry, "LD_PRELOAD=") || text_after(*entry, LOG_FOLDER_VARIABLE "="))
      VECTOR_PUSH(variables, *entry);
  VECTOR_PUSH(variables, BISECT_TEXT(BISECT_FOLDER_VARIABLE "=%s", build->folder));
  VECTOR_PUSH(variables, "CARGO_INCREMENTAL=0");
  struct build_step step = {&tree->contender.tree, &flags, variables, .limit_ns = BUILD_LIMIT_NS};
  return write_plan(bisect, build, plan, states) && build_run(&build->build, &step, bisect->error)
             ? read_report(bisect, build, plan)
             : NULL;
}

bool bisect_build_first(struct bisect *bisect, struct bisect_build *build) {
  struct install install;
  struct error *error = bisect->error;
  const struct report *report = NULL;
  bisect->trials++;
  bisect_show(bisect, "building everything");
  if (install_find(bisect->arena, &install, error) &&
      file_make_folders(build->folder, 0700, error) && notices_create(build->folder, error) &&
      (settings_save(build->folder, &(struct settings){0}) ||
       error_from_errno(error, "%s", build->folder)) &&
      environment_make(&build->environment, bisect->arena, build->folder, &install, error) &&
      start_afresh(bisect, build, &build->whole))
    report = run_build(bisect, build, &build->whole, &(struct plan){0}, NULL);
  bisect->has_stopped = !report;
  if (!report)
    return false;
  take_inventory(bisect, build, report);
  return build->modules.count ||
         bisect_stop(bisect,
                     "`%s` compiled nothing whose passes can be skipped, though its sources were "
                     "touched. Does it use gcc, a cache, or a compiler other than clang that has "
                     "no adapter (see `optscope doctor`)? Else put the command that cleans before "
                     "it, with --with",
                     build->build.command);
}

// Returns whether every stale module was compiled. The flags reach all that were.
static bool note_compiled(const struct bisect_build *build, struct bisect_tree *tree,
                          const struct plan *plan, const struct report *report,
                          struct module_state *states) {
  VECTOR_FOR_EACH(record, report) {
    uint64_t number = map_get(&build->module_numbers, record->is.subject);
    if (number && (record->is.type == BISECT_JOB || record->is.type == BISECT_MODULE)) {
      states[number - 1].is_stale = false;
      map_put(&tree->states, record->is.subject, states[number - 1].orders + hash_of_flags(plan));
    }
  }
  for (size_t i = 0; i < build->modules.count; i++)
    if (states[i].is_stale)
      return false;
  return true;
}

static const struct report *update_tree(struct bisect *bisect, struct bisect_build *build,
                                        struct bisect_tree *tree, const struct plan *plan) {
  SCOPED_MEMORY struct module_state *states = states_of(bisect, build, plan);
  size_t stale_count = 0;
  for (size_t i = 0; i < build->modules.count; i++) {
    uint64_t wanted = states[i].orders + (states[i].needs_flags ? hash_of_flags(plan) : 0);
    stale_count += states[i].is_stale =
        states[i].is_reported || wanted != map_get(&tree->states, build->modules.items[i].key);
  }
  bisect_show(bisect, BISECT_TEXT("compiling %lld module%s", COUNTED(stale_count)));
  if (!(build->ignores_times ? start_afresh(bisect, build, tree)
                             : outdate(bisect, build, &tree->contender.tree, states)) ||
      (build == &bisect->new && !bisect_write_sources(bisect, tree, plan)))
    return NULL;
  const struct report *report = run_build(bisect, build, tree, plan, states);
  // After a failure, it is not known which modules were compiled, and with which flags.
  for (size_t i = 0; !report && i < build->modules.count; i++)
    if (states[i].is_stale || plan->flags)
      map_put(&tree->states, build->modules.items[i].key, MAP_AMBIGUOUS);
  if (!report || note_compiled(build, tree, plan, report, states) || build->ignores_times)
    return report;
  build->ignores_times = true;
  bisect_log(bisect,
             "the build does not compile a file that was touched, so each trial builds all");
  return update_tree(bisect, build, tree, plan);
}

struct bisect_tree *bisect_build(struct bisect *bisect, struct bisect_build *build,
                                 const struct plan *plan) {
  if (bisect->has_stopped)
    return NULL;
  struct bisect_tree *tree = plan->is_in_whole_tree ? &build->whole : &build->work;
  struct scratch_tree *files = &tree->contender.tree;
  if (!files->folder)
    MAP_FOR_EACH(state, &build->whole.states)
      map_put(&tree->states, state->key, state->value);
  bisect->trials++;
  build->divided_plan = 0;
  const struct report *report =
      files->folder || scratch_tree_create(&bisect->scratch, &build->whole.contender.tree, files,
                                           bisect->error)
          ? update_tree(bisect, build, tree, plan)
          : NULL;
  bisect->has_stopped = bisect->build_has_failed = !report;
  if (report)
    map_put(&build->reports, plan_hash(plan), (uintptr_t)report);
  return report ? tree : NULL;
}

const char *bisect_forgive_build(struct bisect *bisect) {
  if (!bisect->build_has_failed || scratch_signal())
    return NULL;
  const char *cause = arena_string(bisect->arena, bisect->error->message);
  *bisect->error = (struct error){0};
  bisect->has_stopped = bisect->build_has_failed = false;
  return cause;
}

const struct report *bisect_report(struct bisect *bisect, struct bisect_build *build,
                                   const struct plan *plan) {
  static const struct report empty;
  if (!map_get(&build->reports, plan_hash(plan)))
    bisect_build(bisect, build, plan);
  return map_pointer(&build->reports, plan_hash(plan)) ?: &empty;
}

const char *bisect_record_culprits(struct bisect *bisect) {
  struct bisect_build *build = &bisect->new;
  SCOPED_MEMORY char *self = realpath("/proc/self/exe", NULL);
  SCOPED_MEMORY struct module_state *states = states_of(bisect, build, &(struct plan){0});
  SCOPED_LIST(string_list) variables = {0};
  const char *path = BISECT_TEXT("%s/culprits.db", bisect->scratch.folder);
  const char *prefix[] = {self ?: "optscope", "record", "--quiet", "-o", path, "--", NULL};
  MAP_FOR_EACH(module, &bisect->culprit_modules)
    states[map_get(&build->module_numbers, module->key) - 1].is_stale = true;
  struct build_flags none = {0};
  struct scratch_tree *tree = &build->whole.contender.tree;
  build_add_variables(&build->build, &none, &variables);
  VECTOR_PUSH(&variables, "CARGO_INCREMENTAL=0");
  return (build->ignores_times ? start_afresh(bisect, build, &build->whole)
                               : outdate(bisect, build, tree, states)) &&
                 build_run(&build->build,
                           &(struct build_step){tree, &none, &variables, prefix, BUILD_LIMIT_NS},
                           bisect->error)
             ? path
             : NULL;
}
