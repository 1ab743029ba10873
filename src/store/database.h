// An SQLite connection with cached statements and a sticky error: after the first failure every
// statement yields no rows, so a caller can run many and check once.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/value.h"

#include <sqlite3.h>

struct database {
  sqlite3 *handle;
  const char *name; // the file, as errors should call it
  struct map statements;
  bool failed;
  struct error failure;
};

// `flags` are those of sqlite3_open_v2(). Close the database even if this fails.
bool database_open(struct database *database, const char *path, int flags);
void database_close(struct database *database);
#define SCOPED_DATABASE SCOPED_BY(database_close) struct database

// Records a failure, unless there already is one. `cause` may be NULL for SQLite's own message.
void database_fail(struct database *database, const char *cause);

// Forgets the failure, and ends the queries that it cut short.
void database_clear_failure(struct database *database);

// False, with the first failure, if there has been one.
bool database_check(const struct database *database, struct error *error);

// Runs statements that have no parameters and no results.
void database_script(struct database *database, const char *sql);

// `sql` must be a constant: its address finds the prepared statement. Text parameters must stay
// valid until the last row is read. Use the macros below.
sqlite3_stmt *database_start(struct database *database, const char *sql,
                             const struct value *parameters, size_t count);

// Moves to the next row. False at the end.
bool database_next(struct database *database, sqlite3_stmt *statement);

// Runs a statement to its end, and returns the first column of its last row, or 0.
int64_t database_finish(struct database *database, sqlite3_stmt *statement);

// The same, but copies the last row's columns to `values`, with their texts in `arena`. Without a
// row it leaves them alone. Returns `values`.
struct value *database_values(struct database *database, sqlite3_stmt *statement,
                              struct arena *arena, struct value *values);

// SQL_ROWS(database, sql, parameters...) starts a query; SQL_RUN also runs it to its end. A
// parameter is a text, a number or a `struct value`. The leading null makes the list legal when
// there are none.
#define SQL_ROWS(database, sql, ...)                                                               \
  SQL_START_(database, sql, (const struct value[]){{0}, VALUES_OF(__VA_ARGS__)})
#define SQL_START_(database, sql, ...)                                                             \
  database_start(database, sql, (__VA_ARGS__) + 1, COUNT_OF((__VA_ARGS__)) - 1)
#define SQL_RUN(database, ...) database_finish(database, SQL_ROWS(database, __VA_ARGS__))

// A loop over the rows of a query: SQL_FOR_EACH(row, database, sql, parameters...) { ... }
#define SQL_FOR_EACH(row, database, ...)                                                           \
  for (sqlite3_stmt * (row) = SQL_ROWS(database, __VA_ARGS__); database_next(database, row);)

// Like SQL_RUN for a query of one row: all its columns; or its one text, or else NULL.
#define SQL_VALUES(values, arena, database, ...)                                                   \
  database_values(database, SQL_ROWS(database, __VA_ARGS__), arena, values)
#define SQL_TEXT(arena, database, ...)                                                             \
  value_as_text(*SQL_VALUES(&(struct value){0}, arena, database, __VA_ARGS__))

// Like SQL_RUN for an INSERT; returns the new row's id.
#define SQL_INSERT(database, ...)                                                                  \
  (SQL_RUN(database, __VA_ARGS__), sqlite3_last_insert_rowid((database)->handle))

static inline int64_t column_integer(sqlite3_stmt *row, int column) {
  return sqlite3_column_int64(row, column);
}

// Valid until the next row; "" for null.
static inline const char *column_text(sqlite3_stmt *row, int column) {
  const char *text = (const char *)sqlite3_column_text(row, column);
  return text ? text : "";
}

static inline char *column_copy(sqlite3_stmt *row, int column, struct arena *arena) {
  return arena_string(arena, column_text(row, column));
}

// The key of its text in a map.
static inline uint64_t column_hash(sqlite3_stmt *row, int column) {
  return map_hash_string(column_text(row, column), 0);
}

// Text and blobs are copied to `arena` if there is one.
struct value column_value(sqlite3_stmt *row, int column, struct arena *arena);
