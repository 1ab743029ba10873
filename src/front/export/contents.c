#include "front/export/contents.h"

#include "base/text.h"
#include "front/export/redact.h"

// The tables that have columns whose names end in "command".
static const char *const command_tables[] = {"run", "process", "profile"};

unsigned export_part(struct slice name) {
  static const char *const names[] = {"sources", "inputs", "ir", "remarks", "samples", "commands"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (slice_is(name, names[i]))
      return 1U << i;
  return 0;
}

struct export_parts export_parts_complete(struct export_parts parts) {
  if (parts.left_out & PART_SOURCES)
    parts.left_out |= PART_INPUTS & ~parts.asked_for;
  if (parts.left_out & (PART_SOURCES | PART_INPUTS))
    parts.left_out |= PART_IR & ~parts.asked_for;
  return parts;
}

static void call_redact(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  const char *command = (const char *)sqlite3_value_text(arguments[0]);
  SCOPED(arena) arena = {0};
  if (command)
    sqlite3_result_text(context, redact_command(&arena, command, NULL), -1, SQLITE_TRANSIENT);
}

static void add_redact_function(struct database *database) {
  if (sqlite3_create_function(database->handle, "redact", 1,
                              SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, NULL,
                              call_redact, NULL, NULL) != SQLITE_OK)
    database_fail(database, NULL);
}

// The SQL for what an export shows in place of a column, or NULL if it shows the column.
static const char *replacement(struct arena *arena, const char *table, const char *column,
                               struct export_parts parts) {
  if (strcmp(table, "source") == 0)
    return strcmp(column, "bytes") == 0 || strcmp(column, "data") == 0 ? "NULL" : NULL;
  if (!text_ends_with(column, "command"))
    return NULL;
  if (!(parts.left_out & PART_COMMANDS))
    return arena_format(arena, "redact(%s)", column);
  // A run without a command would be shown as an import.
  return strcmp(table, "run") == 0 ? "iif(command IS NULL, NULL, '(command left out)')" : "NULL";
}

// SQLite looks for a name among temporary views first, so this one hides the table from all
// queries. An older recording may lack the table, and then there is nothing to hide.
static void shadow_table(struct database *database, const char *table, const char *condition,
                         struct export_parts parts) {
  SCOPED(arena) arena = {0};
  const char *list = NULL;
  SQL_FOR_EACH(row, database,
               "SELECT name FROM pragma_table_info(?, 'main') WHERE name NOT GLOB '*[^a-z0-9_]*'",
               table) {
    const char *name = column_text(row, 0), *value = replacement(&arena, table, name, parts);
    list = arena_format(&arena, "%s%s%s%s\"%s\"", list ? list : "", list ? ", " : "",
                        value ? value : "", value ? " AS " : "", name);
  }
  if (list)
    database_script(database,
                    arena_format(&arena, "CREATE TEMP VIEW %s AS SELECT %s FROM main.%s WHERE %s",
                                 table, list, table, condition));
}

void export_hide(struct database *database, struct export_parts parts) {
  add_redact_function(database);
  for (size_t i = 0; i < COUNT_OF(command_tables) && !(parts.asked_for & PART_COMMANDS); i++)
    shadow_table(database, command_tables[i], "true", parts);
  if (parts.left_out & PART_SOURCES) {
    shadow_table(database, "source", "true", parts);
    shadow_table(database, "digest", "false", parts); // a remark's place can depend on the text
  }
  if (parts.left_out & PART_INPUTS)
    shadow_table(database, "input", "false", parts);
  if (parts.left_out & PART_IR)
    shadow_table(database, "history", "false", parts);
}

void export_rewrite_commands(struct database *copy, struct export_parts parts) {
  add_redact_function(copy);
  SCOPED(arena) arena = {0};
  const char *script = "";
  for (size_t i = 0; i < COUNT_OF(command_tables) && !(parts.asked_for & PART_COMMANDS); i++) {
    SQL_FOR_EACH(row, copy,
                 "SELECT name FROM pragma_table_info(?) WHERE name NOT GLOB '*[^a-z0-9_]*'",
                 command_tables[i]) {
      const char *name = column_text(row, 0);
      const char *value = replacement(&arena, command_tables[i], name, parts);
      if (value)
        script = arena_format(&arena, "%s UPDATE %s SET %s = %s;", script, command_tables[i], name,
                              value);
    }
  }
  database_script(copy, script);
}

const char *export_describe_commands(struct export_parts parts) {
  return parts.left_out & PART_COMMANDS ? "no command lines"
         : parts.asked_for & PART_COMMANDS
             ? "whole command lines, with the values of -D and of variables"
             : "command lines, without the values of -D and of variables";
}

const char *export_describe_ir(bool keeps_commands) {
  return keeps_commands
             ? "your program's IR, with any command lines and -D values in it"
             : "your program's IR, with its names, paths and constants; no command lines";
}
