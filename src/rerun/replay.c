#include "rerun/replay.h"

#include "base/file.h"
#include "base/text.h"
#include "rerun/recipe.h"
#include "rerun/replay_result.h"
#include "store/packing.h"
#include "store/trust.h"
#include "store/writer.h"
#include "wire/library_files.h"

static bool fail_as_damaged(struct replay *replay) {
  database_fail(replay->recording, "the input of a module is damaged; record the build again");
  return false;
}

// ---- Identifying the job

// Mixes something that the result depends on into the cache key.
static void depend_on(struct replay *replay, const void *bytes, size_t length) {
  if (replay->is_cached)
    replay->job.cache_key = map_hash(bytes, length, replay->job.cache_key);
}

static void read_recipe(struct replay *replay, struct slice packed) {
  SCOPED(packer) packer = {0};
  SCOPED(buffer) words = {0};
  if (!packer_unpack(&packer, packed, 1 << 20, &words))
    fail_as_damaged(replay);
  for (const char *word = buffer_string(&words); word < words.bytes + words.length;
       word += strlen(word) + 1)
    recipe_check_word(&replay->job.arena, word, &replay->words, &replay->dropped);
  depend_on(replay, words.bytes, words.length);
}

bool replay_read_module(struct replay *replay, struct error *error) {
  struct rerun *job = &replay->job;
  struct database *database = replay->recording;
  if (replay->process)
    return true;
  SQL_FOR_EACH(
      row, database,
      "SELECT name, llvm_version, optimizer_ns + codegen_ns, process.id, tier = 'portable',"
      " library FROM module JOIN process ON process.id = module.process_id"
      " LEFT JOIN process_llvm USING (process_id) WHERE module.id = ?",
      replay->module) {
    job->name = column_copy(row, 0, &job->arena);
    job->build_ns = column_integer(row, 2);
    replay->llvm_version = column_copy(row, 1, &job->arena);
    replay->major = (unsigned)strtoul(replay->llvm_version, NULL, 10);
    replay->process = column_integer(row, 3);
    replay->is_portable = column_integer(row, 4) != 0;
    replay->is_trusted = trust_process(database, replay->process);
    if (replay->is_trusted && column_text(row, 5)[0] == '/')
      replay->host_library = column_copy(row, 5, &job->arena);
  }
  return database_check(database, error);
}

bool replay_refuse(struct replay *replay, const char *obstacle, struct error *error) {
  const char *name = replay->job.name;
  if (!replay->is_portable)
    return error_set(error, "%s cannot be replayed: %s", name,
                     replay->worker_obstacle ? replay->worker_obstacle : obstacle);
  const char *remedy =
      replay->major < OLDEST_ADAPTER
          ? "can have no adapter"
          : "gets an adapter from `optscope setup`, which needs its headers; then record again";
  return error_set(error,
                   "%s cannot be replayed: the portable tier recorded it, and %s. LLVM %u %s", name,
                   obstacle, replay->major, remedy);
}

uint64_t replay_hash_settings(const struct replay *replay, uint64_t seed) {
  // Leave out the padding after `ir.line`, and `dump`, which no result shows.
  size_t length = offsetof(struct settings, ir.line) + sizeof replay->settings.ir.line;
  return map_hash(&replay->settings, length, seed + replay->emits_assembly);
}

static bool read_inputs(struct replay *replay, struct error *error) {
  struct rerun *job = &replay->job;
  struct database *database = replay->recording;
  struct value module = value_integer(replay->module);
  bool is_jit = SQL_RUN(database, "SELECT phase = 'jit' FROM module WHERE id = ?", module);
  bool has_input = false;
  VECTOR_PUSH(&replay->words, "emit=none");
  SQL_FOR_EACH(row, database,
               "SELECT recipe, bitcode FROM input WHERE module_id = ? ORDER BY stage", module) {
    struct slice bitcode = column_bytes(row, 1);
    has_input |= bitcode.length > 0;
    depend_on(replay, bitcode.bytes, bitcode.length);
    read_recipe(replay, column_bytes(row, 0));
  }
  if (!database_check(database, error))
    return false;
  if (!has_input && is_jit) {
    bool has_ir = !(replay->settings.collect & COLLECT_IR) &&
                  SQL_RUN(database, "SELECT 1 FROM history WHERE module_id = ?", module);
    return error_set(error, "%s: %s was compiled by a JIT, whose pipeline cannot be replayed. %s",
                     database->name, job->name,
                     has_ir ? "`history`, `ir` and `blame` show the IR that was recorded"
                            : "Record its IR with --collect +ir, and an --ir-filter, if any, that "
                              "lets it through");
  }
  return has_input || error_set(error,
                                "%s: %s cannot be replayed: the recording lacks its input. Record "
                                "the build with `inputs` in --collect, as is the default",
                                database->name, job->name);
}

// On x86, LLVM generates each function's code by itself, unless an option says otherwise. Other
// targets merge globals or outline code across functions. Labels in assembly are numbered
// throughout.
static bool can_leave_out_code(struct replay *replay) {
  enum { LONGEST_ARGUMENT = 100000 };
  static const char *const needed[][2] = {{"emit", "object"},
                                          {"target.EnableIPRA", "0"},
                                          {"target.SupportsDefaultOutlining", "0"},
                                          {"target.MCOptions.MCSaveTempLabels", "0"}};
  for (size_t i = 0; i < COUNT_OF(needed); i++)
    if (strcmp(replay_value(replay, needed[i][0]) ?: "", needed[i][1]) != 0)
      return false;
  return text_after(replay_value(replay, "triple") ?: "", "x86_64") &&
         !replay_value(replay, "option") && strlen(replay->only_code_of) < LONGEST_ARGUMENT &&
         SQL_RUN(replay->recording, "SELECT complete FROM module WHERE id = ?", replay->module);
}

static bool leave_to_compiler(struct rerun *job, struct error *error) {
  ((struct replay *)job)->only_code_of = NULL;
  job->kind = &recompile_kind;
  return job->kind->identify(job, error);
}

static bool identify(struct rerun *job, struct error *error) {
  struct replay *replay = (struct replay *)job;
  struct install install;
  struct error cause;
  if (!replay_read_module(replay, error))
    return false;
  if (replay->is_portable)
    return leave_to_compiler(job, error);
  if (!read_inputs(replay, error) || !install_find(&job->arena, &install, error))
    return false;
  if (replay->only_code_of && !can_leave_out_code(replay))
    replay->only_code_of = NULL;
  // If a library that was not tried fails, replay_run() starts again, and then it is tried.
  if (!(replay->only_code_of ? worker_guess : worker_find)(
          &job->arena, &install, replay->major ? replay->major : UINT32_MAX, replay->host_library,
          &replay->worker, &cause)) {
    replay->worker_obstacle = arena_string(&job->arena, cause.message);
    return leave_to_compiler(job, error);
  }
  if (replay->only_code_of)
    depend_on(replay, replay->only_code_of, strlen(replay->only_code_of));
  const char *programs[] = {replay->worker.library, replay->worker.module, replay->worker.adapter,
                            "/proc/self/exe"};
  for (size_t i = 0; replay->is_cached && i < COUNT_OF(programs); i++)
    job->cache_key = replay_hash_settings(replay, file_stamp(programs[i], job->cache_key));
  job->activity = arena_format(&job->arena, "replaying %s", job->name);
  return true;
}

// ---- Its files and its command

// Writes the packed blob that `row` yields, if it yields one, to a file in the job's folder.
static bool unpack_to(struct replay *replay, sqlite3_stmt *row, const char *name,
                      struct error *error) {
  SCOPED(packer) packer = {0};
  SCOPED(buffer) bytes = {0};
  bool written = true;
  while (database_next(replay->recording, row))
    written = (packer_unpack(&packer, column_bytes(row, 0), INPUT_MAX_BYTES, &bytes) ||
               fail_as_damaged(replay)) &&
              file_write(rerun_path(&replay->job, name), buffer_slice(&bytes), 0600, error);
  return database_check(replay->recording, error) && written;
}

// A recipe's word "file.profile=HASH" stands for a stored file, which is written under the name
// "file.profile". Returns that name, or NULL for any other word.
static const char *stored_file_name(struct rerun *job, const char *word) {
  return text_after(word, "file.") ? arena_copy(&job->arena, word, strcspn(word, "=")) : NULL;
}

static bool write_inputs(struct rerun *job, struct error *error) {
  struct replay *replay = (struct replay *)job;
  struct database *database = replay->recording;
  VECTOR_FOR_EACH(word, &replay->words) {
    const char *name = stored_file_name(job, *word);
    if (!name)
      continue;
    struct value hash = value_integer(strtoll(*word + strlen(name) + 1, NULL, 10));
    if (!unpack_to(replay, SQL_ROWS(database, "SELECT data FROM asset WHERE hash = ?", hash), name,
                   error))
      return false;
  }
  return unpack_to(replay,
                   SQL_ROWS(database,
                            "SELECT bitcode FROM input WHERE module_id = ? AND bitcode NOT NULL"
                            " ORDER BY stage LIMIT 1",
                            replay->module),
                   REPLAY_INPUT, error) &&
         (settings_save(job->folder, &replay->settings) ||
          error_from_errno(error, "%s", job->folder));
}

// Of several words with the same key, the worker takes the last.
static struct subprocess make_command(struct rerun *job) {
  const struct replay *replay = (struct replay *)job;
  string_list words = {0};
  VECTOR_PUSH(&words, replay->experiment ? "experiment" : "replay");
  VECTOR_FOR_EACH(word, &replay->words) {
    const char *name = stored_file_name(job, *word);
    VECTOR_PUSH(&words, name ? arena_format(&job->arena, "%s=%s", name, name) : *word);
  }
  if (replay->emits_assembly) {
    VECTOR_PUSH(&words, "emit=assembly");
    VECTOR_PUSH(&words, "target.MCOptions.AsmVerbose=1");
  }
  if (replay->only_code_of)
    VECTOR_PUSH(&words, arena_format(&job->arena, "only_code_of=%s", replay->only_code_of));
  VECTOR_PUSH(&words, "input=" REPLAY_INPUT);
  if (replay->experiment) {
    VECTOR_PUSH(&words, "emit=none");
    VECTOR_APPEND(&words, replay->experiment);
  } else {
    VECTOR_PUSH(&words, arena_format(&job->arena, "adapter=%s", replay->worker.adapter));
    VECTOR_PUSH(&words, "output=" REPLAY_OUTPUT);
    VECTOR_PUSH(&words, "pipeline_file=" REPLAY_PIPELINE);
  }
  return worker_command(&job->arena, &replay->worker, subprocess_list(&job->arena, &words));
}

// ---- For callers

struct replay replay_of(struct database *recording, int64_t module,
                        const struct replay_options *options) {
  static const struct rerun_kind kind = {identify, write_inputs, make_command, replay_collect,
                                         replay_open};
  return (struct replay){{&kind, options, .name = "?"}, recording, module, .llvm_version = ""};
}

bool replay_run(struct replay *replay, struct error *error) {
  const struct rerun *job = &replay->job;
  bool done = rerun_run(&replay->job, error);
  if (!replay->only_code_of || !job->activity || job->status == SUBPROCESS_TIMED_OUT ||
      (done && (!job->doubt || strstr(job->doubt, "came out of the optimizer"))))
    return done;
  struct replay whole = replay_of(replay->recording, replay->module, job->options);
  whole.settings = replay->settings;
  whole.is_cached = replay->is_cached;
  replay_free(replay);
  *replay = whole;
  return rerun_run(&replay->job, error);
}

const char *replay_value(const struct replay *replay, const char *key) {
  const char *value = NULL;
  VECTOR_FOR_EACH(word, &replay->words) {
    const char *rest = text_after(*word, key);
    value = rest && *rest == '=' ? rest + 1 : value;
  }
  return value;
}

const char *replay_warning(struct arena *arena, const struct replay *replay) {
  const char *doubt = replay->job.doubt;
  return arena_format(
      arena, "the replay of %s is approximate: %s%s", replay->job.name, doubt,
      strstr(doubt, "came out") ? ". Recording with --collect +ir gives the build's own IR" : "");
}

void replay_free(struct replay *replay) {
  database_close(&replay->result);
  VECTOR_FREE(&replay->words);
  VECTOR_FREE(&replay->dropped);
  recompile_free(&replay->recompile);
  rerun_free(&replay->job);
}
