// The two files of Julia's dump hooks, as SnoopCompile reads them. The table has no quoting, so in
// both files a control character in a name is written as \xNN.
#include "export/export.h"

#include "base/text.h"

bool export_julia_names(const struct export_job *job, struct error *error) {
  struct database *database = job->database;
  struct buffer text = {0};
  // A wrapper has the type of the function that it calls, and would be taken for it.
  sqlite3_stmt *row = SQL_ROWS(
      database, "SELECT symbol, iif(signature LIKE 'Tuple{%' AND wrapper IS NULL, signature,"
                " function) FROM functions WHERE kind = 'function' AND wrapper IS NOT 'jfptr'"
                " GROUP BY symbol ORDER BY min(function_id)");
  while (database_next(database, row)) {
    for (int column = 0; column < 2; column++) {
      text_append_printable(&text, column_text(row, column));
      buffer_append_byte(&text, column ? '\n' : '\t');
    }
    export_flush(job, &text, false);
  }
  export_flush(job, &text, true);
  buffer_free(&text);
  if (SQL_RUN(database, "SELECT 1 FROM given_name JOIN symbol ON id = symbol_id GROUP BY text"
                        " HAVING count(*) > 1 LIMIT 1"))
    VECTOR_PUSH(&job->notes->warnings, "several processes used one symbol for different functions; "
                                       "the table has the first");
  return database_check(database, error);
}

// In double quotes, as Julia writes it, if it needs no escape there.
static void append_key(struct buffer *out, const char *symbol) {
  enum { LONGEST_PLAIN_KEY = 1000 }; // YAML's limit is 1,024
  struct buffer name = {0}, key = {0};
  text_append_printable(&name, symbol);
  char quote = strpbrk(buffer_string(&name), "\"\\") ? '\'' : '"';
  buffer_append_byte(&key, quote);
  for (const char *at = buffer_string(&name); *at; at++) {
    buffer_append_byte(&key, *at);
    if (*at == quote)
      buffer_append_byte(&key, quote);
  }
  buffer_append_byte(&key, quote);
  if (key.length > LONGEST_PLAIN_KEY)
    buffer_format(out, "    ? %s\n    :\n", buffer_string(&key));
  else
    buffer_format(out, "    %s:\n", buffer_string(&key));
  buffer_free(&name);
  buffer_free(&key);
}

// Returns whether the module has any function on that side of the optimizer.
static bool append_sizes(struct buffer *out, struct database *database, int64_t module,
                         bool after) {
  bool any = false;
  sqlite3_stmt *row = SQL_ROWS(
      database,
      "SELECT text, iif(?2, instructions_after, instructions_before) AS instructions,"
      " iif(?2, blocks_after, blocks_before) FROM function f JOIN symbol s ON s.id = f.symbol_id"
      " LEFT JOIN given_name g ON g.symbol_id = s.id WHERE module_id = ?1 AND cycle_size = 0"
      " AND instructions AND wrapper IS NOT 'jfptr' ORDER BY f.id",
      value_integer(module), value_boolean(after));
  for (; database_next(database, row); any = true) {
    append_key(out, column_text(row, 0));
    buffer_format(out, "        instructions: %lld\n        basicblocks: %lld\n",
                  (long long)column_integer(row, 1), (long long)column_integer(row, 2));
  }
  return any;
}

bool export_julia_timings(const struct export_job *job, struct error *error) {
  struct database *database = job->database;
  struct buffer text = {0};
  // -Os and -Oz are level 2 with a wish for size.
  sqlite3_stmt *row = SQL_ROWS(
      database,
      "SELECT id, optimizer_ns, CASE WHEN opt_level GLOB 'O[0-9]' THEN substr(opt_level, 2)"
      " WHEN opt_level IN ('Os', 'Oz') THEN 2 ELSE 'null' END FROM module ORDER BY id");
  while (database_next(database, row)) {
    buffer_append_string(&text, "- \n  before: \n");
    bool had_functions = append_sizes(&text, database, column_integer(row, 0), false);
    buffer_format(&text, "  time_ns: %lld\n  optlevel: %s\n  after: \n",
                  (long long)column_integer(row, 1), column_text(row, 2));
    // SnoopCompile passes over a module with no `before`, and needs a map in every other.
    if (!append_sizes(&text, database, column_integer(row, 0), true) && had_functions) {
      text.length--;
      buffer_append_string(&text, "{}\n");
    }
    export_flush(job, &text, false);
  }
  export_flush(job, &text, true);
  buffer_free(&text);
  return database_check(database, error);
}
