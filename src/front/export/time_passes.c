// Time per pass, as LLVM's -time-passes prints it.
#include "front/export/export.h"

#include "formats/time_report.h"
#include "import/time_reports.h"
#include "model/ranking.h"

bool export_time_passes(const struct export_job *job, struct error *error) {
  struct database *database = job->database;
  SCOPED(selection) selection;
  selection_load(&selection, database,
                 &(struct filters){job->filters.pass, job->filters.function, job->filters.module},
                 job->notes);
  struct ranking ranking = ranking_compute(database, BY_PASS, &selection, 0);
  SCOPED_VECTOR(struct time_row) rows = {0};
  bool has_analyses = false;
  VECTOR_FOR_EACH(pass, &ranking.rows) {
    SQL_FOR_EACH(row, database, "SELECT name, kind = 'analysis' FROM pass WHERE id = ?", pass->id) {
      VECTOR_PUSH(&rows, (struct time_row){column_copy(row, 0, &job->notes->arena),
                                           (uint64_t)pass->self_ns, column_integer(row, 1)});
      has_analyses |= column_integer(row, 1);
    }
  }
  bool answered =
      database_check(database, error) &&
      (rows.count || error_set(error, "%s: it has no times of passes%s", database->name,
                               selection.passes.restricted || selection.modules.restricted
                                   ? " that these filters select"
                                   : ""));
  if (answered)
    time_report_write(job->out, rows.items, rows.count);
  // Numba's parser takes no text after a report that has only the table of passes.
  if (answered && has_analyses)
    fputs(TIME_REPORT_SELF_NOTE "\n", job->out);
  VECTOR_FREE(&ranking.rows);
  return answered;
}
