#include "model/hotness.h"

#include "base/text.h"
#include "store/samples.h"

int64_t hotness_total(struct database *database) {
  return SQL_RUN(database, "SELECT total(count) FROM sample");
}

bool hotness_require(struct database *database, struct error *error) {
  bool has_samples = hotness_total(database) > 0;
  return database_check(database, error) &&
         (has_samples ||
          error_set(error, "%s: it has no samples; add them with `optscope profile -- PROGRAM`",
                    database->name));
}

const char *hotness_overview(struct database *database, struct arena *arena) {
  int64_t total = hotness_total(database);
  if (total <= 0)
    return NULL;
  double percent = 100.0 / (double)total;
  double in_build = (double)SQL_RUN(database, "SELECT total(count) FROM sample WHERE function_id");
  double unattributed =
      (double)SQL_RUN(database, "SELECT total(count) FROM sample WHERE unattributed NOT NULL");
  struct buffer text = {0};
  text_append_count(&text, total);
  buffer_format(&text,
                " sample%s: %.1f%% in the recorded build, %.1f%% in other code, %.1f%% "
                "unattributed",
                text_plural(total), in_build * percent,
                ((double)total - in_build - unattributed) * percent, unattributed * percent);
  const char *overview = arena_string(arena, buffer_string(&text));
  buffer_free(&text);
  return overview;
}

void hotness_warnings(struct database *database, struct row_notes *notes) {
  sqlite3_stmt *row =
      SQL_ROWS(database, "SELECT text FROM profile_warning GROUP BY text ORDER BY min(rowid)");
  while (database_next(database, row))
    VECTOR_PUSH(&notes->warnings, arena_string(&notes->arena, column_text(row, 0)));
  long long rebuilt = SQL_RUN(database, "SELECT total(count) FROM sample WHERE unattributed = ?",
                              value_text(UNATTRIBUTED_REBUILT));
  if (rebuilt)
    VECTOR_PUSH(&notes->warnings,
                arena_format(&notes->arena,
                             "%lld sample%s fell in code that has been rebuilt since, and rank "
                             "nothing; run `optscope profile` again",
                             rebuilt, text_plural(rebuilt)));
  if (SQL_RUN(database, "SELECT count(*) > 1 FROM (SELECT DISTINCT event, rate FROM profile)"))
    VECTOR_PUSH(&notes->warnings, "the profiles differ in event or rate, and their samples are "
                                  "added up as if they did not");
}
