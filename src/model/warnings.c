#include "model/warnings.h"

#include "base/text.h"

enum { INTERRUPTIONS_NAMED = 8, NAME_WIDTH = 160 };

sqlite3_stmt *query_interruptions(struct database *database) {
  return SQL_ROWS(
      database,
      "SELECT module, pass, symbol, function, key, module_id, stack, i.cpu_ns AS cpu_ns, running, "
      "host"
      " FROM interruptions i JOIN module ON module.id = module_id"
      " JOIN process ON process.id = process_id"
      " UNION ALL SELECT subject, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, host FROM process"
      " WHERE NOT exited AND id NOT IN (SELECT process_id FROM module WHERE NOT complete)"
      " ORDER BY 8 DESC");
}

static const char *describe_interruption(struct arena *arena, sqlite3_stmt *row) {
  const char *module = column_text(row, 0), *pass = column_text(row, 1),
             *host = column_text(row, 9);
  const char *fate = column_integer(row, 8) ? "was still running" : "stopped";
  if (!pass[0])
    return arena_format(arena, "%s did not finish %s, and was outside LLVM's passes", host, module);
  SCOPED(buffer) text = {0};
  buffer_format(&text, "%s %s in %s on ", host, fate, pass);
  if (strcmp(column_text(row, 3), "(module)") != 0) {
    size_t start = text.length;
    text_append_utf8(&text, column_text(row, 3));
    text_shorten(&text, start, NAME_WIDTH);
    buffer_append_string(&text, " of ");
  }
  buffer_append_string(&text, module);
  if (column_integer(row, 7) >= 100000000)
    buffer_format(&text, ", after %s", text_duration(column_integer(row, 7)).text);
  return arena_string(arena, buffer_string(&text));
}

static void warn_of_interruptions(struct database *database, struct row_notes *notes) {
  long long count = 0;
  for (sqlite3_stmt *row = query_interruptions(database); database_next(database, row);)
    if (++count <= INTERRUPTIONS_NAMED)
      VECTOR_PUSH(&notes->warnings, describe_interruption(&notes->arena, row));
  if (count > INTERRUPTIONS_NAMED)
    row_notes_warn(notes, "%lld more did not finish; `optscope summary --json` lists all",
                   count - INTERRUPTIONS_NAMED);
}

// Looks at the last run that was a build or a merge, and skips imports. A merge is the run whose
// `probes` is null; it has already stored earlier failures as warnings.
const char *query_build_failure(struct database *database, struct arena *arena) {
  const char *failure = NULL;
  SQL_FOR_EACH(row, database,
               "SELECT exit_status, signal FROM run WHERE probes IS NULL"
               " OR coalesce(exit_status, signal) NOT NULL"
               " ORDER BY id DESC LIMIT 1") {
    int status = sqlite3_column_int(row, 0), signal = sqlite3_column_int(row, 1);
    if (status || signal)
      failure = arena_format(arena, "the build %s %d; all that ran until then is recorded",
                             signal ? "was ended by signal" : "ended with exit status",
                             signal ? signal : status);
  }
  return failure;
}

static void warn_of_two_clocks(struct database *database, struct row_notes *notes) {
  long long on_wall = SQL_RUN(database, "SELECT count(*) FROM wall_clock");
  if (on_wall && SQL_RUN(database, "SELECT 1 FROM module WHERE optimizer_ns + codegen_ns"
                                   " AND id NOT IN wall_clock LIMIT 1"))
    row_notes_warn(notes,
                   "totals and shares mix two clocks: the times of %lld imported module%s "
                   "are wall times, and the others CPU times",
                   on_wall, text_plural(on_wall));
}

void query_warnings(struct database *database, struct row_notes *notes) {
  warn_of_two_clocks(database, notes);
  warn_of_interruptions(database, notes);
  const char *failure = query_build_failure(database, &notes->arena);
  if (failure)
    VECTOR_PUSH(&notes->warnings, failure);
  SQL_FOR_EACH(row, database,
               "SELECT iif(max(run_id) < (SELECT max(id) FROM run), 'before the last update: ', '')"
               " || text FROM warning GROUP BY text ORDER BY min(rowid)")
    row_notes_warn(notes, "%s", column_text(row, 0));
}

// The runs of one recording may have had different --collect options.
static void warn_of_runs_without_remarks(struct database *database, struct row_notes *notes) {
  SQL_FOR_EACH(row, database,
               "SELECT count(*), min(module.name) FROM run_option o JOIN process USING (run_id)"
               " JOIN module ON process_id = process.id"
               " WHERE o.name = 'collect' AND NOT instr(value, 'remarks')")
    if (column_integer(row, 0))
      row_notes_warn(notes, "remarks were not collected for %lld module%s, such as %s",
                     (long long)column_integer(row, 0), text_plural(column_integer(row, 0)),
                     column_text(row, 1));
}

void query_remark_warnings(struct database *database, bool asked, struct row_notes *notes) {
  if (asked && !SQL_RUN(database, "SELECT 1 FROM remark_block LIMIT 1"))
    row_notes_warn(notes, "the recording has no remarks");
  else if (asked)
    warn_of_runs_without_remarks(database, notes);
  SQL_FOR_EACH(filter, database,
               "SELECT DISTINCT options FROM remark_filter WHERE ?"
               " AND run_id IN (SELECT id FROM run)",
               asked)
    row_notes_warn(notes, "only the remarks that passed %s were recorded", column_text(filter, 0));
  SQL_FOR_EACH(row, database,
               "SELECT count(DISTINCT name), min(name), advice"
               " FROM unlocated JOIN module ON id = module_id"
               " GROUP BY advice ORDER BY min(id)") {
    long long others = column_integer(row, 0) - 1;
    const char *more =
        others ? arena_format(&notes->arena, " and %lld more module%s", others, text_plural(others))
               : "";
    row_notes_warn(notes, "the remarks of %s%s have no source locations. %s", column_text(row, 1),
                   more, column_text(row, 2));
  }
}

void query_time_warnings(struct database *database, struct row_notes *notes) {
  if (!SQL_RUN(database, "SELECT 1 FROM pass LIMIT 1") &&
      SQL_RUN(database, "SELECT 1 FROM remark_block LIMIT 1"))
    row_notes_warn(notes, "the recording has imported remarks and no times; see `optscope "
                          "remarks`, or make one with `optscope record`");
  else if (!SQL_RUN(database, "SELECT 1 FROM module LIMIT 1") &&
           SQL_RUN(database, "SELECT 1 FROM sample LIMIT 1"))
    row_notes_warn(notes, "the recording has only samples; see `optscope top --hot`");
}

void query_warnings_of_both(struct database *old, struct database *new, struct row_notes *notes) {
  static const char *const names[] = {"OLD", "NEW"};
  struct database *databases[] = {old, new};
  struct row_notes own[2] = {0};
  struct map texts[2] = {0};
  for (int side = 0; side < 2; side++) {
    query_warnings(databases[side], &own[side]);
    query_remark_warnings(databases[side], true, &own[side]);
    VECTOR_FOR_EACH(warning, &own[side].warnings)
      map_add(&texts[side], map_hash_string(*warning, 0));
  }
  for (int side = 0; side < 2; side++) {
    VECTOR_FOR_EACH(warning, &own[side].warnings) {
      bool is_common = map_get(&texts[!side], map_hash_string(*warning, 0));
      if (!is_common || side)
        row_notes_warn(notes, "%s: %s", is_common ? "OLD and NEW" : names[side], *warning);
    }
    row_notes_free(&own[side]);
  }
  map_free(&texts[0]);
  map_free(&texts[1]);
}
