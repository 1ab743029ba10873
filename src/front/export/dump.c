// Chooses the modules, functions and passes of a dump, and replays each module.
#include "front/export/dump.h"

#include "front/export/dump_files.h"
#include "model/subject.h"

struct dumping {
  struct database *database;
  const struct dump_request *request;
  struct selection selection;
  struct dump_settings wanted;
  struct dump_files files;
  struct row_notes *notes;
};

static bool add_to_list(char list[SETTINGS_PATTERN_BYTES], const char *name, struct error *error) {
  size_t length = strlen(list);
  return snprintf(list + length, SETTINGS_PATTERN_BYTES - length, "%s\n", name) <
             (int)(SETTINGS_PATTERN_BYTES - length) ||
         error_set(error, "too many passes are named; use --before-all or --after-all");
}

static bool list_passes(struct database *database, struct arena *arena, const string_list *names,
                        char list[SETTINGS_PATTERN_BYTES], struct error *error) {
  bool listed = true;
  for (size_t i = 0; listed && i < names->count; i++) {
    if (strcmp(names->items[i], "*") == 0) {
      listed = add_to_list(list, "*", error);
      continue;
    }
    if (subject_parse_pass(arena, names->items[i]).run)
      return error_set(error, "'%s': a dump has every run of a pass; `optscope ir` shows just one",
                       names->items[i]);
    struct id_set passes;
    listed = subject_select_pass(database, names->items[i], &passes, error);
    SQL_FOR_EACH(row, database, "SELECT id, name FROM pass")
      if (listed && id_set_holds(&passes, column_integer(row, 0)))
        listed = add_to_list(list, column_text(row, 1), error);
    map_free(&passes.ids);
  }
  return listed;
}

static bool choose_functions(struct dumping *dumping, int64_t module, struct ir_settings *wanted,
                             struct error *error) {
  size_t count = 0;
  sqlite3_stmt *row = SQL_ROWS(dumping->database,
                               "SELECT f.id, text FROM function f JOIN symbol s ON s.id = symbol_id"
                               " WHERE module_id = ?",
                               module);
  while (dumping->selection.functions.restricted && database_next(dumping->database, row)) {
    if (!id_set_holds(&dumping->selection.functions, column_integer(row, 0)))
      continue;
    if (count == COUNT_OF(wanted->symbols))
      return error_set(error,
                       "'%s' matches over %zu functions of one module; give more of the name",
                       dumping->request->filters.function, count);
    wanted->symbols[count++] = column_hash(row, 1);
  }
  return true;
}

static bool dump_module(struct dumping *dumping, int64_t module, struct error *error) {
  const struct dump_request *request = dumping->request;
  SCOPED(replay) replay = replay_of(dumping->database, module, &request->replay);
  struct settings *settings = &replay.settings;
  *settings =
      (struct settings){.collect = COLLECT_DUMPS | COLLECT_DIGESTS, .dump = dumping->wanted};
  replay.visitor = &dumping->files.visitor;
  dumping->files.frames.count = 0;
  // To tell whether a pass changed anything, the IR on both sides of it is needed.
  bool dumped = (!request->changed_only ||
                 (add_to_list(settings->dump.before, dumping->wanted.after, error) &&
                  add_to_list(settings->dump.after, dumping->wanted.before, error))) &&
                choose_functions(dumping, module, &settings->ir, error) &&
                rerun_run(&replay.job, error);
  if (replay.job.doubt)
    VECTOR_PUSH(&dumping->notes->warnings, replay_warning(&dumping->notes->arena, &replay));
  return dumped;
}

struct module_name {
  int64_t id;
  const char *name, *folder;
};

typedef VECTOR(struct module_name) module_list;

// A folder's name must not depend on the order in which the build ran. So where two would be alike,
// each gets a hash of its module's name and output file.
static module_list name_modules(struct database *database, struct arena *arena) {
  module_list modules = {0};
  SCOPED(map) uses = {0};
  SCOPED_LIST(string_list) marked = {0};
  SQL_FOR_EACH(row, database,
               "SELECT m.id, name, phase, product FROM module m JOIN"
               " process p ON p.id = process_id ORDER BY 2, 3, 4, 1") {
    const char *name = column_copy(row, 1, arena), *phase = column_text(row, 2);
    const char *folder = dump_short_name(arena, name);
    if (strcmp(phase, "compile") != 0)
      folder = arena_format(arena, "%s.%s", folder, dump_short_name(arena, phase));
    uint64_t hash = map_hash_string(column_text(row, 3), map_hash_string(name, 0));
    VECTOR_PUSH(&modules, (struct module_name){column_integer(row, 0), name, folder});
    VECTOR_PUSH(&marked, arena_format(arena, "%s~%08x", folder, (unsigned)hash));
    map_count(&uses, map_hash_string(folder, 0));
  }
  for (size_t i = 0; i < modules.count; i++) {
    const char **folder = &modules.items[i].folder;
    if (map_get(&uses, map_hash_string(*folder, 0)) == 1 && strcmp(*folder, DUMP_INDEX) != 0)
      continue;
    unsigned long long place = map_count(&uses, map_hash_string(marked.items[i], 1));
    *folder = place > 1 ? arena_format(arena, "%s-%llu", marked.items[i], place) : marked.items[i];
  }
  return modules;
}

static bool dump_modules(struct dumping *dumping, struct dump_result *result, struct error *error) {
  struct arena *arena = &dumping->notes->arena;
  SCOPED_LIST(module_list) modules = name_modules(dumping->database, arena);
  bool going = true;
  for (size_t i = 0; going && i < modules.count; i++) {
    const struct module_name *module = &modules.items[i];
    if (!id_set_holds(&dumping->selection.modules, module->id))
      continue;
    dumping->files.module = module->name;
    dumping->files.module_folder =
        arena_format(arena, "%s/%s", dumping->request->folder, module->folder);
    dumping->files.wanted = &dumping->wanted;
    going = dump_module(dumping, module->id, error);
    result->modules++;
  }
  result->files = dumping->files.count;
  return going;
}

bool export_dump(struct database *database, const struct dump_request *request,
                 struct dump_result *result, struct row_notes *notes, struct error *error) {
  struct dumping dumping = {database, request, .notes = notes};
  SCOPED(row_notes) misses = {0};
  *result = (struct dump_result){0};
  dumping.wanted.with_analyses = request->changed_only;
  dumping.wanted.scope = request->module_scope ? DUMP_MODULE : DUMP_UNIT;
  selection_load(&dumping.selection, database, &request->filters, &misses);
  bool dumped =
      (!misses.warnings.count || error_set(error, "%s", misses.warnings.items[0])) &&
      list_passes(database, &notes->arena, &request->before, dumping.wanted.before, error) &&
      list_passes(database, &notes->arena, &request->after, dumping.wanted.after, error) &&
      dump_files_open(&dumping.files, request, error);
  if (dumped && !request->keeps_commands)
    hidden_values_load(&dumping.files.hidden, database);
  dumped = dumped && dump_modules(&dumping, result, error) && database_check(database, error);
  result->is_exact = !notes->warnings.count;
  hidden_values_warn(&dumping.files.hidden, notes);
  dumped = dump_files_close(&dumping.files, dumped, error);
  selection_free(&dumping.selection);
  return dumped;
}
