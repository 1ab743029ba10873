// Joins each file of timings with its table of names, and stores them.
#include "import/julia_dumps.h"

#include "base/text.h"
#include "names/julia.h"

static const char *type_of(const struct julia_file *table, const char *symbol) {
  return table ? map_pointer(&table->types, map_hash_string(symbol, 0)) : NULL;
}

// Finds the table from the same Julia session as `timings`. Every session numbers its symbols from
// 1, so take the table that shares the most symbols.
static struct julia_file *table_for(struct julia_dumps *dumps, const struct julia_file *timings) {
  struct julia_file *best = NULL;
  size_t most = 0;
  VECTOR_FOR_EACH(table, &dumps->files) {
    size_t shared = 0;
    for (size_t i = 0; table->is_table && i < timings->functions.count; i++)
      shared += type_of(table, timings->functions.items[i].symbol) != NULL;
    if (shared > most || (best && shared == most && best->is_paired)) {
      best = table;
      most = shared;
    }
  }
  return best;
}

static bool is_unsure(const char *type) {
  return type && strcmp(type, JULIA_UNSURE_SIGNATURE) == 0;
}

// Returns the signature of each function in `timings`, or NULL where it is unknown. If the table
// lacks a symbol that several modules have, it may be a different method in each, and gets
// JULIA_UNSURE_SIGNATURE.
static const char **types_of(struct arena *arena, const struct julia_file *timings,
                             const struct julia_file *table) {
  SCOPED(map) uses = {0};
  VECTOR_FOR_EACH(function, &timings->functions) {
    uint64_t key = map_hash_string(function->symbol, 0);
    map_count(&uses, key);
  }
  const char **types =
      (const char **)arena_allocate(arena, (timings->functions.count + 1) * sizeof *types);
  for (size_t i = 0; i < timings->functions.count; i++) {
    const char *symbol = timings->functions.items[i].symbol;
    types[i] = type_of(table, symbol);
    if (!types[i] && julia_is_method(symbol) && map_get(&uses, map_hash_string(symbol, 0)) > 1)
      types[i] = JULIA_UNSURE_SIGNATURE;
  }
  return types;
}

// A table from `export julia` has other hosts' names in place of types.
static struct function_record describe(struct arena *arena, const struct julia_function *function,
                                       const char *type, int64_t module) {
  struct function_record record = {function->symbol, .before = function->sizes[0],
                                   .after = function->sizes[1], .code_bytes = UNKNOWN,
                                   .shape = UNKNOWN};
  SCOPED(buffer) derived = {0};
  names_source(&derived, function->symbol);
  if (!type || text_after(type, "Tuple{") || is_unsure(type))
    julia_name(arena, function->symbol, type, module, &record.given);
  else if (strcmp(buffer_string(&derived), type) != 0)
    record.given.name = type;
  return record;
}

// Julia times whole modules. The time is charged to the module's method if it has just one, and
// else to the module itself.
static void store_module(struct store *store, const struct julia_file *timings,
                         const char *const *types, const struct julia_module *module,
                         int64_t process) {
  SCOPED(arena) arena = {0};
  size_t count = module->function_count, methods = 0, first = 0;
  int64_t number = module - timings->modules.items + 1;
  struct function_record *records = arena_allocate(&arena, (count + 1) * sizeof *records);
  for (size_t i = 0; i < count; i++) {
    const struct julia_function *function = &timings->functions.items[module->first_function + i];
    records[i] = describe(&arena, function, types[module->first_function + i], number);
    if (!records[i].given.wrapper && !methods++)
      first = i;
  }
  records[count] = store_whole_module;
  store_begin_stage(
      store, &(struct stage_record){
                 process, number, .phase = "jit",
                 .name = count ? records[first].symbol : "(no functions)", .on_wall_clock = true,
                 .opt_level = module->level == UNKNOWN
                                  ? NULL
                                  : arena_format(&arena, "O%lld", (long long)module->level)});
  struct pair_record pair = {
      store_add_pass(store, "(all passes)", NULL, STORE_OPTIMIZER, "remainder"), module->time_ns,
      1};
  size_t timed = methods == 1 || count == 1 ? first : count;
  for (size_t i = 0; i < count + (timed == count); i++)
    store_add_function(store, &records[i], &pair, i == timed);
  store_end_stage(store,
                  &(struct stage_result){module->time_ns, .sized_after = true, .complete = true});
}

static void warn_of_untimed(struct store *store, const struct julia_file *table,
                            const struct julia_file *timings) {
  SCOPED(map) timed = {0};
  const char *example = NULL;
  long long count = 0;
  VECTOR_FOR_EACH(function, &timings->functions)
    map_add(&timed, map_hash_string(function->symbol, 0));
  VECTOR_FOR_EACH(function, &table->functions)
    if (!map_get(&timed, map_hash_string(function->symbol, 0)) && !count++)
      example = function->symbol;
  if (count)
    store_warn(store, "%s: left out %lld name%s that %s lacks, such as '%s'", table->subject, count,
               text_plural(count), timings->subject, example);
}

static void store_timings(struct julia_dumps *dumps, struct store *store,
                          const struct julia_file *timings) {
  struct julia_file *table = table_for(dumps, timings);
  int64_t process = text_file_add_process(store, "julia", timings->subject, 0);
  const char **types = types_of(&dumps->arena, timings, table);
  VECTOR_FOR_EACH(module, &timings->modules)
    store_module(store, timings, types, module, process);
  bool any_unsure = false;
  for (size_t i = 0; i < timings->functions.count; i++)
    any_unsure |= is_unsure(types[i]);
  if (any_unsure)
    store_warn(store, "%s: " JULIA_UNSURE_WARNING, timings->subject);
  store_warn(store, "Julia's dump has one wall time for each module, of the optimizer alone; "
                    "`optscope record -- julia ...` times each pass, and code generation");
  if (table) {
    table->is_paired = true;
    warn_of_untimed(store, table, timings);
  } else {
    store_warn(store,
               "%s: the functions lack their argument types; import it together with the table "
               "that jl_dump_emitted_mi_name wrote in the same run",
               timings->subject);
  }
}

static void store_table_alone(struct julia_dumps *dumps, struct store *store,
                              const struct julia_file *table) {
  store_begin_stage(store,
                    &(struct stage_record){text_file_add_process(store, "julia", table->subject, 0),
                                           1, .name = table->subject, .phase = "jit"});
  VECTOR_FOR_EACH(function, &table->functions) {
    function->sizes[0] = function->sizes[1] = (struct function_size){UNKNOWN, UNKNOWN};
    struct function_record record = describe(&dumps->arena, function, function->type, 1);
    store_add_function(store, &record, NULL, 0);
  }
  store_end_stage(store, &(struct stage_result){.complete = true});
  store_warn(store,
             "%s has only names; for times and sizes, import it together with the YAML that "
             "jl_dump_llvm_opt wrote in the same run",
             table->subject);
}

void julia_dumps_store(struct julia_dumps *dumps, struct store *store) {
  VECTOR_FOR_EACH(file, &dumps->files)
    if (file->modules.count)
      store_timings(dumps, store, file);
  VECTOR_FOR_EACH(file, &dumps->files)
    if (file->is_table && !file->is_paired && file->functions.count)
      store_table_alone(dumps, store, file);
  store_commit(store);
}

void julia_dumps_free(struct julia_dumps *dumps) {
  VECTOR_FOR_EACH(file, &dumps->files) {
    VECTOR_FREE(&file->functions);
    VECTOR_FREE(&file->modules);
    map_free(&file->types);
  }
  VECTOR_FREE(&dumps->files);
  arena_free(&dumps->arena);
}
