#include "store/database.h"

#include "base/buffer.h"

// A recording is replaced whole and never changed in place. Told so, SQLite takes no locks, and
// ignores a -wal or -journal file that another database of the same name has left behind.
static const char *immutable_uri(struct arena *arena, const char *path) {
  SCOPED(buffer) uri = {0};
  buffer_append_string(&uri, path[0] == '/' ? "file://" : "file:");
  for (const char *at = path; *at; at++)
    buffer_format(&uri, strchr("%?#", *at) ? "%%%02x" : "%c", *at);
  return arena_format(arena, "%s?immutable=1", buffer_string(&uri));
}

bool database_open(struct database *database, const char *path, int flags) {
  // Its statistics take a lock at every allocation. This has no effect after the first database.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  SCOPED(arena) arena = {0};
  *database = (struct database){.name = path};
  // SQLite gives ":memory:" and "file:..." meanings of their own.
  const char *plain = path[0] == '/' ? path : arena_format(&arena, "./%s", path);
  if (flags & SQLITE_OPEN_READONLY) {
    plain = immutable_uri(&arena, plain);
    flags |= SQLITE_OPEN_URI;
  }
  if (sqlite3_open_v2(plain, &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
    database_fail(database, NULL);
  if (database->failed)
    return false;
  // A recording may come from anyone: nothing that its schema defines is to be run.
  sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
  sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
  sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
  sqlite3_db_config(database->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
  return true;
}

void database_close(struct database *database) {
  MAP_FOR_EACH(statement, &database->statements)
    sqlite3_finalize((sqlite3_stmt *)(uintptr_t)statement->value);
  map_free(&database->statements);
  sqlite3_close(database->handle);
  database->handle = NULL;
}

void database_fail(struct database *database, const char *cause) {
  if (database->failed)
    return;
  database->failed = true;
  int code = sqlite3_errcode(database->handle), system = sqlite3_system_errno(database->handle);
  if (!cause && system && (code == SQLITE_CANTOPEN || code == SQLITE_IOERR))
    cause = strerror(system);
  error_set(&database->failure, "%s: %s", database->name,
            cause ? cause : sqlite3_errmsg(database->handle));
}

void database_clear_failure(struct database *database) {
  MAP_FOR_EACH(statement, &database->statements)
    sqlite3_reset((sqlite3_stmt *)(uintptr_t)statement->value);
  database->failed = false;
}

bool database_check(const struct database *database, struct error *error) {
  if (database->failed)
    *error = database->failure;
  return !database->failed;
}

void database_script(struct database *database, const char *sql) {
  if (!database->failed && sqlite3_exec(database->handle, sql, NULL, NULL, NULL) != SQLITE_OK)
    database_fail(database, NULL);
}

static int bind(sqlite3_stmt *statement, int index, const struct value *value) {
  switch (value->type) {
  case VALUE_BOOLEAN:
  case VALUE_INTEGER:
    return sqlite3_bind_int64(statement, index, value->integer);
  case VALUE_REAL:
    return sqlite3_bind_double(statement, index, value->real);
  case VALUE_TEXT:
  case VALUE_JSON:
    return sqlite3_bind_text(statement, index, value->text, -1, SQLITE_STATIC);
  case VALUE_BLOB:
    return sqlite3_bind_blob64(statement, index, value->text, value->length, SQLITE_STATIC);
  default:
    return sqlite3_bind_null(statement, index);
  }
}

sqlite3_stmt *database_start(struct database *database, const char *sql,
                             const struct value *parameters, size_t count) {
  if (database->failed)
    return NULL;
  sqlite3_stmt *statement = map_pointer(&database->statements, (uintptr_t)sql);
  if (statement) {
    sqlite3_reset(statement);
  } else if (sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) == SQLITE_OK) {
    map_put(&database->statements, (uintptr_t)sql, (uintptr_t)statement);
  } else {
    database_fail(database, NULL);
    return NULL;
  }
  for (size_t i = 0; i < count; i++)
    if (bind(statement, (int)i + 1, &parameters[i]) != SQLITE_OK)
      database_fail(database, NULL);
  return statement;
}

bool database_next(struct database *database, sqlite3_stmt *statement) {
  int result = database->failed ? SQLITE_DONE : sqlite3_step(statement);
  if (result != SQLITE_ROW && result != SQLITE_DONE)
    database_fail(database, NULL);
  return result == SQLITE_ROW;
}

int64_t database_finish(struct database *database, sqlite3_stmt *statement) {
  int64_t result = 0;
  while (database_next(database, statement))
    result = column_integer(statement, 0);
  return result;
}

struct value *database_values(struct database *database, sqlite3_stmt *statement,
                              struct arena *arena, struct value *values) {
  while (database_next(database, statement))
    for (int i = 0; i < sqlite3_column_count(statement); i++)
      values[i] = column_value(statement, i, arena);
  return values;
}

struct value column_value(sqlite3_stmt *row, int column, struct arena *arena) {
  switch (sqlite3_column_type(row, column)) {
  case SQLITE_INTEGER:
    return value_integer(column_integer(row, column));
  case SQLITE_FLOAT:
    return value_real(sqlite3_column_double(row, column));
  case SQLITE_TEXT:
    return value_text(arena ? column_copy(row, column, arena) : column_text(row, column));
  case SQLITE_BLOB: {
    const char *bytes = sqlite3_column_blob(row, column);
    size_t length = (size_t)sqlite3_column_bytes(row, column);
    return value_blob(arena ? arena_copy(arena, bytes, length) : bytes, length);
  }
  default:
    return (struct value){0};
  }
}
