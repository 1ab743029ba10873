// `optscope top`. A row has the ranked figures, then columns that describe its pass and subject.
#include "ask/top.h"

#include "ask/question.h"
#include "base/text.h"
#include "names/names.h"

enum { MAX_COLUMNS = 28 };

// The columns that describe one thing, and the query that gives them from its id.
struct description {
  const char *query;
  struct column columns[20]; // up to the first without a key
};

static const struct description pass_description = {
    "SELECT pass, pipeline_name, stage, kind FROM passes WHERE pass_id = ?",
    {{"pass", "pass", COLUMN_TEXT, NEVER_NULL},
     {"pipeline_name", NULL, COLUMN_TEXT, OR_NULL},
     {"stage", NULL, COLUMN_TEXT, OR_NULL},
     {"kind", NULL, COLUMN_TEXT, NEVER_NULL}},
};

#define PHASE "(SELECT phase FROM module WHERE id = module_id)"
#define CLOCK "iif(module_id IN wall_clock, 'wall', 'cpu')"
#define SAMPLES                                                                                    \
  " (SELECT (SELECT coalesce(sum(count), 0) FROM sample WHERE function_id = ?1) FROM profile "     \
  "LIMIT 1)"
#define FUNCTION_COLUMNS                                                                           \
  {"function", "function", COLUMN_TEXT, NEVER_NULL}, {"symbol", NULL, COLUMN_TEXT, OR_NULL},       \
      {"key", NULL, COLUMN_TEXT, OR_NULL}, {"module", "module", COLUMN_TEXT, NEVER_NULL},          \
      {"module_id", NULL, COLUMN_INTEGER, NEVER_NULL}, {                                           \
    "phase", "phase", COLUMN_TEXT, NEVER_NULL                                                      \
  }

static const struct description pair_description = {
    "SELECT function, symbol, key, module, module_id, " PHASE ", wrapper, " CLOCK
    " FROM functions WHERE function_id = ?",
    {FUNCTION_COLUMNS,
     {"wrapper", NULL, COLUMN_TEXT, OR_NULL},
     {"clock", NULL, COLUMN_TEXT, NEVER_NULL}},
};

static const struct description function_description = {
    "SELECT instructions_before, instructions_after, blocks_before, blocks_after, "
    "code_bytes," SAMPLES ","
    " function, symbol, key, module, module_id, " PHASE
    ", guid, linkage, fate, template, wrapper, " CLOCK " FROM functions WHERE function_id = ?1",
    {{"instructions_before", "IR before", COLUMN_COUNT, OR_NULL},
     {"instructions_after", "IR after", COLUMN_COUNT, OR_NULL},
     {"blocks_before", NULL, COLUMN_COUNT, OR_NULL},
     {"blocks_after", NULL, COLUMN_COUNT, OR_NULL},
     {"code_bytes", "bytes", COLUMN_COUNT, OR_NULL},
     {"samples", "samples", COLUMN_COUNT, OR_NULL},
     FUNCTION_COLUMNS,
     {"guid", NULL, COLUMN_TEXT, OR_NULL},
     {"linkage", NULL, COLUMN_TEXT, OR_NULL},
     {"fate", NULL, COLUMN_TEXT, OR_NULL},
     {"template", NULL, COLUMN_TEXT, OR_NULL},
     {"wrapper", NULL, COLUMN_TEXT, OR_NULL},
     {"clock", NULL, COLUMN_TEXT, NEVER_NULL}},
};

static const struct description module_description = {
    "SELECT functions, host, phase, opt_level, module, module_id, llvm_version, target, directory,"
    " command, optimizer_ns, codegen_ns, unattributed_ns, appeared, vanished, clock, tier"
    " FROM modules WHERE module_id = ?",
    {{"functions", "functions", COLUMN_COUNT, OR_NULL},
     {"host", "host", COLUMN_TEXT, OR_NULL},
     {"phase", "phase", COLUMN_TEXT, NEVER_NULL},
     {"opt_level", "level", COLUMN_TEXT, OR_NULL},
     {"module", "module", COLUMN_TEXT, NEVER_NULL},
     {"module_id", NULL, COLUMN_INTEGER, NEVER_NULL},
     {"llvm_version", NULL, COLUMN_TEXT, OR_NULL},
     {"target", NULL, COLUMN_TEXT, OR_NULL},
     {"directory", NULL, COLUMN_TEXT, OR_NULL},
     {"command", NULL, COLUMN_TEXT, OR_NULL},
     {"optimizer_ns", NULL, COLUMN_NANOSECONDS, OR_NULL},
     {"codegen_ns", NULL, COLUMN_NANOSECONDS, OR_NULL},
     {"unattributed_ns", NULL, COLUMN_NANOSECONDS, OR_NULL},
     {"appeared", NULL, COLUMN_COUNT, OR_NULL},
     {"vanished", NULL, COLUMN_COUNT, OR_NULL},
     {"clock", NULL, COLUMN_TEXT, NEVER_NULL},
     {"tier", NULL, COLUMN_TEXT, OR_NULL}},
};

static const struct description template_description = {
    "SELECT coalesce((SELECT text FROM template WHERE id = ?), '(not a template)')",
    {{"template", "template", COLUMN_TEXT, OR_NULL}},
};

// The figures of a ranked row, in the order of send_rows(). Each grouping has the first few.
static const struct column figure_columns[] = {
    {"self_ns", "time", COLUMN_NANOSECONDS, NEVER_NULL},
    SHARE_OF_BUILD_COLUMN,
    {"runs", "runs", COLUMN_COUNT, NEVER_NULL},
    {"instructions_before", "IR before", COLUMN_COUNT, OR_NULL},
    {"code_bytes", "bytes", COLUMN_COUNT, OR_NULL},
};

static const struct column module_figure_columns[] = {
    {"cpu_ns", "CPU", COLUMN_NANOSECONDS, NEVER_NULL},
    SHARE_OF_BUILD_COLUMN,
    {"frontend_ns", "front end", COLUMN_NANOSECONDS, NEVER_NULL},
    {"self_ns", "LLVM", COLUMN_NANOSECONDS, NEVER_NULL},
    {"package", NULL, COLUMN_TEXT, NEVER_NULL},
};

static const struct {
  size_t figures;
  const struct description *subject;
} groupings[] = {
    [BY_PAIR] = {3, &pair_description},         [BY_FUNCTION] = {2, &function_description},
    [BY_MODULE] = {5, &module_description},     [BY_PASS] = {3, &pass_description},
    [BY_TEMPLATE] = {5, &template_description},
};

// Whether the grouping ranks front-end time, to which --pass and --function do not apply.
static bool is_of_frontend(enum grouping grouping) {
  return grouping >= BY_HEADER;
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
  memcpy(columns, grouping == BY_MODULE ? module_figure_columns : figure_columns,
         count * sizeof *columns);
  if (grouping == BY_TEMPLATE)
    columns[2] = (struct column){"copies", "copies", COLUMN_COUNT, NEVER_NULL};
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
    columns[count++] = (struct column){"clock", NULL, COLUMN_TEXT, NEVER_NULL};
  return count;
}

// Caches descriptions, since the same pass or function appears in many rows.
struct describer {
  struct database *database;
  struct arena arena;
  struct map known;
};

static struct value *describe(struct describer *describer, const struct description *description,
                              int64_t id, struct value *out) {
  size_t count = column_count(description);
  uint64_t key = (uint64_t)id << 1 | (description == &pass_description);
  struct value *values = map_pointer(&describer->known, key);
  if (!values) {
    values = arena_allocate(&describer->arena, count * sizeof *values);
    memset(values, 0, count * sizeof *values);
    SQL_VALUES(values, &describer->arena, describer->database, description->query, id);
    map_put(&describer->known, key, (uintptr_t)values);
  }
  return mempcpy(out, values, count * sizeof *values);
}

static void forget(struct describer *describer) {
  arena_free(&describer->arena);
  map_free(&describer->known);
}

static void set_module_figures(const struct top_query *query, const struct ranked *row,
                               struct arena *arena, struct value *values) {
  values[0] = value_integer(row->cpu_ns);
  if (!selection_splits_modules(query->selection))
    values[1] = value_real(cost_share(query->cost, row->cpu_ns));
  values[2] = value_integer(row->frontend_ns);
  values[3] = value_integer(row->self_ns);
  values[4] = value_text(package_of_module(arena, query->database, row->id));
}

static void send_rows(const struct top_query *query, const struct ranking *ranking) {
  struct database *database = query->database;
  struct row_sink *sink = query->sink;
  enum grouping grouping = query->request->grouping;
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
        value_integer(row->self_ns),    value_real(cost_share(query->cost, row->self_ns)),
        value_integer(row->count),      value_integer(row->instructions),
        value_integer(row->code_bytes),
    };
    if (grouping == BY_MODULE)
      set_module_figures(query, row, &describer.arena, values);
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

bool query_top(struct database *database, const struct build_cost *cost,
               const struct top_request *request, struct row_sink *sink, struct row_notes *notes,
               struct error *error) {
  SCOPED(selection) selection;
  selection_load(&selection, database, &request->filters, notes);
  struct top_query query = {database, request, &selection, cost, sink, notes};
  if (is_of_frontend(request->grouping)) {
    query_frontend(&query);
  } else if (request->grouping == BY_PACKAGE) {
    query_packages(&query);
  } else {
    struct ranking ranking =
        request->order ? rank_pairs_in_order(&query)
        : request->grouping == BY_MODULE
            ? ranking_of_modules(database, cost, &selection, request->limit)
            : ranking_compute(database, request->grouping, &selection, request->limit);
    notes->omitted = ranking.omitted;
    if (!database->failed)
      send_rows(&query, &ranking);
    VECTOR_FREE(&ranking.rows);
  }
  return database_check(database, error);
}

// ---- The question

static enum grouping grouping_of(const struct request *request) {
  return (enum grouping)request_choice(request, "by", BY_PAIR);
}

// The column that names a row, which is also the name of the filter that selects it.
static const char *naming_key(enum grouping grouping) {
  return grouping == BY_MODULE ? "module" : grouping == BY_PASS ? "pass" : "function";
}

static size_t columns_by(size_t by, struct column columns[MOST_QUESTION_COLUMNS]) {
  enum grouping grouping = (enum grouping)by;
  return is_of_frontend(grouping) ? frontend_columns(grouping, columns)
         : grouping == BY_PACKAGE ? package_columns(columns)
                                  : list_columns(columns, grouping, true, true);
}

static bool check(struct request *request) {
  if (!is_of_frontend(grouping_of(request)))
    return !request_text(request, "name") ||
           request_misuse(request, "--name is for --by header, instantiation or template-set");
  return (!request_text(request, "pass") && !request_text(request, "function")) ||
         request_misuse(request, "--by %s takes no filter but --module and --name",
                        request_text(request, "by"));
}

// Says what the shares are of, and what of that the rows of this grouping leave out.
static const char *describe_whole(struct arena *arena, const struct build_cost *cost,
                                  enum grouping grouping) {
  int64_t ns = 0;
  VECTOR_FOR_EACH(module, &cost->modules)
    add_wrapping(&ns, grouping == BY_MODULE ? module->cpu_ns : 0);
  VECTOR_FOR_EACH(process, &cost->processes)
    add_wrapping(&ns, grouping == BY_MODULE      ? 0
                      : grouping == BY_HEADER    ? process->header_ns
                      : is_of_frontend(grouping) ? process->instantiation_ns
                                                 : process->llvm_ns);
  const char *whole =
      arena_format(arena, "the build took %s of %s", text_duration(cost->cpu_ns).text,
                   strcmp(cost->clock, "cpu") == 0 ? "CPU" : "wall time");
  if (grouping == BY_PACKAGE)
    return whole;
  return arena_format(arena, "%s: %.0f%% in %s, and %.0f%% %s", whole, 100 * cost_share(cost, ns),
                      grouping == BY_MODULE      ? "these compiles"
                      : grouping == BY_HEADER    ? "headers"
                      : is_of_frontend(grouping) ? "instantiations"
                                                 : "LLVM's passes",
                      100 - 100 * cost_share(cost, ns),
                      grouping == BY_MODULE      ? "in other programs"
                      : is_of_frontend(grouping) ? "in the rest"
                                                 : "in the front end and other");
}

static bool answer(struct request *request) {
  struct top_request top = {grouping_of(request), request_filters(request), request->limit,
                            .name = request_text(request, "name")};
  struct arrangement *wanted = &request->arranger.wanted;
  struct pair_order order = {wanted->sort, wanted->direction, wanted->filter,
                             request->audience == FOR_THE_PAGE};
  if (top.grouping == BY_PAIR &&
      (order.sort ? pairs_can_be_sorted_by(order.sort, order.is_for_page) : order.filter != NULL)) {
    top.order = &order;
    top.limit = wanted->limit ? wanted->offset + wanted->limit : 0;
    wanted->sort = wanted->filter = NULL;
  }
  request->arranger.first.key = naming_key(top.grouping);
  if (top.grouping == BY_FUNCTION)
    request_note_samples(request);
  SCOPED(build_cost) cost;
  build_cost_read(&cost, request->database);
  if (request->audience == FOR_A_TERMINAL && cost.cpu_ns)
    request->notes.hidden_note = describe_whole(&request->notes.arena, &cost, top.grouping);
  return query_top(request->database, &cost, &top, request->sink, &request->notes, request->error);
}

// Suggests filtering by the first row or, if that filter is already set, another grouping.
static void suggest(struct request *request) {
  static const char *const after_frontend[] = {"template-set", "header", "instantiation"};
  enum grouping grouping = grouping_of(request);
  if (is_of_frontend(grouping)) {
    bool has_templates =
        SQL_RUN(request->database, "SELECT 1 FROM frontend WHERE instantiation_ns LIMIT 1");
    SUGGEST(request, "top", "--by",
            has_templates ? after_frontend[grouping - BY_HEADER] : "function");
    return;
  }
  if (grouping == BY_PACKAGE) {
    SUGGEST(request, "top", "--by", "module");
    return;
  }
  const char *key = naming_key(grouping), *name = request->arranger.first.text;
  if (name && strcmp(key, "function") == 0)
    name = arena_copy(&request->notes.arena, name, names_length_before_parameters(name));
  // The passes of a module say little if most of its time is in the front end.
  if (!request_text(request, "pass") && !request_text(request, "function") &&
      (grouping == BY_MODULE || (grouping == BY_PAIR && !request_text(request, "module"))) &&
      SQL_RUN(request->database, "SELECT total(cpu_ns) > 2 * (SELECT total(optimizer_ns +"
                                 " codegen_ns) FROM module) FROM process")) {
    SUGGEST(request, "why", "--slow");
    request_suggest_again(request, "module");
    return;
  }
  SUGGEST(request, "top");
  if (name && !request_text(request, key) && strlen(name) <= LONGEST_SUGGESTED_NAME)
    request_add(request, key, name);
  else if (grouping != BY_MODULE)
    SUGGEST(request, "--by", grouping == BY_FUNCTION ? "pass" : "function");
  request_suggest_again(request, "pass");
  request_suggest_again(request, "function");
  request_suggest_again(request, "module");
}

const struct question question_top = {
    .name = "top",
    .purpose = "which pass, on which function, took the time",
    .usage = "[--by KEY] [--hot] [--inclusive] [--pass PASS] [--function NAME] [--module PATH]",
    .details =
        "A pass is not charged for the analyses and passes that it runs, so the rows add up to\n"
        "LLVM's CPU time. --by module and --by package rank the whole compile, with its front "
        "end.\n"
        "Every share is of the whole build's CPU time, whatever the filters. A filter takes what "
        "it\n"
        "names exactly or, if there is no such thing, all that it is a part of.\n"
        "\n"
        "--by header, instantiation and template-set rank clang's front end, after\n"
        "`record --collect +frontend` or an import of -ftime-trace. Their times include all that\n"
        "is nested in them.\n"
        "\n"
        "Examples:\n"
        "  optscope top                               the slowest pairs of pass and function\n"
        "  optscope top --by package                  crates, packages or link targets\n"
        "  optscope top --by function                 with sizes before and after optimization\n"
        "  optscope top --by pass --module src/vm.c   the passes of one file\n"
        "  optscope top --by function --pass greedy   where register allocation is slow\n"
        "  optscope top --by header                   the headers that are slowest to parse\n"
        "  optscope top --inclusive                   your lines, with all that they pull in\n"
        "  optscope top --hot                         the functions that a profiled program ran "
        "most\n"
        "  optscope top --by template --json --limit 100\n",
    QUESTION_PARAMETERS(
        {"by", "KEY", "pair (the default), function, module, package, pass, template, header, ...",
         .choices = "pair function module pass template package header instantiation template-set"},
        {"pass", "PASS", .help = "only this pass: InstCombinePass or instcombine"},
        {"function", "NAME", .help = "only this function: its symbol, source name or key"},
        {"module", "PATH", .help = "only this module: its path, the end of that, or #ID"},
        {"name", "TEXT", .help = "only the headers or instantiations with this in their name"}),
    .warnings = WARNS_OF_TIMES,
    .columns_by = columns_by,
    .table_rows = 20,
    .page_omits = "key guid wrapper directory command",
    QUESTION_IN_REPORT("by=pass", "by=module", "by=package", "by=template", "by=header",
                       "by=instantiation", "by=template-set"),
    .check = check,
    .answer = answer,
    .suggest = suggest,
};
