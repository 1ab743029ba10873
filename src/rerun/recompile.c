#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "ingest/notices.h"
#include "rerun/replay_result.h"
#include "store/source_lines.h"
#include "store/trust.h"
#include "wire/jit_code.h"

#include <unistd.h>

static const struct recompiler compilers[] = {{"clang", recompile_prepare_clang},
                                              {"rustc", recompile_prepare_rustc},
                                              {"zig", recompile_prepare_zig},
                                              {"julia", recompile_prepare_script},
                                              {"numba", recompile_prepare_script}};

static bool is_script(const struct recompile *own) {
  return own->compiler->prepare == recompile_prepare_script;
}

// ---- Identifying the job

// Reads the recorded command. Returns why it cannot be run, or NULL.
static const char *read_command(struct replay *replay) {
  enum { HOST, PROGRAM, DIRECTORY, COMMAND, FRONTEND_COMMAND, CPU_NS, MODULES, COLUMNS };
  struct recompile *own = &replay->recompile;
  struct arena *arena = &replay->job.arena;
  struct value row[COLUMNS] = {0};
  SQL_VALUES(row, arena, replay->recording,
             "SELECT printf('%s', host), printf('%s', program), printf('%s', directory),"
             " printf('%s', command), printf('%s', frontend_command), CAST(cpu_ns AS INTEGER),"
             " (SELECT count(*) FROM module WHERE process_id = ?1) FROM process WHERE id = ?1",
             replay->process);
  for (size_t i = 0; row[HOST].text && i < COUNT_OF(compilers); i++)
    if (strcmp(row[HOST].text, compilers[i].host) == 0)
      own->compiler = &compilers[i];
  if (!own->compiler)
    return "only the commands of clang, rustc, Zig, Julia and Numba can be run again";
  if (!replay->is_trusted)
    return "its command is not run again, because you did not record it on this machine, or the "
           "recording was edited";
  own->program = row[PROGRAM].text;
  own->folder = own->directory = row[DIRECTORY].text;
  own->command = row[COMMAND].text;
  own->frontend_command = row[FRONTEND_COMMAND].text;
  own->is_only_module = row[MODULES].integer == 1;
  replay->job.build_ns = row[CPU_NS].integer;
  const char *gone = access(own->program, X_OK) != 0     ? own->program
                     : access(own->directory, X_OK) != 0 ? own->directory
                                                         : NULL;
  return gone ? arena_format(arena, "its command cannot be run again, because %s is gone", gone)
              : NULL;
}

// Without an adapter, IR comes from what LLVM prints.
static bool ask_for_printed_ir(struct replay *replay) {
  struct printed_ir *printed = &replay->recompile.printed;
  const struct ir_settings *wanted = &replay->settings.ir;
  *printed = (struct printed_ir){&replay->settings, .visitor = replay->visitor,
                                 .is_only_vectorizer = replay->recompile.wants_only_vectorizer};
  SQL_FOR_EACH(row, replay->recording,
               "SELECT DISTINCT text FROM function JOIN symbol ON symbol.id = symbol_id"
               " WHERE module_id = ?",
               replay->module)
    for (size_t i = 0; i < COUNT_OF(wanted->symbols) && wanted->symbols[i]; i++)
      if (column_hash(row, 0) == wanted->symbols[i])
        VECTOR_PUSH(&printed->symbols, column_copy(row, 0, &printed->arena));
  return (printed->visitor || printed->symbols.count) &&
         printed_ir_options(printed, replay->major, &replay->recompile.llvm_options);
}

// Returns why the compiler cannot give what the settings ask for, or NULL.
static const char *check_settings(struct replay *replay) {
  const struct settings *settings = &replay->settings;
  bool wants_ir = settings->collect & (COLLECT_IR | COLLECT_DUMPS);
  if (settings->dump.scope == DUMP_EXTRACT || (replay->is_portable && settings->ir.line))
    return "this command needs an adapter (`history`, `ir` and `dump` do not)";
  bool accepts_others = replay->recompile.accepts_other_modules && !replay->is_portable;
  if (((wants_ir && !accepts_others) || replay->emits_assembly) &&
      !replay->recompile.is_only_module)
    return "its compiler works on several modules at once, and cannot show the code of one";
  if (replay->is_portable && wants_ir && !ask_for_printed_ir(replay))
    return "LLVM cannot be asked to print a function with that name";
  return NULL;
}

static const struct source_edit *edit_of(const struct recompile *own, int64_t file) {
  VECTOR_FOR_EACH(edit, &own->edits)
    if (edit->file == file)
      return edit;
  return NULL;
}

// Lists the edited sources, and the others of this compile that differ from their recorded text.
// Returns why it cannot, or NULL.
static const char *find_overlays(struct replay *replay) {
  struct recompile *own = &replay->recompile;
  struct database *recording = replay->recording;
  struct arena *arena = &replay->job.arena;
  SCOPED(buffer) recorded = {0}, current = {0};
  SQL_FOR_EACH(row, recording,
               "SELECT id, root, text, id IN (SELECT file_id FROM remark_file JOIN remark_block b"
               "  ON b.id = block_id JOIN module m ON m.id = module_id WHERE process_id = ?1)"
               " OR text = (SELECT subject FROM process WHERE id = ?1)"
               " FROM source JOIN file ON id = file_id, recording WHERE bytes NOT NULL",
               replay->process) {
    int64_t file = column_integer(row, 0);
    const struct source_edit *edit = edit_of(own, file);
    if (!edit && !column_integer(row, 3))
      continue;
    const char *path = path_resolve(arena, column_text(row, 1), column_text(row, 2));
    bool is_trusted = trust_source(recording, file);
    if (edit && !is_trusted)
      return arena_format(arena, "the text of %s is not one that you recorded", path);
    if (edit)
      VECTOR_PUSH(&own->overlays, (struct overlay){path, edit->text, true});
    else if (is_trusted && source_text_read(recording, file, &recorded) &&
             !(file_read(path, SOURCE_MAX_BYTES, &current, IGNORE_ERROR) &&
               current.length == recorded.length &&
               memcmp(buffer_string(&current), buffer_string(&recorded), current.length) == 0))
      VECTOR_PUSH(&own->overlays,
                  (struct overlay){path,
                                   {arena_copy(arena, buffer_string(&recorded), recorded.length),
                                    recorded.length},
                                   false});
  }
  return NULL;
}

// A hash of the IR that the front end made for a module, or for all if `module` is 0.
static uint64_t hash_input(struct database *database, int64_t module) {
  uint64_t sum = 0; // a sum, since rustc's threads finish their modules in any order
  SQL_FOR_EACH(row, database,
               "SELECT bitcode FROM input JOIN module ON id = module_id WHERE bitcode NOT NULL"
               " AND (id = ?1 OR NOT ?1)",
               module)
    sum += map_hash(column_bytes(row, 0).bytes, column_bytes(row, 0).length, 0);
  return sum;
}

static bool has_changes(const struct recompile *own) {
  return own->edits.count || own->flags.count;
}

static uint64_t make_cache_key(const struct replay *replay) {
  const struct recompile *own = &replay->recompile;
  uint64_t key = file_stamp("/proc/self/exe", file_stamp(own->program, own->cached_under));
  key = map_hash_string(own->command, map_hash_string(own->frontend_command, key));
  key = map_hash_string(own->directory,
                        replay_hash_settings(replay, key + own->wants_only_vectorizer));
  VECTOR_FOR_EACH(flag, &own->flags)
    key = map_hash_string(*flag, key);
  VECTOR_FOR_EACH(overlay, &own->overlays)
    key = map_hash(overlay->text.bytes, overlay->text.length, map_hash_string(overlay->path, key));
  return key;
}

static bool identify(struct rerun *job, struct error *error) {
  struct replay *replay = (struct replay *)job;
  if (!replay_read_module(replay, error))
    return false;
  const char *obstacle = read_command(replay);
  if (!obstacle)
    obstacle =
        is_script(&replay->recompile) ? recompile_script_obstacle(replay) : check_settings(replay);
  obstacle = obstacle ? obstacle : find_overlays(replay);
  if (!database_check(replay->recording, error))
    return false;
  if (obstacle)
    return replay_refuse(replay, obstacle, error);
  // If the build had locations, so must this, whichever flags it has now.
  replay->settings.force_locations =
      SQL_RUN(replay->recording,
              "SELECT 1 FROM remark_block WHERE module_id = ?1"
              " AND ?1 NOT IN (SELECT module_id FROM unlocated) LIMIT 1",
              replay->module) != 0;
  // The verdict compares the IR that the front end made.
  replay->settings.collect |= replay->settings.collect & COLLECT_DIGESTS ? COLLECT_INPUTS : 0;
  struct recompile *own = &replay->recompile;
  if (replay->is_cached && !has_changes(own)) // only an exact result is kept, and that stays true
    own->cached_under = hash_input(replay->recording, replay->module);
  job->cache_key = own->cached_under ? make_cache_key(replay) : 0;
  job->activity = arena_format(&job->arena, "compiling %s again", job->name);
  return true;
}

// ---- Its files and its command

static bool write_inputs(struct rerun *job, struct error *error) {
  struct replay *replay = (struct replay *)job;
  struct recompile *own = &replay->recompile;
  struct install install;
  struct settings settings = replay->settings;
  settings.collect &= own->printed.settings ? ~(uint32_t)(COLLECT_IR | COLLECT_DUMPS) : UINT32_MAX;
  VECTOR_PUSH(&own->words, own->program);
  if (replay->is_portable)
    VECTOR_PUSH(&own->variables, "OPTSCOPE_TIER=portable");
  return own->compiler->prepare(replay, error) && install_find(&job->arena, &install, error) &&
         notices_create(job->folder, error) &&
         (settings_save(job->folder, &settings) || error_from_errno(error, "%s", job->folder)) &&
         environment_make(&own->environment, &job->arena, job->folder, &install, error);
}

static void read_error_line(void *data, const char *line) {
  struct recompile *own = data;
  if (own->printed.settings && printed_ir_read(&own->printed, line))
    return;
  // Python's traceback ends with the error, after lines that are indented.
  bool is_error = is_script(own)
                      ? text_after(line, "ERROR: ") || (line[0] != ' ' && strstr(line, "Error: "))
                      : strstr(line, "error: ") || text_after(line, "error[");
  if (!own->first_error[0] && is_error)
    snprintf(own->first_error, sizeof own->first_error, "%s", line);
}

// Makes an environment of `variables`, and of those in `inherited` that have other names.
static const char *const *join_variables(struct rerun *job, string_list *variables,
                                         char **inherited) {
  VECTOR_PUSH(variables, arena_format(&job->arena, "TMPDIR=%s", job->folder));
  size_t own_count = variables->count;
  for (char **variable = inherited; *variable; variable++) {
    bool is_replaced = false;
    for (size_t i = 0; i < own_count; i++)
      is_replaced |= strncmp(variables->items[i], *variable, strcspn(*variable, "=") + 1) == 0;
    if (!is_replaced)
      VECTOR_PUSH(variables, *variable);
  }
  return subprocess_list(&job->arena, variables);
}

static struct subprocess make_command(struct rerun *job) {
  struct recompile *own = &((struct replay *)job)->recompile;
  return (struct subprocess){own->compiler->host,
                             subprocess_list(&job->arena, &own->words),
                             join_variables(job, &own->variables, own->environment.variables),
                             own->folder,
                             .is_isolated = is_script(own),
                             .writable = job->folder,
                             .error_reader = {read_error_line, own}};
}

// Fails if the compiler, which ended with `status`, reported an error in the source or the flags.
static bool check_accepted(struct replay *replay, int status, struct error *error) {
  struct recompile *own = &replay->recompile;
  own->was_rejected = status == 1 && own->first_error[0];
  return !own->was_rejected ||
         (is_script(own)
              ? error_set(error, "the script fails: %s", own->first_error)
              : error_set(error, "%s does not compile: %s", replay->job.name, own->first_error));
}

bool recompile_run_first(struct replay *replay, string_list *words, string_list *variables,
                         const char *folder, struct error *error) {
  struct rerun *job = &replay->job;
  struct subprocess command = {replay->recompile.compiler->host,
                               subprocess_list(&job->arena, words),
                               join_variables(job, variables, environ),
                               folder,
                               .writable = job->folder,
                               .error_reader = {read_error_line, &replay->recompile}};
  int status = rerun_run_command(job, command, error);
  return check_accepted(replay, status, error) && status == 0;
}

static bool collect(struct rerun *job, const char **result, struct error *error) {
  struct recompile *own = &((struct replay *)job)->recompile;
  if (is_script(own) && file_is_regular(rerun_path(job, JIT_STOPPED_FILE)))
    job->status = 0;
  if (own->preprocessed && job->status)
    return error_set(error, "%s", job->failure.message);
  if (own->preprocessed)
    return file_read(rerun_path(job, REPLAY_OUTPUT), SOURCE_MAX_BYTES, own->preprocessed, error);
  return check_accepted((struct replay *)job, job->status, error) &&
         (!own->printed.visitor || printed_dumps_finish(&own->printed, error)) &&
         replay_collect(job, result, error);
}

// ---- The verdict

static int64_t hash_of_object(struct database *database, int64_t module) {
  return SQL_RUN(database,
                 "SELECT hash FROM output JOIN module USING (process_id) JOIN process p"
                 " ON p.id = process_id WHERE module.id = ? AND host = 'clang' AND path = product",
                 module);
}

// The job is exact if its object file is the build's. There may be none, or a later step may have
// rewritten it. So it is also exact if the front end made the same IR, since from that the same
// compiler makes the same code.
static const char *find_difference(struct replay *replay) {
  enum { NAME, PHASE, COLUMNS };
  struct database *built = replay->recording, *again = &replay->result;
  struct arena *arena = &replay->job.arena;
  struct value row[COLUMNS] = {0};
  SQL_VALUES(row, arena, built, "SELECT name, phase FROM module WHERE id = ?", replay->module);
  int64_t module = SQL_RUN(again, "SELECT min(id) FROM module WHERE ? OR (name = ? AND phase = ?)",
                           replay->recompile.is_only_module, row[NAME], row[PHASE]);
  if (!module)
    return "the compiler did not make this module again";
  const char *version = SQL_TEXT(arena, again, "SELECT llvm_version FROM process LIMIT 1");
  if (version && strcmp(version, replay->llvm_version) != 0)
    return arena_format(arena, "the build used LLVM %s, and %s now has %s", replay->llvm_version,
                        replay->recompile.program, version);
  if (strcmp(replay->recompile.compiler->host, "zig") == 0)
    return "Zig writes the name of a temporary folder into its IR, so it cannot be checked";
  uint64_t input = hash_input(built, replay->module);
  int64_t object = replay->emits_assembly ? 0 : hash_of_object(built, replay->module);
  // Printing keeps the locations of loops, which the build dropped and which can change the code.
  bool input_decides = input && !(object && replay->recompile.printed.settings);
  if ((object && object == hash_of_object(again, module)) ||
      (input_decides && input == hash_input(again, module)))
    return NULL;
  return input || object ? "it compiles differently than in the build: a header, another input or "
                           "the environment has changed"
                         : "the recording has neither its bitcode nor its object to check against";
}

static bool open_result(struct rerun *job, const char *result, struct rerun_evidence *evidence,
                        struct error *error) {
  struct replay *replay = (struct replay *)job;
  if (!replay_open_result(replay, result, evidence, error))
    return false;
  struct recompile *own = &replay->recompile;
  const char *missed_edit = is_script(own) ? recompile_script_missed_edit(replay) : NULL;
  if (missed_edit)
    return error_set(error, "%s", missed_edit);
  own->fingerprint = hash_input(&replay->result, 0);
  evidence->difference = has_changes(own) || is_script(own) ? NULL : find_difference(replay);
  return replay_check_result(replay, error);
}

// ---- For callers

const struct rerun_kind recompile_kind = {identify, write_inputs, make_command, collect,
                                          open_result};

struct replay recompile_of(struct database *recording, int64_t module,
                           const struct replay_options *options) {
  struct replay replay = replay_of(recording, module, options);
  replay.job.kind = &recompile_kind;
  return replay;
}

void recompile_free(struct recompile *recompile) {
  VECTOR_FREE(&recompile->edits);
  VECTOR_FREE(&recompile->flags);
  VECTOR_FREE(&recompile->overlays);
  VECTOR_FREE(&recompile->llvm_options);
  VECTOR_FREE(&recompile->words);
  VECTOR_FREE(&recompile->variables);
  environment_remove(&recompile->environment);
  printed_ir_free(&recompile->printed);
  *recompile = (struct recompile){0};
}
