// Copies tables in dependency order, renumbering every id. A row whose `identity` is already in the
// store is skipped, and so are the rows that name it as their `owner`.
#include "store/merge_state.h"

#include "base/progress.h"
#include "base/text.h"

struct reference {
  const char *column;
  enum id_kind kind;
};

static const struct rule {
  const char *table;
  enum id_kind defines; // the kind of id in the table's `id` column
  const char *identity; // an SQL expression that identifies a row across recordings
  struct reference owner, others[3];
  bool (*adjust)(struct merger *merger);
} rules[] = {
    // An import's run has no start_ns, so use its first process. A merge's run has neither.
    {"run", ID_RUN,
     .identity = "coalesce(start_ns || ' ' || wall_ns,"
                 " (SELECT min(identity) FROM process WHERE run_id = run.id))"},
    {"remark_filter", .owner = {"run_id", ID_RUN}},
    {"missed", .owner = {"run_id", ID_RUN}},
    {"run_option", .owner = {"run_id", ID_RUN}},
    {"process", ID_PROCESS, "identity", .others = {{"run_id", ID_RUN}}},
    {"output", .owner = {"process_id", ID_PROCESS}},
    {"process_llvm", .owner = {"process_id", ID_PROCESS}},
    {.table = "linked_file"}, // store_drop_old_links() keeps one row of each path
    {"leftover", ID_LEFTOVER, .identity = "hash"},
    {"module", ID_MODULE, "(SELECT identity FROM process WHERE id = process_id) || ' ' || number",
     .others = {{"process_id", ID_PROCESS}}},
    {"pass", ID_PASS, "name || ' ' || stage", .adjust = merge_adjust_pass},
    {"template", ID_TEMPLATE, .identity = "text"},
    {"symbol", ID_SYMBOL,
     "text || coalesce(char(10) || (SELECT name FROM given_name WHERE symbol_id = id), '')",
     .others = {{"template_id", ID_TEMPLATE}}},
    {"given_name", .owner = {"symbol_id", ID_SYMBOL}},
    {"file", ID_FILE, .identity = "text"},
    {"source", .others = {{"file_id", ID_FILE}}, .adjust = merge_adjust_source},
    {"function", ID_FUNCTION, .owner = {"module_id", ID_MODULE},
     .others = {{"symbol_id", ID_SYMBOL}, {"origin_id", ID_SYMBOL}, {"file_id", ID_FILE}}},
    {"interruption", .owner = {"module_id", ID_MODULE},
     .others = {{"function_id", ID_FUNCTION}, {"pass_id", ID_PASS}}},
    {"frontend_name", ID_FRONTEND_NAME, .identity = "text"},
    {"frontend", .owner = {"module_id", ID_MODULE}},
    {"block", .owner = {"module_id", ID_MODULE}, .adjust = merge_adjust_block},
    {"remark_block", ID_REMARK_BLOCK, .owner = {"module_id", ID_MODULE},
     .adjust = merge_adjust_remarks},
    {"remark_file", .owner = {"block_id", ID_REMARK_BLOCK}, .others = {{"file_id", ID_FILE}}},
    {"unlocated", .owner = {"module_id", ID_MODULE}},
    {"wall_clock", .owner = {"module_id", ID_MODULE}},
    {"object_size", .owner = {"module_id", ID_MODULE}},
    {"code_block", .owner = {"module_id", ID_MODULE}, .adjust = merge_adjust_code},
    {"reference_block", .owner = {"module_id", ID_MODULE}},
    {"input", .owner = {"module_id", ID_MODULE}},
    {"asset", ID_ASSET, .identity = "hash"},
    {"asset_use", .owner = {"module_id", ID_MODULE}},
    {"history", .owner = {"module_id", ID_MODULE}, .others = {{"function_id", ID_FUNCTION}},
     .adjust = merge_adjust_history},
    {"profile", ID_PROFILE,
     .identity =
         "(SELECT printf('%s %d %!.17g', file, total(count),"
         " total(count * (1 + coalesce(address, 0) % 1000003)))"
         " FROM sample JOIN sampled_file b ON b.id = file_id WHERE profile_id = profile.id)"},
    {"profile_warning", .owner = {"profile_id", ID_PROFILE}},
    {"sampled_file", ID_SAMPLED_FILE, .owner = {"profile_id", ID_PROFILE}},
    {"sample_text", ID_SAMPLE_TEXT, .identity = "text"},
    {"sample", ID_SAMPLE, .owner = {"file_id", ID_SAMPLED_FILE},
     .others = {{"symbol_id", ID_SAMPLE_TEXT}, {"function_id", ID_FUNCTION}}},
    {"sample_frame", .owner = {"sample_id", ID_SAMPLE},
     .others = {{"symbol_id", ID_SAMPLE_TEXT}, {"path_id", ID_SAMPLE_TEXT}}},
    {"profile_node", .owner = {"file_id", ID_SAMPLED_FILE},
     .others = {{"symbol_id", ID_SAMPLE_TEXT}}},
};

static enum id_kind kind_of(const struct rule *rule, const char *column) {
  for (size_t i = 0; i < COUNT_OF(rule->others) && rule->others[i].column; i++)
    if (strcmp(column, rule->others[i].column) == 0)
      return rule->others[i].kind;
  return rule->owner.column && strcmp(column, rule->owner.column) == 0 ? rule->owner.kind : ID_NONE;
}

// Columns of `plan->select`: the row's id, owner and identity, then the table's own columns.
enum { ID, OWNER, IDENTITY, FIRST_COLUMN };

static void make_plan(struct store *store, const struct rule *rule, struct merge_plan *plan) {
  struct arena *arena = &store->arena;
  const char *id = "0", *names = "", *marks = "";
  sqlite3_stmt *row =
      SQL_ROWS(&store->database, "SELECT name FROM pragma_table_info(?)", rule->table);
  while (database_next(&store->database, row) && plan->count < MERGE_MAX_COLUMNS) {
    const char *column = column_copy(row, 0, arena);
    if (strcmp(column, "id") == 0) {
      id = column;
      continue;
    }
    names = arena_format(arena, "%s%s\"%s\"", names, plan->count ? ", " : "", column);
    marks = arena_format(arena, "%s%s?", marks, plan->count ? ", " : "");
    plan->kinds[plan->count] = kind_of(rule, column);
    plan->columns[plan->count++] = column;
  }
  // Queries rely on the order of rows, which an index that has all the columns would not keep.
  plan->select = arena_format(arena, "SELECT %s, %s, %s, %s FROM %s NOT INDEXED", id,
                              rule->owner.column ? rule->owner.column : "0",
                              rule->identity ? rule->identity : "0", names, rule->table);
  plan->insert = arena_format(arena, "INSERT INTO %s(%s) VALUES(%s)", rule->table, names, marks);
}

// The store's intern maps use the same keys as `merger->known`: borrow them, or give them back.
static void swap_ids_with_store(struct merger *merger) {
  struct store *store = merger->store;
  struct map *maps[ID_KINDS] = {[ID_SYMBOL] = &store->symbols,
                                [ID_TEMPLATE] = &store->templates,
                                [ID_FILE] = &store->files,
                                [ID_FRONTEND_NAME] = &store->frontend_names};
  for (int kind = 0; kind < ID_KINDS; kind++)
    if (maps[kind]) {
      struct map of_store = *maps[kind];
      *maps[kind] = merger->known[kind];
      merger->known[kind] = of_store;
    }
}

static struct merger *new_merger(struct store *store) {
  struct merger *merger = memory_allocate(1, sizeof *merger);
  merger->store = store;
  merger->plans = memory_allocate(COUNT_OF(rules), sizeof *merger->plans);
  for (size_t i = 0; i < COUNT_OF(rules); i++)
    make_plan(store, &rules[i], &merger->plans[i]);
  swap_ids_with_store(merger);
  return merger;
}

static void free_merger(struct merger *merger) {
  swap_ids_with_store(merger);
  for (int kind = 0; kind < ID_KINDS; kind++) {
    map_free(&merger->known[kind]);
    map_free(&merger->ids[kind]);
  }
  for (int kind = 0; kind < BLOCK_KINDS; kind++)
    block_free(&merger->blocks[kind]);
  block_writer_free(&merger->writer);
  code_block_free(&merger->code);
  buffer_free(&merger->blobs[0]);
  buffer_free(&merger->blobs[1]);
  map_free(&merger->process_places);
  map_free(&merger->warning_numbers);
  map_free(&merger->disputed_sources);
  VECTOR_FREE(&merger->warnings);
  free(merger->plans);
  free(merger);
}

struct merger *merge_start(struct store *store, int64_t total_bytes) {
  struct merger *merger = new_merger(store);
  merger->total_bytes = total_bytes;
  SQL_RUN(&store->database, "DELETE FROM run"); // merge_finish() adds the merge's run last
  return merger;
}

static bool is_new(const struct merger *merger, enum id_kind kind, int64_t id) {
  return map_get(&merger->ids[kind], (uint64_t)id) & 1;
}

// Returns the row's id, or 0 if it was left out.
static int64_t copy_row(struct merger *merger, const struct rule *rule, sqlite3_stmt *row) {
  enum { BYTES_OF_A_NUMBER = 3 };
  struct database *target = &merger->store->database;
  const struct merge_plan *plan = merger->plan;
  for (size_t i = 0; i < plan->count; i++) {
    struct value *value = &merger->row[i];
    *value = column_value(row, FIRST_COLUMN + (int)i, NULL);
    if (value->type == VALUE_BLOB && !value->text) // or it would be bound as null
      value->text = "";
    merger->done_bytes += value->type >= VALUE_TEXT
                              ? sqlite3_column_bytes(row, FIRST_COLUMN + (int)i)
                              : BYTES_OF_A_NUMBER;
    if (plan->kinds[i] && value->type != VALUE_NULL)
      *value =
          value_id(merge_id(merger, plan->kinds[i], column_integer(row, FIRST_COLUMN + (int)i)));
  }
  if (rule->adjust && !rule->adjust(merger))
    return 0;
  database_finish(target, database_start(target, plan->insert, merger->row, plan->count));
  if (sqlite3_errcode(target->handle) == SQLITE_CONSTRAINT) {
    struct error cause;
    error_set(&cause, "its table `%s` is damaged", rule->table);
    database_fail(merger->source, cause.message);
  }
  return sqlite3_last_insert_rowid(target->handle);
}

static void copy_table(struct merger *merger, const struct rule *rule) {
  struct database *source = merger->source;
  sqlite3_stmt *row = SQL_ROWS(source, merger->plan->select);
  for (size_t count = 0; database_next(source, row) && !store_failed(merger->store); count++) {
    if (count % 64 == 0 && merger->total_bytes)
      progress_show("merging", merger->done_bytes, merger->total_bytes);
    if (rule->owner.column && !is_new(merger, rule->owner.kind, column_integer(row, OWNER)))
      continue;
    uint64_t identity = rule->identity ? column_hash(row, IDENTITY) : 0;
    uint64_t known = rule->identity ? map_get(&merger->known[rule->defines], identity) : 0;
    uint64_t id = known ? known : (uint64_t)copy_row(merger, rule, row);
    if (rule->identity && id)
      map_put(&merger->known[rule->defines], identity, id);
    if (rule->defines && id)
      map_put(&merger->ids[rule->defines], (uint64_t)column_integer(row, ID), id << 1 | !known);
    if (rule->defines == ID_PROCESS && id)
      map_put(&merger->process_places, id,
              map_get(&merger->process_places, id) |
                  (merger->source_is_earlier_output ? IN_EARLIER_OUTPUT : IN_OTHER_INPUT));
    merger->repeated_modules += rule->defines == ID_MODULE && known;
  }
}

// Maps the ids of sampled functions in modules that were skipped as duplicates: a new profile may
// still refer to them.
static void find_sampled_functions(struct merger *merger) {
  SQL_FOR_EACH(row, merger->source,
               "SELECT id, module_id, symbol_id FROM function"
               " WHERE id IN (SELECT function_id FROM sample)") {
    if (is_new(merger, ID_MODULE, column_integer(row, 1)))
      continue;
    int64_t id =
        SQL_RUN(&merger->store->database,
                "SELECT id FROM function WHERE module_id = ? AND symbol_id = ? AND cycle_size = 0",
                merge_id(merger, ID_MODULE, column_integer(row, 1)),
                merge_id(merger, ID_SYMBOL, column_integer(row, 2)));
    if (id)
      map_put(&merger->ids[ID_FUNCTION], (uint64_t)column_integer(row, 0), (uint64_t)id << 1);
  }
}

// The start of a warning that each merge recomputes instead of copying.
#define BUILT_TWICE "more than one recording built"

// GAP_KINDS for "", which is no gap.
static enum gap_kind gap_kind_named(const char *name) {
  for (int kind = 0; kind < GAP_KINDS; kind++)
    if (strcmp(gap_kind_names[kind], name) == 0)
      return (enum gap_kind)kind;
  return name[0] ? GAP_RECORDING : GAP_KINDS;
}

// Collects the source's warnings, to be prefixed with its name unless an earlier merge did so.
static void gather_warnings(struct merger *merger) {
  struct arena *arena = &merger->store->arena;
  SQL_FOR_EACH(
      row, merger->source,
      "SELECT text, max(run_id), start_ns IS NULL AND run_id NOT IN (SELECT run_id FROM process)"
      ", min(warning.rowid), (SELECT kind FROM gap WHERE gap.text = warning.text)"
      " FROM warning JOIN run ON id = run_id"
      " WHERE instr(text, '" BUILT_TWICE "') <> 1 GROUP BY text"
      " UNION ALL SELECT iif(signal, 'the build was ended by signal ' || signal,"
      "  'the build ended with exit status ' || exit_status), id, 0, 0, ? FROM run"
      " WHERE id = (SELECT max(id) FROM run) AND (signal OR exit_status) ORDER BY 4",
      gap_kind_names[GAP_BUILD]) {
    bool is_named = column_integer(row, 2);
    if (!is_named && !is_new(merger, ID_RUN, column_integer(row, 1)))
      continue;
    uint64_t key = map_hash_string(column_text(row, 0), is_named);
    struct merge_warning *same = VECTOR_FIND(&merger->warnings, &merger->warning_numbers, key);
    if (same) {
      same->others++;
      continue;
    }
    VECTOR_PUSH(&merger->warnings,
                (struct merge_warning){column_copy(row, 0, arena),
                                       is_named ? NULL : arena_string(arena, merger->source->name),
                                       0, gap_kind_named(column_text(row, 4))});
    map_put(&merger->warning_numbers, key, merger->warnings.count);
  }
}

bool merge_add(struct merger *merger, struct database *source, struct error *error) {
  int64_t end_bytes = merger->done_bytes;
  add_wrapping(&end_bytes,
               SQL_RUN(source, "PRAGMA page_count") * SQL_RUN(source, "PRAGMA page_size"));
  merger->source = source;
  for (size_t i = 0; i < COUNT_OF(rules); i++) {
    if (rules[i].defines == ID_SAMPLE)
      find_sampled_functions(merger);
    merger->plan = &merger->plans[i];
    copy_table(merger, &rules[i]);
  }
  gather_warnings(merger);
  store_commit(merger->store);
  for (int kind = 0; kind < ID_KINDS; kind++)
    map_free(&merger->ids[kind]);
  merger->done_bytes = end_bytes;
  return database_check(source, error) && database_check(&merger->store->database, error);
}

// Notes the rows that the store has of a table, so that the source's equal rows are not copied.
static void learn_rows(struct merger *merger, const struct rule *rule) {
  struct store *store = merger->store;
  SQL_FOR_EACH(row, &store->database,
               arena_format(&store->arena, "SELECT rowid, %s FROM %s", rule->identity, rule->table))
    map_put(&merger->known[rule->defines], column_hash(row, 1), (uint64_t)column_integer(row, 0));
}

bool merge_run(struct store *store, struct database *source, int64_t run, struct error *error) {
  struct merger *merger = new_merger(store);
  merger->source = source;
  merger->source_is_newer = true;
  map_put(&merger->ids[ID_RUN], (uint64_t)run, (uint64_t)store->run << 1 | 1);
  for (size_t i = 0; i < COUNT_OF(rules); i++) {
    enum id_kind kind = rules[i].defines;
    if (kind == ID_PASS || kind == ID_ASSET || kind == ID_LEFTOVER)
      learn_rows(merger, &rules[i]);
    merger->plan = &merger->plans[i];
    if (kind != ID_RUN)
      copy_table(merger, &rules[i]);
  }
  free_merger(merger);
  store_commit(store);
  return database_check(source, error) && database_check(&store->database, error);
}

// Drops each process found only in the earlier output whose product another input has since
// rebuilt. If both runs had the same command and folder, drops the rest of the old run too.
static void drop_rebuilt(struct merger *merger) {
  struct store *store = merger->store;
  SCOPED_VECTOR(int64_t) ids = {0};
  database_script(&store->database, "CREATE TEMP TABLE found(id INTEGER PRIMARY KEY, places)");
  MAP_FOR_EACH(entry, &merger->process_places)
    SQL_RUN(&store->database, "INSERT INTO found VALUES(?, ?)", entry->key, entry->value);
  SQL_FOR_EACH(
      row, &store->database,
      "WITH old AS (SELECT * FROM process JOIN found USING (id) WHERE places = ?1),"
      " new AS (SELECT * FROM process JOIN found USING (id) WHERE places = ?2 AND whole),"
      " rebuilt AS (SELECT old.id, old.run_id, new.run_id AS new_run FROM old JOIN new"
      "  USING (product) WHERE new.start_ns > old.start_ns)"
      " SELECT id FROM rebuilt UNION SELECT id FROM old WHERE run_id IN"
      "  (SELECT a.id FROM rebuilt JOIN run a ON a.id = run_id JOIN run b ON b.id = new_run"
      "   WHERE a.command = b.command AND a.directory = b.directory)",
      IN_EARLIER_OUTPUT, IN_OTHER_INPUT)
    VECTOR_PUSH(&ids, column_integer(row, 0));
  if (ids.count)
    store_drop_processes(store, ids.items, ids.count);
}

bool merge_add_earlier_output(struct merger *merger, struct database *source, struct error *error) {
  merger->has_earlier_output = merger->source_is_earlier_output = true;
  bool added = merge_add(merger, source, error);
  merger->source_is_earlier_output = false;
  return added;
}

static void warn(struct merger *merger) {
  struct store *store = merger->store;
  VECTOR_FOR_EACH(warning, &merger->warnings) {
    const char *text = warning->text;
    if (warning->others && warning->first)
      text = arena_format(&store->arena, "%s and %lld more: %s", warning->first,
                          (long long)warning->others, text);
    else if (warning->first)
      text = arena_format(&store->arena, "%s: %s", warning->first, text);
    if (warning->gap == GAP_KINDS)
      store_warn(store, "%s", text);
    else
      store_warn_gap(store, warning->gap, "%s", text);
  }
  if (merger->first_disputed)
    store_warn(store,
               "the recordings differ in the text of %zu source file%s, such as %s. The first is "
               "kept, so the lines of others' remarks may not fit it",
               merger->disputed_sources.count, text_plural((int64_t)merger->disputed_sources.count),
               merger->first_disputed);
  SQL_FOR_EACH(row, &store->database,
               "SELECT count(*), min(product) FROM (SELECT product FROM process"
               " WHERE whole GROUP BY 1 HAVING count(DISTINCT run_id) > 1)")
    if (column_integer(row, 0))
      store_warn(store,
                 BUILT_TWICE " %lld output%s, such as %s; every build of "
                             "them is counted",
                 (long long)column_integer(row, 0), text_plural(column_integer(row, 0)),
                 column_text(row, 1));
}

int64_t merge_finish(struct merger *merger) {
  struct store *store = merger->store;
  int64_t repeated_modules = merger->repeated_modules;
  store->run = SQL_INSERT(&store->database, "INSERT INTO run DEFAULT VALUES");
  if (merger->has_earlier_output)
    drop_rebuilt(merger);
  warn(merger);
  // Have origins.c match LTO links with the compiles of all runs, even from other machines.
  store->first_run = 0;
  free_merger(merger);
  return repeated_modules;
}
