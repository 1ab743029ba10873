// Whether modules replay exactly.
#include "ask/question.h"
#include "base/file.h"
#include "base/output_file.h"

struct replays_request {
  const char *module;         // a filter, or NULL for all
  struct output_file *output; // where to put what the one module emits, or NULL
  struct replay_options replay;
};

static const struct column columns[] = {{"exact", "exact", COLUMN_BOOLEAN, NEVER_NULL},
                                        {"phase", "phase", COLUMN_TEXT, NEVER_NULL},
                                        {"module", "module", COLUMN_TEXT, NEVER_NULL},
                                        {"module_id", NULL, COLUMN_INTEGER, NEVER_NULL},
                                        {"reason", "", COLUMN_PROSE, OR_NULL}};

static bool copy_output(struct rerun *job, struct output_file *to, struct error *error) {
  const char *output = rerun_path(job, REPLAY_OUTPUT);
  if (!file_is_regular(output))
    return error_set(error, "the replay of %s emitted nothing: %s", job->name,
                     job->status ? job->failure.message : "it has no object file of its own");
  return output_file_copy(to, output, error);
}

// A failed replay is reported in the module's row. It is an error only if --object was given.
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

// Sets `inexact` to the number of modules that did not replay exactly.
static bool query_replays(struct database *database, const struct replays_request *request,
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

// ---- The question

static bool answer(struct request *request) {
  const char *object = request_text(request, "object");
  struct error *error = request->error;
  struct replays_request replays = {request_text(request, "module"),
                                    .replay = request_replay(request)};
  struct output_files files = {.rules = {request_text(request, "force") != NULL,
                                         (const char *[]){request->database->name, NULL}}};
  int64_t inexact = 0;
  bool answered =
      (!object || (replays.output = output_files_add(&files, object, &output_object, error))) &&
      query_replays(request->database, &replays, request->sink, &inexact, error) &&
      output_files_commit(&files, error);
  output_files_free(&files);
  request->check_failed = inexact != 0;
  return answered;
}

const struct question question_replay = {
    .name = "replay",
    .purpose = "compile stored modules again, and check that they come out the same",
    .usage = "[MODULE] [--object FILE]",
    .details =
        "This is the check that `history`, `ir`, `blame` and `dump` make of the modules they\n"
        "replay. The exit status is 1 if one is not exact; record such a build with\n"
        "--collect +ir. It compares functions: the rest of an object, such as embedded bitcode,\n"
        "may still differ.\n"
        "\n"
        "Examples:\n"
        "  optscope replay\n"
        "  optscope replay src/vm.c --object again.o && cmp again.o vm.o\n",
    QUESTION_PARAMETERS({"module", "MODULE", "only this module", .is_operand = true},
                        {"object", "FILE", "keep what the module compiles to", .is_local = true},
                        FORCE_PARAMETER, TIME_LIMIT_PARAMETER),
    .operand_advice = "give one module, or none for all",
    QUESTION_COLUMNS(columns),
    .answer = answer,
};
