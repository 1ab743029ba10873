#include "ask/sql.h"

#include <string.h>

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

static void send_rows(struct database *database, sqlite3_stmt *statement, size_t limit,
                      struct row_sink *sink, struct row_notes *notes) {
  size_t count = (size_t)sqlite3_column_count(statement);
  struct column *columns = arena_allocate(&notes->arena, count * sizeof *columns);
  struct value *values = arena_allocate(&notes->arena, count * sizeof *values);
  for (size_t i = 0; i < count; i++) {
    const char *name = arena_string(&notes->arena, sqlite3_column_name(statement, (int)i));
    columns[i] = (struct column){name, name, COLUMN_PLAIN};
  }
  bool has_row = database_next(database, statement);
  if (database->failed)
    return;
  sink->begin(sink, columns, count);
  for (size_t sent = 0; has_row; has_row = database_next(database, statement)) {
    if (limit && sent == limit) {
      notes->omitted++;
      continue;
    }
    for (size_t i = 0; i < count; i++)
      values[i] = column_value(statement, (int)i, NULL);
    sink->row(sink, values);
    sent++;
  }
}

bool query_sql(struct database *database, const char *sql, size_t limit, struct row_sink *sink,
               struct row_notes *notes, struct error *error) {
  sqlite3_set_authorizer(database->handle, allow_only_reading, NULL);
  sqlite3_stmt *statement = NULL;
  bool prepared = prepare(database, sql, &statement, error);
  if (prepared)
    send_rows(database, statement, limit, sink, notes);
  sqlite3_finalize(statement);
  sqlite3_set_authorizer(database->handle, NULL, NULL);
  return prepared && database_check(database, error);
}
