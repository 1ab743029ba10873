#include "rerun/replay_result.h"

#include "base/file.h"
#include "base/text.h"
#include "ingest/log.h"
#include "store/reader.h"

// Makes a recording of the logs in the job's folder, and sets `result` to its path.
static bool store_logs(struct replay *replay, const string_list *logs, const char **result,
                       struct error *error) {
  struct rerun *job = &replay->job;
  struct store_options where = {.path = "", .scratch_folder = job->folder, .root = "/"};
  struct log_ingest ingest = {
      .store = store_open(&where, error), .keep_probes = true, .remarks.sources.skip_text = true};
  if (!ingest.store)
    return false;
  struct error cause;
  VECTOR_FOR_EACH(log, logs)
    if (!log_ingest_file(&ingest, *log, false, &cause))
      store_warn(ingest.store, "%s", cause.message);
  log_ingest_finish(&ingest);
  if (replay->recompile.printed.steps.count)
    printed_history_store(&replay->recompile.printed, ingest.store);
  if (replay_uses_compiler(replay))
    store_note_outputs(ingest.store);
  SCOPED(buffer) output = {0};
  if (replay->emits_assembly &&
      file_read(rerun_path(job, REPLAY_OUTPUT), INPUT_MAX_BYTES, &output, &cause))
    store_add_asset(ingest.store, buffer_slice(&output));
  struct store_outcome outcome;
  bool stored = store_finish(ingest.store, &(struct run_record){0}, &outcome, error);
  if (stored)
    *result = arena_string(&job->arena, outcome.scratch_path);
  log_ingest_free(&ingest);
  store_close(ingest.store);
  return stored;
}

bool replay_collect(struct rerun *job, const char **result, struct error *error) {
  struct replay *replay = (struct replay *)job;
  if (replay->experiment)
    return true;
  SCOPED_LIST(string_list) logs = {0};
  file_list(&job->arena, job->folder, LOG_SUFFIX, &logs, error);
  return (logs.count ||
          error_set(error, "%s cannot be replayed: %s", job->name,
                    job->status ? job->failure.message : "its log could not be written")) &&
         (!replay->visitor || dumps_walk(&logs, replay->visitor, error)) &&
         (!(replay->settings.collect & (COLLECT_DIGESTS | COLLECT_REMARKS)) ||
          store_logs(replay, &logs, result, error));
}

// Adds a module's digests after one stage to `digests`. Module 0 stands for all modules, and a
// NULL symbol for all functions.
static void load_digests(struct database *database, int64_t module, enum store_stage stage,
                         const char *symbol, struct map *digests) {
  uint64_t wanted = symbol ? map_hash_string(symbol, 0) : 0;
  SQL_FOR_EACH(row, database,
               "SELECT digests FROM input WHERE (module_id = ?1 OR NOT ?1)"
               " AND stage = ?2",
               module, stage) {
    struct slice bytes = column_bytes(row, 0);
    for (struct cursor rest = cursor_over(bytes.bytes, bytes.length);
         cursor_left(&rest) && !rest.failed;) {
      struct stored_digest digest = CURSOR_READ(&rest, struct stored_digest);
      if (!symbol || digest.symbol == wanted)
        map_put(digests, digest.symbol, digest.value | 1);
    }
  }
}

static const char *likely_cause(struct replay *replay) {
  struct arena *arena = &replay->job.arena;
  VECTOR_FOR_EACH(word, &replay->dropped)
    if (text_after(*word, "plugin="))
      return arena_format(arena, "the build loaded the plugin %s, which a replay never does",
                          strchr(*word, '=') + 1);
  if (replay->dropped.count) {
    const char *word = replay->dropped.items[0], *sign = strchr(word, '=');
    return arena_format(arena, "'%s' is not on the list of what a replay may use",
                        sign ? sign + 1 : word);
  }
  VECTOR_FOR_EACH(word, &replay->words)
    if (text_after(*word, "hook.") && strstr(*word, "san"))
      return "not all options of a sanitizer are recorded";
  const char *cause = NULL;
  SQL_FOR_EACH(row, &replay->result, "SELECT llvm_version FROM process LIMIT 1")
    if (strcmp(column_text(row, 0), replay->llvm_version) != 0)
      cause = arena_format(arena, "the build used LLVM %s, and the replay %s", replay->llvm_version,
                           column_text(row, 0));
  if (replay->host_library && strcmp(replay->host_library, replay->worker.library) != 0)
    cause = arena_format(arena, "%s%sthe build's %s is gone or cannot be used, so this was %s",
                         cause ? cause : "", cause ? ": " : "", replay->host_library,
                         replay->worker.library);
  return cause;
}

bool replay_open_result(struct replay *replay, const char *result, struct rerun_evidence *evidence,
                        struct error *error) {
  if (!store_read(&replay->result, result, error))
    return false;
  evidence->stopped =
      SQL_TEXT(&replay->job.arena, &replay->result, "SELECT text FROM gap ORDER BY rowid");
  evidence->build_was_cut_short =
      !SQL_RUN(replay->recording, "SELECT complete FROM module WHERE id = ?", replay->module);
  return true;
}

bool replay_check_result(struct replay *replay, struct error *error) {
  if (database_check(&replay->result, error))
    return true;
  database_close(&replay->result);
  return false;
}

bool replay_open(struct rerun *job, const char *result, struct rerun_evidence *evidence,
                 struct error *error) {
  static const char *const stages[] = {[STORE_OPTIMIZER] = "optimizer",
                                       [STORE_CODEGEN] = "code generator"};
  struct replay *replay = (struct replay *)job;
  if (!replay_open_result(replay, result, evidence, error))
    return false;
  evidence->stopped =
      SQL_TEXT(&job->arena, &replay->result, "SELECT text FROM warning ORDER BY rowid");
  for (enum store_stage stage = STORE_OPTIMIZER; stage <= STORE_CODEGEN; stage++) {
    evidence->stages[stage].name = stages[stage];
    const char *symbol = stage == STORE_CODEGEN ? replay->only_code_of : NULL;
    load_digests(replay->recording, replay->module, stage, symbol, &evidence->stages[stage].built);
    load_digests(&replay->result, 0, stage, symbol, &evidence->stages[stage].again);
  }
  evidence->likely_cause = likely_cause(replay);
  return replay_check_result(replay, error);
}
