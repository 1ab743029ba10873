// `top --includes`: what each #include line costs the build.
#include "ask/includes.h"

#include "ask/question.h"
#include "ask/sharing.h"
#include "ask/why_build.h"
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
  uint32_t line = include_site_line(graph, include->site);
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

bool build_includes_read(struct build_includes *includes, struct request *request) {
  struct database *recording = request_whole_recording(request);
  struct filters filters = {.module = request_text(request, "module")};
  selection_load(&includes->selection, recording, &filters, &request->notes);
  includes->graph.modules = &includes->selection.modules;
  bool is_local = is_trusted(recording, includes->graph.modules);
  includes->cost = request->known_cost;
  if (is_local && build_open_traced(recording, &includes->traced, &request->notes.arena)) {
    recording = &includes->traced;
    includes->cost = NULL;
    selection_free(&includes->selection); // the traced recording has other ids for its modules
    selection_load(&includes->selection, recording, &filters, &request->notes);
  }
  if (!includes->cost) {
    build_cost_read(&includes->own_cost, recording);
    includes->cost = &includes->own_cost;
  }
  include_graph_read(&includes->graph, recording, includes->cost, is_local);
  include_costs_find(&includes->graph, &includes->lines);
  if (!includes->graph.units.count)
    row_notes_warn(&request->notes, "the recording has no times of clang's front end; record with "
                                    "--collect +frontend, or run `optscope why --build`");
  else if (!is_local)
    row_notes_warn(&request->notes,
                   "you did not record this on this machine, so its sources are not read. Each "
                   "header counts for the file that included it first, though others may too");
  return database_check(recording, request->error);
}

void build_includes_free(struct build_includes *includes) {
  VECTOR_FREE(&includes->lines);
  include_graph_free(&includes->graph);
  build_cost_free(&includes->own_cost);
  selection_free(&includes->selection);
  database_close(&includes->traced);
}

static bool answer(struct request *request) {
  SCOPED(build_includes) includes = {0};
  if (!build_includes_read(&includes, request))
    return false;
  size_t count = request_limit(request, includes.lines.count);
  for (size_t i = 0; i < count; i++)
    send_row(request, &includes.graph, includes.cost, &includes.lines.items[i]);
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
