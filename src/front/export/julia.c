// The two files of Julia's dump hooks, as SnoopCompile reads them. The table has no quoting, so in
// both files a control character in a name is written as \xNN.
#include "front/export/export.h"

#include "base/text.h"

// SnoopCompile joins the two files by symbol, but a JIT may use one symbol for different functions.
// Returns the ids of the symbols whose text an earlier one has; they get a suffix.
static struct map find_repeats(struct database *database) {
  struct map repeats = {0};
  SQL_FOR_EACH(row, database,
               "SELECT id FROM symbol EXCEPT SELECT min(id) FROM symbol"
               " GROUP BY text")
    map_add(&repeats, (uint64_t)column_integer(row, 0));
  return repeats;
}

// `row` starts with a symbol's id and text. The suffix "_0N" cannot clash with Julia's own numbers,
// which have no leading 0.
static void append_symbol(struct buffer *out, sqlite3_stmt *row, const struct map *repeats) {
  text_append_printable(out, column_text(row, 1));
  if (map_get(repeats, (uint64_t)column_integer(row, 0)))
    buffer_format(out, "_0%lld", (long long)column_integer(row, 0));
}

bool export_julia_names(const struct export_job *job, struct error *error) {
  struct database *database = job->database;
  SCOPED(buffer) text = {0};
  SCOPED(map) repeats = find_repeats(database);
  // A wrapper has the type of the function that it calls, and would be taken for it.
  SQL_FOR_EACH(row, database,
               "SELECT f.symbol_id, symbol, iif(signature LIKE 'Tuple{%' AND wrapper IS NULL,"
               " signature, function) FROM functions JOIN function f ON f.id = function_id"
               " WHERE kind = 'function' AND wrapper IS NOT 'jfptr'"
               " GROUP BY f.symbol_id ORDER BY min(function_id)") {
    append_symbol(&text, row, &repeats);
    buffer_append_byte(&text, '\t');
    text_append_printable(&text, column_text(row, 2));
    buffer_append_byte(&text, '\n');
    export_flush(job, &text, false);
  }
  export_flush(job, &text, true);
  return database_check(database, error);
}

// In double quotes, as Julia writes it, if it needs no escape there.
static void append_key(struct buffer *out, sqlite3_stmt *row, const struct map *repeats) {
  enum { LONGEST_PLAIN_KEY = 1000 }; // YAML's limit is 1,024
  SCOPED(buffer) name = {0}, key = {0};
  append_symbol(&name, row, repeats);
  char quote = strpbrk(buffer_string(&name), "\"\\") ? '\'' : '"';
  buffer_append_byte(&key, quote);
  text_append_doubling(&key, buffer_string(&name), quote);
  buffer_append_byte(&key, quote);
  if (key.length > LONGEST_PLAIN_KEY)
    buffer_format(out, "    ? %s\n    :\n", buffer_string(&key));
  else
    buffer_format(out, "    %s:\n", buffer_string(&key));
}

// Returns whether the module has any function on that side of the optimizer.
static bool append_sizes(struct buffer *out, struct database *database, int64_t module, bool after,
                         const struct map *repeats) {
  bool any = false;
  sqlite3_stmt *row = SQL_ROWS(
      database,
      "SELECT s.id, text, iif(?2, instructions_after, instructions_before) AS instructions,"
      " iif(?2, blocks_after, blocks_before) FROM function f JOIN symbol s ON s.id = f.symbol_id"
      " LEFT JOIN given_name g ON g.symbol_id = s.id WHERE module_id = ?1 AND cycle_size = 0"
      " AND instructions AND wrapper IS NOT 'jfptr' ORDER BY f.id",
      module, after);
  for (; database_next(database, row); any = true) {
    append_key(out, row, repeats);
    buffer_format(out, "        instructions: %lld\n        basicblocks: %lld\n",
                  (long long)column_integer(row, 2), (long long)column_integer(row, 3));
  }
  return any;
}

bool export_julia_timings(const struct export_job *job, struct error *error) {
  struct database *database = job->database;
  SCOPED(buffer) text = {0};
  SCOPED(map) repeats = find_repeats(database);
  // -Os and -Oz count as level 2, as they do in LLVM.
  SQL_FOR_EACH(
      row, database,
      "SELECT id, optimizer_ns, CASE WHEN opt_level GLOB 'O[0-9]' THEN substr(opt_level, 2)"
      " WHEN opt_level IN ('Os', 'Oz') THEN 2 ELSE 'null' END FROM module ORDER BY id") {
    buffer_append_string(&text, "- \n  before: \n");
    bool had_functions = append_sizes(&text, database, column_integer(row, 0), false, &repeats);
    buffer_format(&text, "  time_ns: %lld\n  optlevel: %s\n  after: \n",
                  (long long)column_integer(row, 1), column_text(row, 2));
    // SnoopCompile passes over a module with no `before`, and needs a map in every other.
    if (!append_sizes(&text, database, column_integer(row, 0), true, &repeats) && had_functions) {
      text.length--;
      buffer_append_string(&text, "{}\n");
    }
    export_flush(job, &text, false);
  }
  export_flush(job, &text, true);
  return database_check(database, error);
}
