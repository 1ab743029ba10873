// Creating a recording's tables, and checking that a file has exactly those.
#include "store/schema.h"

#include "base/text.h"

#include <ctype.h>

static const char unfinished_table[] = "CREATE TABLE unfinished(last_log TEXT)";

static void add_tables(struct database *database, int first_format, bool for_good) {
  SCOPED(arena) arena = {0};
  for (int format = first_format; format <= SCHEMA_VERSION; format++)
    for (const char *const *statement = tables_added_in(format); *statement; statement++) {
      const char *table = text_after(*statement, "CREATE TABLE ");
      database_script(database, table && !for_good
                                    ? arena_format(&arena, "CREATE TEMP TABLE %s", table)
                                    : *statement);
    }
  if (for_good)
    database_script(database, arena_format(&arena, "PRAGMA user_version=%d", SCHEMA_VERSION));
}

void schema_upgrade(struct database *database, bool for_good) {
  int version = (int)SQL_RUN(database, "PRAGMA user_version");
  if (!database->failed)
    add_tables(database, version + 1, for_good);
}

void schema_create(struct database *database, const char *root) {
  SCOPED(arena) arena = {0};
  database_script(database,
                  arena_format(&arena, "PRAGMA application_id=%d", SCHEMA_APPLICATION_ID));
  add_tables(database, SCHEMA_OLDEST_VERSION, true);
  SQL_RUN(database, "INSERT INTO recording VALUES(?, 'optscope " OPTSCOPE_VERSION "')", root);
}

void schema_mark_unfinished(struct database *database) {
  database_script(database, unfinished_table);
}

bool schema_is_unfinished(struct database *database) {
  return SQL_RUN(database, "SELECT 1 FROM sqlite_master WHERE name = 'unfinished'");
}

// Whether a table or index that someone has added only names columns. SQLite evaluates generated
// columns, checks, defaults and indexed expressions, and all of those need a second parenthesis or
// an operator.
static bool is_plain(const char *statement) {
  int parentheses = 0;
  for (const char *at = statement; *at; at++) {
    parentheses += *at == '(';
    if (!isalnum((unsigned char)*at) && !strchr("(),_\" \t\r\n", *at))
      return false;
  }
  return parentheses == 1 &&
         (text_after(statement, "CREATE TABLE ") || text_after(statement, "CREATE INDEX "));
}

// A recording may come from anyone, and SQLite runs what its schema defines. Views and triggers are
// turned off in database_open(); this covers tables and indexes.
static void check_tables(struct database *database, int version) {
  enum { EXPECTED = 1, FOUND };
  SCOPED(map) ours = {0};
  struct error cause = {0};
  for (int format = SCHEMA_OLDEST_VERSION; format <= version; format++)
    for (const char *const *statement = tables_added_in(format); *statement; statement++)
      map_put(&ours, map_hash_string(*statement, 0), EXPECTED);

  SQL_FOR_EACH(row, database,
               "SELECT sql, name FROM sqlite_master WHERE sql NOT NULL"
               " AND sql NOT LIKE 'CREATE VIEW %'"
               " AND sql NOT LIKE 'CREATE TRIGGER %'") {
    uint64_t key = column_hash(row, 0);
    if (map_get(&ours, key))
      map_put(&ours, key, FOUND);
    else if (!is_plain(column_text(row, 0)))
      error_set(&cause, "it is damaged: optscope did not make its table or index `%.80s`",
                column_text(row, 1));
  }

  for (int format = SCHEMA_OLDEST_VERSION; format <= version; format++)
    for (const char *const *statement = tables_added_in(format); *statement; statement++) {
      const char *table = text_after(*statement, "CREATE TABLE ");
      if (table && map_get(&ours, map_hash_string(*statement, 0)) != FOUND)
        error_set(&cause, "it is damaged: its table `%.*s` is missing or was altered",
                  (int)strcspn(table, "("), table);
    }
  if (cause.message[0])
    database_fail(database, cause.message);
}

void schema_check(struct database *database) {
  if (SQL_RUN(database, "PRAGMA application_id") != SCHEMA_APPLICATION_ID) {
    if (sqlite3_errcode(database->handle) == SQLITE_NOTADB)
      database->failed = false; // the message below is clearer than SQLite's
    database_fail(database, "not an optscope recording");
  }
  int64_t version = SQL_RUN(database, "PRAGMA user_version");
  if (version >= SCHEMA_OLDEST_VERSION && version <= SCHEMA_VERSION) {
    check_tables(database, (int)version);
    return;
  }
  struct error cause;
  error_set(&cause, "the recording has format %lld and this optscope reads formats %d to %d; %s",
            (long long)version, SCHEMA_OLDEST_VERSION, SCHEMA_VERSION,
            version > SCHEMA_VERSION ? "use a newer optscope" : "record the build again");
  database_fail(database, cause.message);
}
