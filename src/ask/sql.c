// A user's own SQL: one statement, which may only read.
#include "ask/question.h"
#include "store/schema.h"

// Opening the file read-only would still let ATTACH and VACUUM INTO create others.
static int allow_only_reading(void *unused, int action, const char *first, const char *second,
                              const char *schema, const char *view) {
  (void)unused, (void)schema, (void)view;
  switch (action) {
  case SQLITE_SELECT:
  case SQLITE_READ:
  case SQLITE_RECURSIVE:
    return SQLITE_OK;
  case SQLITE_FUNCTION:
    return strcmp(second, "load_extension") == 0 || strcmp(second, "fts3_tokenizer") == 0
               ? SQLITE_DENY
               : SQLITE_OK;
  case SQLITE_PRAGMA:
    return sqlite3_stricmp(first, "table_info") == 0 ? SQLITE_OK : SQLITE_DENY;
  case SQLITE_UPDATE: // asked, though not done, when a virtual table declares its columns
    return strcmp(first, "sqlite_master") == 0 ? SQLITE_OK : SQLITE_DENY;
  default:
    return SQLITE_DENY;
  }
}

static const char read_only[] =
    "the query may only read the recording; start it with SELECT or WITH";

static bool prepare(struct database *database, const char *sql, sqlite3_stmt **statement,
                    struct error *error) {
  const char *rest;
  int status = sqlite3_prepare_v2(database->handle, sql, -1, statement, &rest);
  const char *message = sqlite3_errmsg(database->handle);
  if (status == SQLITE_AUTH || strstr(message, "cannot modify") ||
      (*statement && !sqlite3_stmt_readonly(*statement)))
    return error_set(error, "%s", read_only);
  if (status != SQLITE_OK)
    return error_set(error, "in the query: %s; `optscope sql --help` lists the tables", message);
  if (!*statement)
    return error_set(error, "the query is empty");
  sqlite3_stmt *second = NULL;
  bool alone =
      sqlite3_prepare_v2(database->handle, rest, -1, &second, NULL) == SQLITE_OK && !second;
  sqlite3_finalize(second);
  return alone || error_set(error, "the query must be a single statement");
}

static void send_rows(struct request *request, sqlite3_stmt *statement) {
  struct database *database = request->database;
  struct row_notes *notes = &request->notes;
  struct row_sink *sink = request->sink;
  size_t count = (size_t)sqlite3_column_count(statement);
  struct column *columns = arena_allocate(&notes->arena, count * sizeof *columns);
  struct value *values = arena_allocate(&notes->arena, count * sizeof *values);
  for (size_t i = 0; i < count; i++) {
    const char *name = arena_string(&notes->arena, sqlite3_column_name(statement, (int)i));
    columns[i] = (struct column){name, name, COLUMN_ANY, OR_NULL};
  }
  bool has_row = database_next(database, statement);
  if (database->failed)
    return;
  sink->begin(sink, columns, count);
  for (; has_row; has_row = database_next(database, statement)) {
    bool is_shown = request_limit(request, 1);
    if (!is_shown && request->audience == FOR_AN_AGENT) // counting the rest could take minutes
      return;
    if (!is_shown)
      continue;
    for (size_t i = 0; i < count; i++)
      values[i] = column_value(statement, (int)i, NULL);
    sink->row(sink, values);
  }
}

static bool answer(struct request *request) {
  struct database *database = request->database;
  schema_add_user_views(database);
  sqlite3_set_authorizer(database->handle, allow_only_reading, NULL);
  sqlite3_stmt *statement = NULL;
  bool prepared = prepare(database, request_text(request, "query"), &statement, request->error);
  if (prepared)
    send_rows(request, statement);
  sqlite3_finalize(statement);
  sqlite3_set_authorizer(database->handle, NULL, NULL);
  return prepared;
}

const struct question question_sql = {
    .name = "sql",
    .purpose = "ask the recording anything, in SQLite's SQL (read-only)",
    .usage = "QUERY",
    .details =
        "Tables (docs/sql.md describes every column; `PRAGMA table_info(TABLE)` lists them):\n"
        "  pairs          self time and runs of each pass on each function\n"
        "  functions      names, time and sizes of each function in each module\n"
        "  modules        host, phase, optimization level, command and time\n"
        "  passes         each pass and analysis, with its totals\n"
        "  spans          the runs of passes that took over 0.5 ms, in order\n"
        "  remarks        every optimization remark, with its place and arguments\n"
        "  headers        the front end's time in each header of each module\n"
        "  instantiations the same for each instantiation of a template\n"
        "  samples        where a profiled program ran: function, line, inline stack and probes\n"
        "  profiles       each `optscope profile` that the samples are from\n"
        "  processes      CPU time and peak memory of each compiler\n"
        "  interruptions  where a compiler was when it died\n"
        "  runs           each `optscope record` that went into the recording\n"
        "  warnings       what could not be recorded\n"
        "  missed_compiles  the files that were compiled and not recorded\n"
        "\n"
        "Examples:\n"
        "  optscope sql \"SELECT function, instructions_after - instructions_before AS growth\n"
        "                FROM functions ORDER BY growth DESC LIMIT 10\"\n"
        "  optscope sql \"SELECT module, function FROM functions WHERE fate = 'appeared'\"\n"
        "  optscope sql --csv \"SELECT subject, cpu_ns, peak_bytes FROM processes\"\n",
    QUESTION_PARAMETERS(
        {"query", "QUERY", "one SELECT statement", .is_operand = true, .is_required = true}),
    .operand_advice = "give one query, in quotes",
    .table_rows = 100,
    .answer = answer,
};
