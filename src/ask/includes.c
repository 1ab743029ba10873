// `top --includes`: what each #include line costs the build.
#include "ask/question.h"
#include "model/include_graph.h"
#include "store/trust.h"

static const struct column columns[] = {
    {"total_ns", "would go", COLUMN_NANOSECONDS, NEVER_NULL},
    {"share", "of build", COLUMN_SHARE, NEVER_NULL},
    {"modules", "compiles", COLUMN_COUNT, NEVER_NULL},
    {"file", NULL, COLUMN_TEXT, NEVER_NULL},
    {"line", NULL, COLUMN_INTEGER, OR_NULL},
    {"location", "#include at", COLUMN_TEXT, NEVER_NULL},
    {"header", "header", COLUMN_TEXT, NEVER_NULL},
};

static void send_row(struct request *request, const struct include_graph *graph,
                     const struct build_cost *cost, const struct include_cost *include) {
  const struct graph_file *file = graph->files.items[include->site.file];
  uint32_t line =
      include->site.line == NO_LINE ? 0 : file->outline.includes.items[include->site.line].line;
  struct value row[] = {
      value_integer(include->ns),
      value_real(cost_share(cost, include->ns)),
      value_integer(include->units),
      value_text(file->shown),
      value_id(line),
      value_text(line ? arena_format(&request->notes.arena, "%s:%u", file->shown, line)
                      : file->shown),
      value_text(graph->files.items[include->header]->shown),
  };
  request_send(request, row);
}

static bool is_trusted(struct database *database, const struct id_set *modules) {
  bool is_own = modules->restricted || trust_recording(database);
  MAP_FOR_EACH(module, &modules->ids)
    is_own = is_own &&
             trust_process(database, SQL_RUN(database, "SELECT process_id FROM module WHERE id = ?",
                                             module->key));
  return is_own;
}

static bool answer(struct request *request) {
  SCOPED(build_cost) own_cost = {0};
  SCOPED(include_graph) graph = {0};
  SCOPED_LIST(include_cost_list) includes = {0};
  SCOPED(selection) selection;
  selection_load(&selection, request->database,
                 &(struct filters){.module = request_text(request, "module")}, &request->notes);
  graph.modules = &selection.modules;
  bool is_local = is_trusted(request->database, graph.modules);
  if (!request->known_cost)
    build_cost_read(&own_cost, request->database);
  const struct build_cost *cost = request->known_cost ?: &own_cost;
  include_graph_read(&graph, request->database, cost, is_local);
  include_costs_find(&graph, &includes);
  if (!graph.units.count)
    row_notes_warn(&request->notes, "the recording has no times of clang's front end; record with "
                                    "--collect +frontend, or run `optscope why --build`");
  else if (!is_local)
    row_notes_warn(&request->notes,
                   "you did not record this on this machine, so its sources are not read. Each "
                   "header counts for the file that included it first, though others may too");
  size_t count = request_limit(request, includes.count);
  for (size_t i = 0; i < count; i++)
    send_row(request, &graph, cost, &includes.items[i]);
  return true;
}

static void suggest(struct request *request) {
  if (request->arranger.matched)
    SUGGEST(request, "why", "--build");
}

const struct question question_includes = {
    .name = "includes",
    .purpose = "the time that would go with each #include line",
    .command = "top",
    .selected_by = "includes",
    QUESTION_PARAMETERS(
        {"includes", .help = "rank #include lines by the time that would go with them"},
        {"module", "PATH", .help = "only in the compiles of this module"}),
    QUESTION_COLUMNS(columns),
    .table_rows = 20,
    .answer = answer,
    .suggest = suggest,
};
