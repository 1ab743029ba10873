// A row is its ranked figures, then what the recording knows of its pass and its subject.
#include "ask/top.h"

#include "ask/frontend.h"

#include <string.h>

enum { MAX_COLUMNS = 24 };

// The columns that describe one thing, and the query that gives them from its id.
struct description {
  const char *query;
  struct column columns[20]; // up to the first without a key
};

static const struct description pass_description = {
    "SELECT pass, pipeline_name, stage, kind FROM passes WHERE pass_id = ?",
    {{"pass", "pass", COLUMN_PLAIN}, {.key = "pipeline_name"}, {.key = "stage"}, {.key = "kind"}},
};

#define PHASE "(SELECT phase FROM module WHERE id = module_id)"
#define CLOCK "iif(module_id IN wall_clock, 'wall', 'cpu')"
#define SAMPLES                                                                                    \
  " (SELECT (SELECT coalesce(sum(count), 0) FROM sample WHERE function_id = ?1) FROM profile "     \
  "LIMIT 1)"
#define FUNCTION_COLUMNS                                                                           \
  {"function", "function", COLUMN_PLAIN}, {.key = "symbol"}, {.key = "key"},                       \
      {"module", "module", COLUMN_PLAIN}, {.key = "module_id"}, {                                  \
    "phase", "phase", COLUMN_PLAIN                                                                 \
  }

static const struct description pair_description = {
    "SELECT function, symbol, key, module, module_id, " PHASE ", wrapper, " CLOCK
    " FROM functions WHERE function_id = ?",
    {FUNCTION_COLUMNS, {.key = "wrapper"}, {.key = "clock"}},
};

static const struct description function_description = {
    "SELECT instructions_before, instructions_after, blocks_before, blocks_after, "
    "code_bytes," SAMPLES ","
    " function, symbol, key, module, module_id, " PHASE
    ", guid, linkage, fate, template, wrapper, " CLOCK " FROM functions WHERE function_id = ?1",
    {{"instructions_before", "IR before", COLUMN_COUNT},
     {"instructions_after", "IR after", COLUMN_COUNT},
     {.key = "blocks_before"},
     {.key = "blocks_after"},
     {"code_bytes", "bytes", COLUMN_COUNT},
     {"samples", "samples", COLUMN_COUNT},
     FUNCTION_COLUMNS,
     {.key = "guid"},
     {.key = "linkage"},
     {.key = "fate"},
     {.key = "template"},
     {.key = "wrapper"},
     {.key = "clock"}},
};

static const struct description module_description = {
    "SELECT functions, host, phase, opt_level, module, module_id, llvm_version, target, directory,"
    " command, optimizer_ns, codegen_ns, unattributed_ns, appeared, vanished, clock"
    " FROM modules WHERE module_id = ?",
    {{"functions", "functions", COLUMN_COUNT},
     {"host", "host", COLUMN_PLAIN},
     {"phase", "phase", COLUMN_PLAIN},
     {"opt_level", "level", COLUMN_PLAIN},
     {"module", "module", COLUMN_PLAIN},
     {.key = "module_id"},
     {.key = "llvm_version"},
     {.key = "target"},
     {.key = "directory"},
     {.key = "command"},
     {.key = "optimizer_ns"},
     {.key = "codegen_ns"},
     {.key = "unattributed_ns"},
     {.key = "appeared"},
     {.key = "vanished"},
     {.key = "clock"}},
};

static const struct description template_description = {
    "SELECT coalesce((SELECT text FROM template WHERE id = ?), '(not a template)')",
    {{"template", "template", COLUMN_PLAIN}},
};

// The figures of a ranked row, in the order of send_rows(). Each grouping has the first few.
static const struct column figure_columns[] = {
    {"self_ns", "time", COLUMN_NANOSECONDS}, {"share", "share", COLUMN_SHARE},
    {"runs", "runs", COLUMN_COUNT},          {"instructions_before", "IR before", COLUMN_COUNT},
    {"code_bytes", "bytes", COLUMN_COUNT},
};

static const struct {
  const char *name;
  size_t figures;
  const struct description *subject;
} groupings[] = {
    [BY_PAIR] = {"pair", 3, &pair_description},
    [BY_FUNCTION] = {"function", 2, &function_description},
    [BY_MODULE] = {"module", 2, &module_description},
    [BY_PASS] = {"pass", 3, &pass_description},
    [BY_TEMPLATE] = {"template", 5, &template_description},
    [BY_HEADER] = {.name = "header"},
    [BY_INSTANTIATION] = {.name = "instantiation"},
    [BY_TEMPLATE_SET] = {.name = "template-set"},
};

bool top_parse_grouping(const char *name, enum grouping *grouping) {
  for (size_t i = 0; i < COUNT_OF(groupings); i++) {
    if (strcmp(name, groupings[i].name) == 0) {
      *grouping = (enum grouping)i;
      return true;
    }
  }
  return false;
}

static size_t column_count(const struct description *description) {
  size_t count = 0;
  while (description->columns[count].key)
    count++;
  return count;
}

static size_t list_columns(struct column *columns, enum grouping grouping, bool show_phase,
                           bool show_samples) {
  size_t count = groupings[grouping].figures;
  memcpy(columns, figure_columns, count * sizeof *columns);
  if (grouping == BY_TEMPLATE)
    columns[2] = (struct column){"copies", "copies", COLUMN_COUNT};
  const struct description *parts[] = {&pass_description, groupings[grouping].subject};
  for (size_t part = grouping != BY_PAIR; part < COUNT_OF(parts); part++) {
    for (const struct column *column = parts[part]->columns; column->key; column++) {
      columns[count] = *column;
      if ((!show_phase && strcmp(column->key, "phase") == 0) ||
          (!show_samples && strcmp(column->key, "samples") == 0))
        columns[count].heading = NULL;
      count++;
    }
  }
  if (grouping == BY_PASS || grouping == BY_TEMPLATE)
    columns[count++] = (struct column){.key = "clock"};
  return count;
}

// Each pass and function comes up in many pairs, so descriptions are kept.
struct describer {
  struct database *database;
  struct arena arena;
  struct map known;
};

static struct value *describe(struct describer *describer, const struct description *description,
                              int64_t id, struct value *out) {
  size_t count = column_count(description);
  uint64_t key = (uint64_t)id << 1 | (description == &pass_description);
  struct value *values = (struct value *)(uintptr_t)map_get(&describer->known, key);
  if (!values) {
    values = arena_allocate(&describer->arena, count * sizeof *values);
    memset(values, 0, count * sizeof *values);
    sqlite3_stmt *row = SQL_ROWS(describer->database, description->query, value_integer(id));
    while (database_next(describer->database, row))
      for (size_t i = 0; i < count; i++)
        values[i] = column_value(row, (int)i, &describer->arena);
    map_put(&describer->known, key, (uintptr_t)values);
  }
  return mempcpy(out, values, count * sizeof *values);
}

static void forget(struct describer *describer) {
  arena_free(&describer->arena);
  map_free(&describer->known);
}

static void send_rows(struct database *database, enum grouping grouping,
                      const struct ranking *ranking, struct row_sink *sink) {
  int64_t total_ns = SQL_RUN(database, "SELECT total(optimizer_ns + codegen_ns) FROM module");
  bool has_cpu_times = SQL_RUN(database, "SELECT 1 FROM module WHERE optimizer_ns + codegen_ns"
                                         " AND id NOT IN wall_clock LIMIT 1");
  bool has_lto =
      SQL_RUN(database, "SELECT 1 FROM module WHERE phase NOT IN ('compile', 'jit') LIMIT 1");
  struct column columns[MAX_COLUMNS];
  bool has_samples = SQL_RUN(database, "SELECT 1 FROM profile LIMIT 1");
  sink->begin(sink, columns, list_columns(columns, grouping, has_lto, has_samples));
  struct describer describer = {.database = database};
  VECTOR_FOR_EACH(row, &ranking->rows) {
    struct value values[MAX_COLUMNS] = {
        value_integer(row->self_ns),
        value_real(total_ns ? (double)row->self_ns / (double)total_ns : 0),
        value_integer(row->count),
        value_integer(row->instructions),
        value_integer(row->code_bytes),
    };
    struct value *out = values + groupings[grouping].figures;
    if (grouping == BY_PAIR)
      out = describe(&describer, &pass_description, row->pass, out);
    out = describe(&describer, groupings[grouping].subject, row->id, out);
    *out = value_text(has_cpu_times ? "cpu" : "wall");
    sink->row(sink, values);
    if (grouping != BY_PAIR && describer.known.count == 1024)
      forget(&describer);
  }
  forget(&describer);
}

bool query_top(struct database *database, const struct top_request *request, struct row_sink *sink,
               struct row_notes *notes, struct error *error) {
  struct selection selection;
  selection_load(&selection, database, &request->filters, notes);
  if (top_is_of_frontend(request->grouping)) {
    query_frontend(database, request, &selection, sink, notes);
  } else {
    struct ranking ranking =
        ranking_compute(database, request->grouping, &selection, request->limit);
    notes->omitted = ranking.omitted;
    if (!database->failed)
      send_rows(database, request->grouping, &ranking, sink);
    VECTOR_FREE(&ranking.rows);
  }
  selection_free(&selection);
  return database_check(database, error);
}
