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
  return arena_format(
      arena, "%s sample%s: %.1f%% in the recorded build, %.1f%% in other code, %.1f%% unattributed",
      text_count(total).text, text_plural(total), in_build * percent,
      ((double)total - in_build - unattributed) * percent, unattributed * percent);
}

void hotness_warnings(struct database *database, struct row_notes *notes) {
  SQL_FOR_EACH(row, database, "SELECT text FROM profile_warning GROUP BY text ORDER BY min(rowid)")
    row_notes_warn(notes, "%s", column_text(row, 0));
  long long rebuilt = SQL_RUN(database, "SELECT total(count) FROM sample WHERE unattributed = ?",
                              UNATTRIBUTED_REBUILT);
  if (rebuilt)
    row_notes_warn(notes,
                   "%lld sample%s fell in code that has been rebuilt since, and rank "
                   "nothing; run `optscope profile` again",
                   rebuilt, text_plural(rebuilt));
  if (SQL_RUN(database, "SELECT count(*) > 1 FROM (SELECT DISTINCT event, rate FROM profile)"))
    row_notes_warn(notes, "the profiles differ in event or rate, and their samples are "
                          "added up as if they did not");
}

// A suffix after a dot is that of a clone, or one that LTO added. Most symbols have no
// samples, and the join then reads none.
int64_t hotness_of_symbol(struct database *database, const char *symbol) {
  return SQL_RUN(database,
                 "SELECT total(count) FROM sample_text t CROSS JOIN sample ON +symbol_id = t.id"
                 " WHERE instr(text, ?1) = 1 AND (text = ?1 OR instr(text, ?1 || '.') = 1)",
                 symbol);
}
