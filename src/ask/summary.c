#include "ask/summary.h"

#include "model/warnings.h"

static void read_times(struct database *database, struct summary *summary) {
  sqlite3_stmt *row = SQL_ROWS(database, "SELECT count(*), sum(optimizer_ns), sum(codegen_ns),"
                                         " sum(unattributed_ns) FROM module");
  while (database_next(database, row)) {
    summary->modules = column_integer(row, 0);
    summary->optimizer_ns = column_integer(row, 1);
    summary->codegen_ns = column_integer(row, 2);
    summary->unattributed_ns = column_integer(row, 3);
  }
  summary->outside_ns = SQL_RUN(database, "SELECT sum(other_ns) FROM run");
  // A killed process last noted its own time before its passes had theirs.
  summary->frontend_ns =
      SQL_RUN(database,
              "SELECT ? + coalesce(sum(max(0, cpu_ns - (SELECT coalesce(sum(optimizer_ns +"
              " codegen_ns), 0) FROM module WHERE process_id = process.id))), 0) FROM process",
              value_integer(summary->outside_ns));
  summary->llvm_ns = summary->optimizer_ns;
  add_wrapping(&summary->llvm_ns, summary->codegen_ns);
  summary->cpu_ns = summary->llvm_ns;
  add_wrapping(&summary->cpu_ns, summary->frontend_ns);
}

static void read_frontend(struct database *database, struct summary *summary) {
  sqlite3_stmt *row = SQL_ROWS(database, "SELECT count(*), total(total_ns), total(header_ns),"
                                         " total(instantiation_ns) FROM frontend");
  while (database_next(database, row)) {
    summary->traced_modules = column_integer(row, 0);
    summary->traced_ns = column_integer(row, 1);
    summary->header_ns = column_integer(row, 2);
    summary->instantiation_ns = column_integer(row, 3);
  }
  summary->on_wall_clock =
      summary->modules && summary->modules == SQL_RUN(database, "SELECT count(*) FROM wall_clock");
}

static void read_processes(struct database *database, struct summary *summary) {
  struct arena *arena = &summary->notes.arena;
  sqlite3_stmt *row =
      SQL_ROWS(database,
               "SELECT host, llvm_version, count(*), sum((SELECT count(*) FROM module"
               " WHERE process_id = process.id)) FROM process GROUP BY 1, 2 ORDER BY 4 DESC, 1, 2");
  while (database_next(database, row))
    VECTOR_PUSH(&summary->hosts,
                (struct summary_host){arena_string(arena, column_text(row, 0)),
                                      arena_string(arena, column_text(row, 1)),
                                      column_integer(row, 2), column_integer(row, 3)});
  row = SQL_ROWS(database, "SELECT peak_bytes, subject FROM process WHERE peak_bytes"
                           " ORDER BY 1 DESC LIMIT 1");
  while (database_next(database, row)) {
    summary->peak_bytes = column_integer(row, 0);
    summary->peak_subject = arena_string(arena, column_text(row, 1));
  }
}

// A merge's own run comes last, and has no modules.
static void read_new_modules(struct database *database, struct summary *summary) {
  if (summary->runs < 2)
    return;
  int64_t count = 0;
  sqlite3_stmt *row =
      SQL_ROWS(database, "SELECT name, count(*) FROM module JOIN process ON process.id = process_id"
                         " WHERE run_id = (SELECT max(id) FROM run) GROUP BY name"
                         " ORDER BY sum(optimizer_ns + codegen_ns) DESC, name");
  while (database_next(database, row)) {
    VECTOR_PUSH(&summary->new_modules, arena_string(&summary->notes.arena, column_text(row, 0)));
    count += column_integer(row, 1);
  }
  summary->kept_modules = count ? summary->modules - count : 0;
}

bool query_summary(struct database *database, struct summary *summary, struct error *error) {
  *summary = (struct summary){0};
  sqlite3_stmt *row = SQL_ROWS(database, "SELECT command, wall_ns, probes FROM run ORDER BY id");
  while (database_next(database, row)) {
    const char *command = column_text(row, 0);
    summary->runs++;
    summary->command = command[0] ? arena_string(&summary->notes.arena, command) : NULL;
    summary->wall_ns = column_integer(row, 1);
    add_wrapping(&summary->probes, column_integer(row, 2));
  }
  summary->functions = SQL_RUN(database, "SELECT count(*) FROM function WHERE cycle_size = 0");
  summary->remarks = SQL_RUN(database, "SELECT total(row_count) FROM remark_block");
  summary->sources = SQL_RUN(database, "SELECT count(bytes) FROM source");
  summary->source_bytes = SQL_RUN(database, "SELECT total(bytes) FROM source");
  summary->inputs = SQL_RUN(database, "SELECT count(DISTINCT module_id) FROM input WHERE bytes");
  summary->histories = SQL_RUN(database, "SELECT count(DISTINCT module_id) FROM history");
  read_times(database, summary);
  read_new_modules(database, summary);
  read_frontend(database, summary);
  read_processes(database, summary);
  query_warnings(database, &summary->notes);
  query_remark_warnings(database, false, &summary->notes);
  return database_check(database, error);
}

void summary_free(struct summary *summary) {
  VECTOR_FREE(&summary->hosts);
  VECTOR_FREE(&summary->new_modules);
  row_notes_free(&summary->notes);
}
