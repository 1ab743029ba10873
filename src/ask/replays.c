// Whether modules replay exactly.
#include "ask/question.h"
#include "base/file.h"
#include "base/output_file.h"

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

// The functions may all be the same, and the data or the sections not: a sanitizer lays out globals
// by options that are not recorded. Only clang writes a module's object to a file of its own.
static const char *compare_objects(struct replay *replay) {
  int64_t built =
      SQL_RUN(replay->recording,
              "SELECT hash FROM output JOIN process p ON p.id = output.process_id"
              " JOIN module m ON m.process_id = p.id JOIN object_size ON module_id = m.id"
              " WHERE m.id = ? AND host = 'clang' AND path = product",
              replay->module);
  SCOPED_MAPPING object = {0};
  if (!built || replay_uses_compiler(replay) ||
      !file_map(rerun_path(&replay->job, REPLAY_OUTPUT), &object, IGNORE_ERROR) ||
      (int64_t)map_hash(object.bytes, object.length, 0) == built)
    return NULL;
  return "its functions are the same, but its object file is not: the data or the sections differ, "
         "or a later step of the build changed the file";
}

// `module` is a row of its id, name and phase. `output` takes what it emits, or is NULL. A failed
// replay is reported in the module's row. It is an error only if --object was given.
static bool check_module(struct request *request, sqlite3_stmt *module,
                         struct output_file *output) {
  struct replay_options options = request_replay(request);
  SCOPED(replay) replay = replay_of(request->database, column_integer(module, 0), &options);
  replay.settings.collect = COLLECT_DIGESTS;
  struct error cause = {0};
  bool ran = rerun_run(&replay.job, &cause);
  const char *doubt = !ran               ? cause.message
                      : replay.job.doubt ? replay.job.doubt
                                         : compare_objects(&replay);
  request->check_failed |= doubt != NULL;
  if (output && !(ran ? copy_output(&replay.job, output, request->error)
                      : error_set(request->error, "%s", doubt)))
    return false;
  struct value values[] = {value_boolean(!doubt), column_value(module, 2, NULL),
                           column_value(module, 1, NULL), column_value(module, 0, NULL),
                           value_text(doubt)};
  request->sink->row(request->sink, values);
  return true;
}

static bool answer(struct request *request) {
  const char *object = request_text(request, "object"), *module = request_text(request, "module");
  struct database *database = request->database;
  struct error *error = request->error;
  struct output_rules rules = {request_text(request, "force") != NULL,
                               (const char *[]){database->name, NULL}};
  SCOPED(output_files) files = {.rules = rules};
  struct output_file *output = NULL;
  if (object && !(output = output_files_add(&files, object, &output_object, error)))
    return false;
  SCOPED(selection) selection;
  SCOPED(row_notes) misses = {0};
  selection_load(&selection, database, &(struct filters){.module = module}, &misses);
  if (misses.warnings.count)
    return error_set(error, "%s", misses.warnings.items[0]);
  long long count = module ? (int64_t)selection.modules.ids.count
                           : SQL_RUN(database, "SELECT count(*) FROM module");
  if (output && count != 1)
    return error_set(error,
                     "--object needs one module, not %lld; `optscope top --by module "
                     "--json` gives each one's #ID",
                     count);
  request->sink->begin(request->sink, columns, COUNT_OF(columns));
  SQL_FOR_EACH(row, database, "SELECT id, name, phase FROM module ORDER BY id")
    if (id_set_holds(&selection.modules, column_integer(row, 0)) &&
        !check_module(request, row, output))
      return false;
  return database_check(database, error) && output_files_commit(&files, error);
}

const struct question question_replay = {
    .name = "replay",
    .purpose = "compile stored modules again, and check that they come out the same",
    .effect = COMPILES,
    .usage = "[MODULE] [--object FILE]",
    .details =
        "This is the check that `history`, `ir`, `blame` and `dump` make of the modules they\n"
        "replay. The exit status is 1 if one is not exact; record such a build with\n"
        "--collect +ir. It compares functions, and for clang also the whole object file.\n"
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
