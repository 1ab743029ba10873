// `optscope top --inclusive`: the user's lines, by all that they made the compilers compile. The
// rows, with the labelled ones at the end, add up to the build's CPU time.
#include "model/inclusive.h"

#include "ask/question.h"
#include "base/text.h"
#include "model/remark_rank.h"
#include "store/reference_block.h"

// clang-format off
#define INCLUSIVE_COLUMN_LIST(column)                                                              \
  column(TOTAL, "total_ns", "time", COLUMN_NANOSECONDS, NEVER_NULL)                                \
  column(SHARE, "share", "of build", COLUMN_SHARE, NEVER_NULL)                                     \
  column(ONLY, "only_ns", "unshared", COLUMN_NANOSECONDS, OR_NULL)                                 \
  column(FRONTEND, "frontend_ns", NULL, COLUMN_NANOSECONDS, OR_NULL)                               \
  column(OPTIMIZER, "optimizer_ns", NULL, COLUMN_NANOSECONDS, OR_NULL)                             \
  column(CODEGEN, "codegen_ns", NULL, COLUMN_NANOSECONDS, OR_NULL)                                 \
  column(OWN, "own_ns", NULL, COLUMN_NANOSECONDS, OR_NULL)                                         \
  column(OF_FUNCTION, "function_ns", "function's", COLUMN_NANOSECONDS, OR_NULL)                    \
  column(INSTANCES, "instances", "instances", COLUMN_COUNT, OR_NULL)                               \
  column(PULLED_IN, "pulled_in", NULL, COLUMN_COUNT, OR_NULL)                                      \
  column(LOCATION, "location", "location", COLUMN_PROSE, OR_NULL)                                  \
  column(FUNCTION, "function", "function", COLUMN_TEXT, NEVER_NULL)                                \
  column(CALLEE, "callee", "pulls in", COLUMN_PROSE, OR_NULL)                                      \
  column(COSTLIEST, "costliest", NULL, COLUMN_TEXT, OR_NULL)                                       \
  column(SOURCE_FILE, "file", NULL, COLUMN_TEXT, OR_NULL)                                          \
  column(LINE, "line", NULL, COLUMN_INTEGER, OR_NULL)                                              \
  column(KIND, "kind", NULL, COLUMN_TEXT, NEVER_NULL)
// clang-format on

enum { INCLUSIVE_COLUMN_LIST(COLUMN_NAME) COLUMNS };

static const struct column columns[COLUMNS] = {INCLUSIVE_COLUMN_LIST(COLUMN_ITEM)};

static void send(struct request *request, const struct build_cost *build, int64_t ns,
                 struct value *values) {
  values[TOTAL] = value_integer(ns);
  values[SHARE] = value_real(cost_share(build, ns));
  request_send(request, values);
}

static void send_origin(struct request *request, struct inclusive_costs *costs,
                        const struct origin *origin) {
  const struct source_function *function = &costs->functions.items[origin->function];
  struct call_graph_reader *reader = &costs->reader;
  const char *file = origin->line ? function->node.file : NULL;
  struct value values[COLUMNS] = {
      [ONLY] = value_integer(origin->only_ns),
      [FRONTEND] = value_integer(origin->cost.frontend_ns),
      [OPTIMIZER] = value_integer(origin->cost.optimizer_ns),
      [CODEGEN] = value_integer(origin->cost.codegen_ns),
      [OWN] = value_integer(origin->own_ns),
      [OF_FUNCTION] = value_integer(function->inclusive_ns),
      [INSTANCES] = value_integer(function->instances),
      [PULLED_IN] = value_integer(origin->pulled_in),
      [LOCATION] = value_text(file ? arena_format(reader->arena, "%s:%u", file, origin->line)
                              : function->node.is_users ? NULL
                                                        : "(library)"),
      [FUNCTION] = value_text(call_node_name(reader, &function->node)),
      [CALLEE] = value_text(
          origin_has_costly_callee(origin) ? call_node_name(reader, &origin->callee) : NULL),
      [COSTLIEST] =
          value_text(origin->costliest.symbol ? call_node_name(reader, &origin->costliest) : NULL),
      [SOURCE_FILE] = value_text(file),
      [LINE] = value_id(origin->line),
      [KIND] = value_text(function->node.is_users ? "yours" : "library"),
  };
  send(request, reader->cost, stage_costs_total(origin->cost), values);
}

static void add_warnings(struct row_notes *notes, const struct inclusive_costs *costs) {
  if (costs->unexplained_processes)
    row_notes_warn(notes,
                   "the recording does not say which function uses which in %lld compile%s: that "
                   "needs an adapter (see `optscope doctor`), and this version of optscope",
                   COUNTED(costs->unexplained_processes));
  if (costs->frontend_is_estimated)
    row_notes_warn(notes, "the front end's part of these times is estimated from the size of the "
                          "IR. Only clang reports it, under `record --collect +frontend`");
}

// A library's functions are charged to the lines that use them, so its file has no rows. One header
// may be the user's in one compile, and a system header in others.
static bool is_users_file_in(struct database *database, int64_t process, const char *path) {
  SCOPED(packer) packer = {0};
  SCOPED(reference_block) block = {0};
  SQL_FOR_EACH(row, database,
               "SELECT data FROM module JOIN reference_block ON module_id = id"
               " WHERE process_id = ?",
               process) {
    if (!reference_block_decode(&packer, column_bytes(row, 0), &block))
      return true; // so that the damage is reported
    VECTOR_FOR_EACH(file, &block.files)
      if (strcmp(file->path, path) == 0 &&
          !remark_file_is_foreign(&(struct stored_file){.shown = path, .standing = file->standing}))
        return true;
  }
  return !block.bytes.length; // without references, it gets a warning
}

// For "file": keeps the processes that have a remark which names the file. Those are all that
// compiled or inlined a function of it. Returns its path as the recording has it, or NULL.
static const char *select_file(struct request *request, struct id_set *processes) {
  struct remark_filters filters = {.place.path = request_text(request, "file")};
  struct remark_scan scan;
  SCOPED(row_notes) unused = {0};
  const char *shown = NULL;
  if (remark_scan_start(&scan, request->database, &filters, &unused, request->error) &&
      (scan.file || error_set(request->error,
                              "no remark points to a file '%s'; `optscope remarks --by file` "
                              "lists them",
                              filters.place.path)))
    shown = arena_string(&request->notes.arena, remark_reader_file(&scan.reader, scan.file)->shown);
  struct id_set kept = {.restricted = true};
  SQL_FOR_EACH(row, request->database,
               "SELECT DISTINCT process_id FROM remark_file JOIN remark_block b ON b.id = block_id"
               " JOIN module m ON m.id = module_id WHERE file_id = ?",
               scan.file)
    if (shown && id_set_holds(processes, column_integer(row, 0)) &&
        is_users_file_in(request->database, column_integer(row, 0), shown))
      map_add(&kept.ids, (uint64_t)column_integer(row, 0));
  remark_scan_end(&scan, &unused);
  map_free(&processes->ids);
  *processes = kept;
  return shown;
}

static void send_origins_in(struct request *request, struct inclusive_costs *costs,
                            const char *file) {
  VECTOR_FOR_EACH(origin, &costs->origins)
    if (origin->line && strcmp(costs->functions.items[origin->function].node.file, file) == 0)
      send_origin(request, costs, origin);
}

static bool answer(struct request *request) {
  struct database *database = request->database;
  SCOPED(build_cost) own_cost = {0};
  if (!request->known_cost)
    build_cost_read(&own_cost, database);
  const struct build_cost *build = request->known_cost ?: &own_cost;
  SCOPED(selection) selection;
  selection_load(&selection, database, &(struct filters){.module = request_text(request, "module")},
                 &request->notes);
  struct id_set processes = {.restricted = selection.modules.restricted};
  MAP_FOR_EACH(module, &selection.modules.ids)
    map_add(&processes.ids, (uint64_t)cost_of_module(build, (int64_t)module->key)->process);
  const char *file = NULL;
  if (request_text(request, "file") && !(file = select_file(request, &processes)))
    return false;
  SCOPED(inclusive_costs)
  costs = {{database, build, &request->notes.arena, .splits_stages = true},
           .processes = &processes};
  inclusive_costs_compute(&costs);
  map_free(&processes.ids);
  add_warnings(&request->notes, &costs);
  if (file) {
    send_origins_in(request, &costs, file);
    return true;
  }

  const struct {
    const char *label;
    int64_t ns;
  } rests[] = {
      {"(the rest of the front end, and what a JIT ran)", costs.other_frontend_ns},
      {"(LLVM, for no known function)", costs.unexplained_ns},
      {"(other programs)", processes.restricted ? 0 : build->outside_ns},
  };
  // The labelled rows take their places by size, so that a short table shows what it leaves out.
  size_t rest_count = 0;
  for (size_t i = 0; i < COUNT_OF(rests); i++)
    rest_count += rests[i].ns != 0;
  bool is_sent[COUNT_OF(rests)] = {0};
  size_t next = 0;
  for (size_t left = request_limit(request, costs.origins.count + rest_count); left; left--) {
    size_t largest = COUNT_OF(rests);
    for (size_t i = 0; i < COUNT_OF(rests); i++)
      if (rests[i].ns && !is_sent[i] &&
          (largest == COUNT_OF(rests) || rests[i].ns > rests[largest].ns))
        largest = i;
    if (next < costs.origins.count &&
        (largest == COUNT_OF(rests) ||
         stage_costs_total(costs.origins.items[next].cost) >= rests[largest].ns)) {
      send_origin(request, &costs, &costs.origins.items[next++]);
      continue;
    }
    if (largest == COUNT_OF(rests))
      break;
    is_sent[largest] = true;
    send(request, build, rests[largest].ns,
         (struct value[COLUMNS]){[FUNCTION] = value_text(rests[largest].label),
                                 [KIND] = value_text("rest")});
  }
  return true;
}

static void suggest(struct request *request) {
  SUGGEST(request, "why", "--slow");
  request_suggest_again(request, "module");
}

const struct question question_inclusive = {
    .name = "inclusive",
    .purpose = "which of your lines made the compilers do the most work",
    .command = "top",
    .selected_by = "inclusive",
    QUESTION_PARAMETERS(
        {"inclusive", .help = "rank your lines by all that they instantiate or pull in"},
        {"module", "PATH", .help = "only the compile that has this module"},
        {"file", "PATH", .help = "only the lines of this source file"}),
    .warnings = WARNS_OF_TIMES,
    QUESTION_COLUMNS(columns),
    .table_rows = 20,
    .answer = answer,
    .suggest = suggest,
};
