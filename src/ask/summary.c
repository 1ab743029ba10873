#include "ask/summary.h"

#include "ask/question.h"
#include "model/hotness.h"
#include "model/warnings.h"
#include "store/block.h"
#include "store/reader.h"

static void read_times(struct database *database, struct summary *summary) {
  SQL_FOR_EACH(row, database,
               "SELECT count(*), sum(optimizer_ns), sum(codegen_ns),"
               " sum(unattributed_ns) FROM module") {
    summary->modules = column_integer(row, 0);
    summary->optimizer_ns = column_integer(row, 1);
    summary->codegen_ns = column_integer(row, 2);
    summary->unattributed_ns = column_integer(row, 3);
  }
  build_cost_read(&summary->cost, database);
  summary->cpu_ns = summary->cost.cpu_ns;
  summary->llvm_ns = summary->cost.llvm_ns;
  summary->frontend_ns = summary->outside_ns = summary->cost.outside_ns;
  summary->on_wall_clock = strcmp(summary->cost.clock, "wall") == 0;
  VECTOR_FOR_EACH(process, &summary->cost.processes) {
    summary->traced_modules += process->is_traced;
    add_wrapping(&summary->frontend_ns, process->frontend_ns);
    add_wrapping(&summary->traced_ns, process->traced_ns);
    add_wrapping(&summary->header_ns, process->header_ns);
    add_wrapping(&summary->instantiation_ns, process->instantiation_ns);
    add_wrapping(&summary->frontend_rest_ns,
                 process->frontend_ns - process->header_ns - process->instantiation_ns);
  }
}

DEFINE_ORDER(most_modules_first, struct summary_host, DOWN(modules), strcmp(a->host, b->host),
             strcmp(a->llvm_version, b->llvm_version), strcmp(a->tier, b->tier))

static void read_processes(struct database *database, struct summary *summary) {
  struct arena *arena = &summary->notes.arena;
  SCOPED(map) module_counts = {0}, numbers = {0};
  VECTOR_FOR_EACH(module, &summary->cost.modules)
    map_count(&module_counts, (uint64_t)module->process);
  SQL_FOR_EACH(row, database, "SELECT host, llvm_version, tier, process_id FROM processes") {
    uint64_t key =
        map_mix(map_mix(column_hash(row, 0) + 1, column_hash(row, 1)), column_hash(row, 2));
    struct summary_host *host = VECTOR_FIND_OR_PUSH(
        &summary->hosts, &numbers, key,
        (struct summary_host){column_copy(row, 0, arena), column_copy(row, 1, arena),
                              column_copy(row, 2, arena), 0, 0});
    host->processes++;
    host->modules += (int64_t)map_get(&module_counts, (uint64_t)column_integer(row, 3));
  }
  VECTOR_SORT(&summary->hosts, most_modules_first);
  SQL_FOR_EACH(row, database,
               "SELECT peak_bytes, subject FROM process WHERE peak_bytes"
               " ORDER BY 1 DESC LIMIT 1") {
    summary->peak_bytes = column_integer(row, 0);
    summary->peak_subject = column_copy(row, 1, arena);
  }
}

// Lists the modules of the latest run. After a merge there are none: its run has no modules.
static void read_new_modules(struct database *database, struct summary *summary) {
  if (summary->runs < 2)
    return;
  int64_t count = 0;
  SQL_FOR_EACH(row, database,
               "SELECT name, count(*) FROM process CROSS JOIN module ON process.id = process_id"
               " WHERE run_id = (SELECT max(id) FROM run) GROUP BY name"
               " ORDER BY max(cpu_ns) DESC, sum(optimizer_ns + codegen_ns) DESC, name") {
    VECTOR_PUSH(&summary->new_modules, column_copy(row, 0, &summary->notes.arena));
    count += column_integer(row, 1);
  }
  summary->kept_modules = count ? summary->modules - count : 0;
}

bool query_summary(struct database *database, struct summary *summary, struct error *error) {
  *summary = (struct summary){0};
  SQL_FOR_EACH(row, database, "SELECT command, wall_ns, probes FROM run ORDER BY id") {
    const char *command = column_text(row, 0);
    summary->runs++;
    summary->command = command[0] ? arena_string(&summary->notes.arena, command) : NULL;
    summary->wall_ns = column_integer(row, 1);
    add_wrapping(&summary->probes, column_integer(row, 2));
  }
  summary->functions = SQL_RUN(database, "SELECT (SELECT count(*) FROM function) - count(*)"
                                         " FROM function WHERE cycle_size IS NOT 0");
  summary->remarks = SQL_RUN(database, "SELECT total(row_count) FROM remark_block");
  summary->sources = SQL_RUN(database, "SELECT count(bytes) FROM source");
  summary->source_bytes = SQL_RUN(database, "SELECT total(bytes) FROM source");
  summary->inputs = SQL_RUN(database, "SELECT count(DISTINCT module_id) FROM input WHERE bytes");
  summary->histories = SQL_RUN(database, "SELECT count(DISTINCT module_id) FROM history");
  read_times(database, summary);
  read_new_modules(database, summary);
  read_processes(database, summary);
  query_warnings(database, &summary->notes);
  query_remark_warnings(database, false, &summary->notes);
  return database_check(database, error);
}

void summary_free(struct summary *summary) {
  build_cost_free(&summary->cost);
  VECTOR_FREE(&summary->hosts);
  VECTOR_FREE(&summary->new_modules);
  row_notes_free(&summary->notes);
}

// ---- The question

static void put_interruptions(struct request *request) {
  struct buffer *out = request_member(request, "interrupted");
  buffer_append_byte(out, '[');
  const char *opening = "{";
  for (sqlite3_stmt *row = query_interruptions(request->database);
       database_next(request->database, row);) {
    buffer_append_string(out, opening);
    opening = ", {";
    for (int i = 0; i < sqlite3_column_count(row); i++)
      json_append_member(out, sqlite3_column_name(row, i), column_value(row, i, NULL));
    json_append_member(out, "clock", value_text("cpu"));
    buffer_append_byte(out, '}');
  }
  buffer_append_byte(out, ']');
}

static void put_hosts(struct request *request, const struct summary *summary) {
  static const struct column columns[] = {{.key = "host"},
                                          {.key = "llvm_version"},
                                          {.key = "processes"},
                                          {.key = "modules"},
                                          {.key = "tier"}};
  struct row_sink *sink = request_table(request, "hosts");
  sink->begin(sink, columns, COUNT_OF(columns));
  VECTOR_FOR_EACH(host, &summary->hosts)
    sink->row(sink, (struct value[]){value_text(host->host), value_text(host->llvm_version),
                                     value_integer(host->processes), value_integer(host->modules),
                                     value_text(host->tier[0] ? host->tier : NULL)});
}

static void put_figures(struct request *request, const struct summary *summary) {
  const struct {
    const char *key;
    struct value value;
  } members[] = {
      {"command", value_text(summary->command)},
      {"modules", value_integer(summary->modules)},
      {"kept_modules", value_integer(summary->kept_modules)},
      {"functions", value_integer(summary->functions)},
      {"remarks", value_integer(summary->remarks)},
      {"sources", value_integer(summary->sources)},
      {"inputs", value_integer(summary->inputs)},
      {"probes", value_integer(summary->probes)},
      {"clock", value_text(summary->on_wall_clock ? "wall" : "cpu")},
      {"wall_ns", value_count(summary->command ? summary->wall_ns : UNKNOWN)},
      {"cpu_ns", value_integer(summary->cpu_ns)},
      {"frontend_ns", value_integer(summary->frontend_ns)},
      {"outside_ns", value_integer(summary->outside_ns)},
      {"llvm_ns", value_integer(summary->llvm_ns)},
      {"optimizer_ns", value_integer(summary->optimizer_ns)},
      {"codegen_ns", value_integer(summary->codegen_ns)},
      {"unattributed_ns", value_integer(summary->unattributed_ns)},
      {"traced_modules", value_integer(summary->traced_modules)},
      {"traced_frontend_ns", value_count(summary->traced_modules ? summary->traced_ns : UNKNOWN)},
      {"header_ns", value_count(summary->traced_modules ? summary->header_ns : UNKNOWN)},
      {"instantiation_ns",
       value_count(summary->traced_modules ? summary->instantiation_ns : UNKNOWN)},
      {"frontend_rest_ns", value_integer(summary->frontend_rest_ns)},
      {"peak_bytes", value_count(summary->peak_subject ? summary->peak_bytes : UNKNOWN)},
  };
  for (size_t i = 0; i < COUNT_OF(members); i++)
    request_put(request, members[i].key, members[i].value);
}

// Adds the members from which the viewer decides which of its views have anything to show.
static void put_for_the_page(struct request *request) {
  struct database *database = request->database, *old = request->databases[OLD];
  request_put(request, "root", value_text(store_read_root(database, &request->notes.arena)));
  request_put(request, "recording", value_text(database->name));
  request_put(request, "old_recording", value_text(old ? old->name : NULL));
  request_put(request, "samples", value_integer(hotness_total(database)));
  request_put(request, "pairs",
              value_integer(SQL_RUN(database, "SELECT total(row_count) FROM block WHERE kind = ?",
                                    BLOCK_PAIRS)));
  request_put(request, "has_byte_origins",
              value_boolean(SQL_RUN(database, "SELECT 1 FROM code_block LIMIT 1")));
}

static bool answer(struct request *request) {
  SCOPED(summary) summary;
  bool answered = query_summary(request->database, &summary, request->error);
  put_figures(request, &summary);
  put_hosts(request, &summary);
  json_append_strings(request_member(request, "new_modules"), &summary.new_modules);
  put_interruptions(request);
  if (request->audience == FOR_THE_PAGE)
    put_for_the_page(request);
  hotness_warnings(request->database, &request->notes);
  row_notes_warn_first(&request->notes, &summary.notes.warnings);
  return answered;
}

const struct question question_summary = {
    .name = "summary",
    .purpose = "the recorded build on one screen",
    .usage = "[--json]",
    .details =
        "It splits the CPU time of the whole build into front end and other, optimizer and code\n"
        "generation, names the pass and function that a crashed or killed compiler was in, and\n"
        "says what could not be recorded.\n"
        "\n"
        "Examples:\n"
        "  optscope summary\n"
        "  optscope summary -i optscope.db.old --json\n",
    .has_no_rows = true,
    .members = "command: string | null; modules: number; functions: number; remarks: number; "
               "wall_ns: number | null; cpu_ns: number; frontend_ns: number; llvm_ns: number; "
               "optimizer_ns: number; codegen_ns: number; traced_modules: number; "
               "peak_bytes: number | null; hosts: { host: string; llvm_version: string }[]; "
               "root: string; recording: string; old_recording: string | null; samples: number; "
               "pairs: number; has_byte_origins: boolean; clock: 'cpu' | 'wall'",
    QUESTION_IN_REPORT(""),
    .answer = answer,
};
