#include "ask/replays.h"

#include "base/file.h"

static const struct column columns[] = {{"exact", "exact", COLUMN_PLAIN},
                                        {"phase", "phase", COLUMN_PLAIN},
                                        {"module", "module", COLUMN_PLAIN},
                                        {.key = "module_id"},
                                        {"reason", "", COLUMN_PROSE}};

static bool copy_output(struct rerun *job, struct output_file *to, struct error *error) {
  const char *output = rerun_path(job, REPLAY_OUTPUT);
  if (!file_is_regular(output))
    return error_set(error, "the replay of %s emitted nothing: %s", job->name,
                     job->status ? job->failure.message : "no code was generated for it");
  return output_file_copy(to, output, error);
}

// A module that cannot be replayed is a row like any other, unless its output is wanted.
static bool check_module(struct database *database, const struct replays_request *request,
                         sqlite3_stmt *module, struct row_sink *sink, int64_t *inexact,
                         struct error *error) {
  struct replay replay = replay_of(database, column_integer(module, 0), &request->replay);
  replay.settings.collect = COLLECT_DIGESTS;
  struct error cause = {0};
  bool ran = rerun_run(&replay.job, &cause);
  const char *doubt = ran ? replay.job.doubt : cause.message;
  bool going = !request->output || (ran ? copy_output(&replay.job, request->output, error)
                                        : error_set(error, "%s", doubt));
  struct value values[] = {value_boolean(!doubt), column_value(module, 2, NULL),
                           column_value(module, 1, NULL), column_value(module, 0, NULL),
                           value_text(doubt)};
  if (going)
    sink->row(sink, values);
  *inexact += doubt != NULL;
  replay_free(&replay);
  return going;
}

bool query_replays(struct database *database, const struct replays_request *request,
                   struct row_sink *sink, int64_t *inexact, struct error *error) {
  struct selection selection;
  struct row_notes misses = {0};
  selection_load(&selection, database, &(struct filters){.module = request->module}, &misses);
  int64_t count = request->module ? (int64_t)selection.modules.ids.count
                                  : SQL_RUN(database, "SELECT count(*) FROM module");
  bool going = !misses.warnings.count || error_set(error, "%s", misses.warnings.items[0]);
  if (going && request->output && count != 1)
    going = error_set(error,
                      "--object needs one module, not %lld; `optscope top --by module "
                      "--json` gives each one's #ID",
                      (long long)count);
  if (going)
    sink->begin(sink, columns, COUNT_OF(columns));
  sqlite3_stmt *row = SQL_ROWS(database, "SELECT id, name, phase FROM module ORDER BY id");
  while (going && database_next(database, row))
    if (id_set_holds(&selection.modules, column_integer(row, 0)))
      going = check_module(database, request, row, sink, inexact, error);
  selection_free(&selection);
  row_notes_free(&misses);
  return going && database_check(database, error);
}
