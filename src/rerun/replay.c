#include "rerun/replay.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/workspace.h"
#include "ingest/log.h"
#include "rerun/recipe.h"
#include "wire/log_format.h"

#include <sys/stat.h>

static bool fail_as_damaged(struct replay *replay) {
  database_fail(replay->recording, "the input of a module is damaged; record the build again");
  return false;
}

static void read_recipe(struct replay *replay, struct slice packed) {
  struct packer packer = {0};
  struct buffer words = {0};
  if (!packer_unpack(&packer, packed, 1 << 20, &words))
    fail_as_damaged(replay);
  for (const char *word = buffer_string(&words); word < words.bytes + words.length;
       word += strlen(word) + 1) {
    recipe_check_word(&replay->arena, word, &replay->words, &replay->dropped);
    replay->identity = map_hash_string(word, replay->identity);
  }
  buffer_free(&words);
  packer_free(&packer);
}

static bool read_module(struct replay *replay, struct error *error) {
  struct database *database = replay->recording;
  struct value module = value_integer(replay->module);
  bool is_jit = false;
  sqlite3_stmt *row = SQL_ROWS(database,
                               "SELECT name, llvm_version, optimizer_ns + codegen_ns, complete,"
                               " phase = 'jit' FROM module JOIN process ON process.id = process_id"
                               " WHERE module.id = ?",
                               module);
  while (database_next(database, row)) {
    replay->name = arena_string(&replay->arena, column_text(row, 0));
    replay->llvm_version = arena_string(&replay->arena, column_text(row, 1));
    replay->major = (unsigned)strtoul(replay->llvm_version, NULL, 10);
    replay->recorded_ns = column_integer(row, 2);
    replay->complete = column_integer(row, 3) != 0;
    is_jit = column_integer(row, 4) != 0;
  }
  bool has_input = false;
  VECTOR_PUSH(&replay->words, "emit=none");
  row = SQL_ROWS(database, "SELECT recipe, bitcode FROM input WHERE module_id = ? ORDER BY stage",
                 module);
  while (database_next(database, row)) {
    struct slice bitcode = column_bytes(row, 1);
    has_input |= bitcode.length > 0;
    replay->identity = map_hash(bitcode.bytes, bitcode.length, replay->identity);
    read_recipe(replay, column_bytes(row, 0));
  }
  if (!database_check(database, error))
    return false;
  if (!has_input && is_jit)
    return error_set(error,
                     "%s: %s was compiled by a JIT, whose pipeline cannot be replayed. Record its "
                     "IR with --collect +ir, and an --ir-filter, if any, that lets it through",
                     database->name, replay->name);
  return has_input || error_set(error,
                                "%s: %s cannot be replayed: the recording lacks its input. Record "
                                "the build with `inputs` in --collect, as is the default",
                                database->name, replay->name);
}

bool replay_prepare(struct replay *replay, struct database *recording, int64_t module,
                    const struct replay_options *options, struct error *error) {
  *replay = (struct replay){recording, module, options, .name = "?", .llvm_version = ""};
  struct install install;
  if (!read_module(replay, error) || !install_find(&replay->arena, &install, error))
    return false;
  if (!(replay->worker = install_worker(&replay->arena, &install, replay->major)))
    return error_set(
        error,
        "%s was compiled by LLVM %s, and this optscope can replay only LLVM %s. Install "
        "that LLVM with its headers and build optscope again, or record with "
        "--collect +ir",
        replay->name, replay->llvm_version, install.majors_text);
  const char *programs[] = {
      replay->worker, install_adapter(&replay->arena, &install, replay->major), "/proc/self/exe"};
  for (size_t i = 0; i < COUNT_OF(programs); i++) {
    struct stat status = {0};
    stat(programs[i], &status);
    replay->identity = map_hash(&status.st_mtim, sizeof status.st_mtim, replay->identity);
  }
  return true;
}

const char *replay_value(const struct replay *replay, const char *key) {
  const char *value = NULL;
  VECTOR_FOR_EACH(word, &replay->words) {
    const char *rest = text_after(*word, key);
    value = rest && *rest == '=' ? rest + 1 : value;
  }
  return value;
}

// ---- Running

// Writes the packed blob that `row` yields, if it yields one, to a file in the folder.
static bool unpack_to(struct replay *replay, sqlite3_stmt *row, const char *name,
                      struct error *error) {
  struct packer packer = {0};
  struct buffer bytes = {0};
  bool written = true;
  while (database_next(replay->recording, row))
    written = (packer_unpack(&packer, column_bytes(row, 0), INPUT_MAX_BYTES, &bytes) ||
               fail_as_damaged(replay)) &&
              file_write(arena_format(&replay->arena, "%s/%s", replay->folder, name),
                         (struct slice){bytes.bytes, bytes.length}, 0600, error);
  buffer_free(&bytes);
  packer_free(&packer);
  return database_check(replay->recording, error) && written;
}

bool replay_lay_out(struct replay *replay, string_list *command, struct error *error) {
  if (!(replay->folder = workspace_create(&replay->arena, error)))
    return false;
  workspace_remove_on_signal(replay->folder);
  struct database *database = replay->recording;
  VECTOR_FOR_EACH(word, &replay->words) {
    if (!text_after(*word, "file.")) {
      VECTOR_PUSH(command, *word);
      continue;
    }
    const char *key = arena_copy(&replay->arena, *word, strcspn(*word, "="));
    struct value hash = value_integer(strtoll(*word + strlen(key) + 1, NULL, 10));
    if (!unpack_to(replay, SQL_ROWS(database, "SELECT data FROM asset WHERE hash = ?", hash), key,
                   error))
      return false;
    VECTOR_PUSH(command, arena_format(&replay->arena, "%s=%s", key, key));
  }
  return unpack_to(replay,
                   SQL_ROWS(database,
                            "SELECT bitcode FROM input WHERE module_id = ? AND bitcode NOT NULL"
                            " ORDER BY stage LIMIT 1",
                            value_integer(replay->module)),
                   REPLAY_INPUT, error);
}

struct progress {
  const struct replay *replay;
  uint64_t start_ns;
};

static void show_progress(void *data) {
  const struct progress *progress = data;
  const struct replay *replay = progress->replay;
  struct buffer text = {0};
  buffer_format(&text, "replaying %s: %llu s (LLVM took ", replay->name,
                (unsigned long long)((clock_read(CLOCK_MONOTONIC) - progress->start_ns) / SECOND));
  text_append_duration(&text, replay->recorded_ns);
  buffer_append_string(&text, " in the build)");
  replay->options->progress(buffer_string(&text));
  buffer_free(&text);
}

unsigned replay_time_limit(const struct replay *replay) {
  enum { LEAST = 120, FACTOR = 20 };
  uint64_t fitting = LEAST + (uint64_t)replay->recorded_ns / SECOND * FACTOR;
  return replay->options->seconds   ? replay->options->seconds
         : fitting < WORKER_SECONDS ? (unsigned)fitting
                                    : WORKER_SECONDS;
}

bool replay_run(struct replay *replay, const struct settings *settings, const char *emit,
                struct error *error) {
  string_list command = {0};
  VECTOR_PUSH(&command, "replay");
  bool ready =
      replay_lay_out(replay, &command, error) &&
      (settings_save(replay->folder, settings) || error_from_errno(error, "%s", replay->folder));
  if (emit) {
    VECTOR_PUSH(&command, arena_format(&replay->arena, "emit=%s", emit));
    VECTOR_PUSH(&command, "target.MCOptions.AsmVerbose=1");
  }
  VECTOR_PUSH(&command, "input=" REPLAY_INPUT);
  VECTOR_PUSH(&command, "output=" REPLAY_OUTPUT);
  VECTOR_PUSH(&command, "pipeline_file=" REPLAY_PIPELINE);
  VECTOR_PUSH(&command, NULL);
  struct progress progress = {replay, clock_read(CLOCK_MONOTONIC)};
  struct worker_job job = {.program = replay->worker,
                           .words = command.items,
                           .seconds = replay_time_limit(replay),
                           .folder = replay->folder,
                           .tick = replay->options->progress ? show_progress : NULL,
                           .data = &progress};
  if (ready)
    replay->outcome = worker_run(&job, &replay->failure);
  if (replay->options->progress)
    replay->options->progress(NULL);
  if (replay->outcome == WORKER_TIMED_OUT)
    error_set(&replay->failure, "LLVM did not finish in %u s; --time-limit gives it more",
              job.seconds);
  VECTOR_FREE(&command);
  string_list logs = ready ? replay_logs(replay) : (string_list){0};
  bool began = logs.count > 0;
  VECTOR_FREE(&logs);
  return ready && (began || error_set(error, "%s cannot be replayed: %s", replay->name,
                                      replay->outcome ? replay->failure.message
                                                      : "its log could not be written"));
}

string_list replay_logs(struct replay *replay) {
  string_list logs = {0};
  struct error none;
  file_list(&replay->arena, replay->folder, LOG_SUFFIX, &logs, &none);
  return logs;
}

const char *replay_store(struct replay *replay, bool keeps_output, struct error *error) {
  struct store_options where = {.path = "", .scratch_folder = replay->folder, .root = "/"};
  struct log_ingest ingest = {
      .store = store_open(&where, error), .keep_probes = true, .remarks.sources.skip_text = true};
  if (!ingest.store)
    return NULL;
  string_list logs = replay_logs(replay);
  struct error cause;
  VECTOR_FOR_EACH(log, &logs)
    if (!log_ingest_file(&ingest, *log, false, &cause))
      store_warn(ingest.store, "%s", cause.message);
  VECTOR_FREE(&logs);
  log_ingest_finish(&ingest);
  struct buffer output = {0};
  if (keeps_output && file_read(arena_format(&replay->arena, "%s/" REPLAY_OUTPUT, replay->folder),
                                INPUT_MAX_BYTES, &output, &cause))
    store_add_asset(ingest.store, (struct slice){output.bytes, output.length});
  buffer_free(&output);
  if (replay->outcome != WORKER_DONE)
    store_warn(ingest.store, "%s", replay->failure.message);
  struct store_outcome outcome;
  const char *path = store_finish(ingest.store, &(struct run_record){0}, &outcome, error)
                         ? arena_string(&replay->arena, outcome.scratch_path)
                         : NULL;
  log_ingest_free(&ingest);
  store_close(ingest.store);
  return path;
}

void replay_free(struct replay *replay) {
  if (replay->folder) {
    workspace_remove(replay->folder);
    workspace_remove_on_signal(NULL);
  }
  VECTOR_FREE(&replay->words);
  VECTOR_FREE(&replay->dropped);
  arena_free(&replay->arena);
}
