// Measures what a change saves. Each build runs in a scratch tree, under the recorder, and only
// what the change affects is compiled again.
#include "ask/why_build.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "base/workspace.h"
#include "rerun/build_setup.h"
#include "store/reader.h"
#include "wire/command.h"

#include <fcntl.h>
#include <unistd.h>

#define TEXT(...) arena_format(&trials->build.arena, __VA_ARGS__)

// ---- Building

struct outdating {
  const struct ledger *ledger;
  const char *private_folder;
  bool touches_sources;
};

// rustc's output is the name that its files have in common.
static void remove_crate(struct arena *arena, const struct ledger_entry *entry) {
  static const char *const endings[] = {"rlib", "rmeta", "so", "a"};
  for (size_t i = 0; i < COUNT_OF(endings); i++)
    unlink(arena_format(arena, "%s/lib%s.%s", path_folder(arena, entry->output),
                        path_basename(entry->output), endings[i]));
  char *rest = arena_string(arena, entry->command);
  for (const char *word; (word = words_next(&rest, WORDS_GNU));)
    if (text_after(word, "incremental=") || text_after(word, "-Cincremental="))
      workspace_remove(path_resolve(arena, entry->directory, strchr(word, '=') + 1));
}

// Runs in the tree.
static bool remove_outputs(void *data, struct error *error) {
  const struct outdating *outdating = data;
  SCOPED(arena) arena = {0};
  (void)error;
  workspace_remove(outdating->private_folder);
  VECTOR_FOR_EACH(entry, &outdating->ledger->entries) {
    // rustc without a name for its crate is known by its source.
    if (file_is_regular(entry->output) && !command_is_source_file(entry->output))
      unlink(entry->output);
    if (strcmp(entry->host, "rustc") == 0)
      remove_crate(&arena, entry);
    else if (outdating->touches_sources && strcmp(entry->host, "clang") == 0)
      utimensat(AT_FDCWD, entry->source, NULL, 0);
  }
  return true;
}

// Makes the next build repeat the compiles of the ledger. A source that is now part of a unity
// group has no output of its own, so that must be touched.
static bool outdate(struct build_trials *trials, const struct scratch_tree *tree,
                    const struct ledger *ledger, bool touches_sources, struct error *error) {
  struct outdating outdating = {ledger, build_private_folder(&trials->build), touches_sources};
  struct scratch_command command = {"removing the outputs", .limit_ns = 600 * SECOND,
                                    .function = remove_outputs, .data = &outdating};
  return scratch_run(tree, &command, &(struct scratch_result){0}, error);
}

static void show(struct build_trials *trials, const char *activity) {
  if (trials->request->replay.progress)
    trials->request->replay.progress(activity ? TEXT("optscope: %s", activity) : NULL);
}

void build_trials_log(struct build_trials *trials, const char *line) {
  show(trials, NULL);
  if (trials->report && trials->report->log)
    trials->report->log(line);
}

// Sets `path` to that of the recording, which a build that compiles nothing does not leave.
static bool record(struct build_trials *trials, const struct scratch_tree *tree, const char **path,
                   struct error *error) {
  SCOPED_MEMORY char *self = realpath("/proc/self/exe", NULL);
  *path = TEXT("%s/build-%u.db", trials->scratch.folder, trials->build_count++);
  // Numba's functions have their lines only if remarks are collected.
  const char *collected =
      build_is_script(trials->request->database) ? "time,remarks" : "time,inputs,frontend";
  const char *prefix[] = {self, "record", "--quiet", "--fresh",    "--collect", collected,
                          "-o", *path,    "--root",  trials->root, "--",        NULL};
  struct build_step step = {tree, NULL, &trials->variables, prefix,
                            trials->wall_ns ? 10 * trials->wall_ns + 60 * SECOND : 86400 * SECOND};
  return self ? build_run(&trials->build, &step, error) : error_from_errno(error, "/proc/self/exe");
}

static bool make_scratch(struct build_trials *trials, const struct ledger *recorded,
                         struct error *error) {
  SCOPED_LIST(string_list) folders = {0};
  SCOPED(map) seen = {0};
  build_list_folders(&trials->build, &folders);
  VECTOR_PUSH(&folders, trials->root);
  VECTOR_FOR_EACH(entry, &recorded->entries) {
    const char *places[] = {entry->directory, path_folder(&trials->build.arena, entry->source),
                            path_folder(&trials->build.arena, entry->output)};
    for (size_t i = 0; i < COUNT_OF(places); i++)
      if (map_add(&seen, map_hash_string(places[i], 0)))
        VECTOR_PUSH(&folders, places[i]);
  }
  return scratch_create(&trials->scratch, &folders, error) &&
         scratch_tree_create(&trials->scratch, NULL, &trials->tree, error);
}

bool build_trials_start(struct build_trials *trials, bool is_local, struct error *error) {
  struct build *build = &trials->build;
  SCOPED(ledger) recorded = {0};
  if (is_local)
    ledger_read(&recorded, trials->request->database, false, &build->arena);
  build_add_plain_variables(build, &trials->variables);
  show(trials, "building without any change, in a scratch copy");
  trials->start_ns = clock_read(CLOCK_MONOTONIC);
  // A command from --with may make other outputs than the recorded one.
  if (!make_scratch(trials, &recorded, error) ||
      !outdate(trials, &trials->tree, &recorded, false, error) ||
      (request_text(trials->request, "with") && !build_outdate(build, &trials->tree, error)) ||
      !record(trials, &trials->tree, &trials->recording_path, error))
    return false;
  trials->wall_ns = clock_read(CLOCK_MONOTONIC) - trials->start_ns;
  if (!file_is_regular(trials->recording_path))
    return error_set(error,
                     "`%s` compiled nothing with LLVM, though its outputs were removed. Put the "
                     "command that cleans before it, with --with",
                     build->command);
  if (!store_read(&trials->recording, trials->recording_path, error))
    return false;
  ledger_read(&trials->first, &trials->recording, true, &build->arena);
  VECTOR_FOR_EACH(entry, &trials->first.entries) {
    ledger_put(&trials->ledger, *entry);
    map_put(&trials->first_by_process, (uint64_t)entry->process, (uintptr_t)entry);
  }
  trials->ledger.outside_ns = trials->first.outside_ns;
  trials->sources_stamp = build_stamp_sources(&trials->recording);
  build_trials_log(trials, TEXT("without any change, the compilers take %s of CPU time",
                                text_duration(ledger_total(&trials->first)).text));
  return database_check(&trials->recording, error);
}

// Runs clang's recorded commands themselves, on all cores, without the recorder.
static bool run_compiles(struct build_trials *trials, const struct scratch_tree *tree,
                         const struct ledger *compiles, const char *added_flags,
                         struct scratch_result *result, struct error *error) {
  SCOPED(buffer) commands = {0};
  VECTOR_FOR_EACH(entry, &compiles->entries)
    if (strcmp(entry->host, "clang") == 0)
      buffer_format(&commands, "cd %s && %s %s%c",
                    ARENA_TEXT(&trials->build.arena, text_append_shell_word, entry->directory),
                    entry->command, added_flags, 0);
  const char *input = TEXT("%s/commands", trials->scratch.folder);
  const char *words[] = {"xargs", "-0rn1", TEXT("-P%ld", sysconf(_SC_NPROCESSORS_ONLN)),
                         "sh",    "-c",    NULL};
  struct scratch_command command = {"the compiles", words, .variables = &trials->variables,
                                    .input = input, .limit_ns = 10 * trials->wall_ns + 60 * SECOND};
  return file_write(input, buffer_slice(&commands), 0600, error) &&
         scratch_run(tree, &command, result, error);
}

void build_trials_calibrate(struct build_trials *trials) {
  enum { ONE_IN = 8, FEWEST = 2 };
  SCOPED(ledger) sample = {0};
  size_t count = 0;
  VECTOR_FOR_EACH(entry, &trials->first.entries)
    if (strcmp(entry->host, "clang") == 0 && ++count % ONE_IN == 0)
      ledger_put(&sample, *entry);
  // In a tree of its own, since the build system would notice outputs that it has not made.
  struct scratch_tree tree = {0};
  struct scratch_result result;
  if (sample.entries.count >= FEWEST && 2 * count > trials->first.entries.count &&
      scratch_tree_create(&trials->scratch, NULL, &tree, IGNORE_ERROR) &&
      run_compiles(trials, &tree, &sample, "", &result, IGNORE_ERROR) && !result.status)
    trials->plain_share = (double)result.cpu_ns / (double)MAX(ledger_total(&sample), 1);
  scratch_tree_remove(&tree);
}

// ---- One trial

struct trial {
  struct build_trials *trials;
  struct build_survey *survey;
  struct build_change *change;
  struct scratch_tree tree;
  splice_list splices;   // those in the tree
  struct ledger claimed; // the compiles that the change concerns
  struct ledger rebuilt;
};

static void trial_free(struct trial *trial) {
  scratch_tree_remove(&trial->tree);
  VECTOR_FREE(&trial->splices);
  ledger_free(&trial->claimed);
  ledger_free(&trial->rebuilt);
}

// The object files can be compared only if __LINE__ stays as it is.
static void keep_line_numbers(struct build_trials *trials, splice_list *splices) {
  VECTOR_FOR_EACH(splice, splices)
    splice->text =
        TEXT("%s#line %u\n", splice->text, source_line_at(splice->source, splice->span.end));
}

// Writes the files that the change, as it now is, makes differ from those in the tree.
static bool write_edits(struct trial *trial, struct error *error) {
  SCOPED_LIST(splice_list) written = trial->splices;
  SCOPED(buffer) old = {0}, new = {0};
  trial->splices = (splice_list){0};
  VECTOR_APPEND(&trial->splices, &trial->trials->splices);
  SCOPED_LIST(splice_list) added = {0};
  VECTOR_APPEND(&added, &trial->change->splices);
  if (trial->change->keeps_code)
    keep_line_numbers(trial->trials, &added);
  splices_merge(&trial->splices, &added);
  VECTOR_SORT(&trial->splices, splice_compare);
  VECTOR_FOR_EACH(source, &trial->survey->files.all) {
    splices_apply(*source, &written, &old);
    splices_apply(*source, &trial->splices, &new);
    if ((old.length != new.length ||
         memcmp(buffer_string(&old), buffer_string(&new), old.length) != 0) &&
        !scratch_write(&trial->tree, (*source)->file->path, buffer_slice(&new), error))
      return false;
  }
  return true;
}

static bool rebuild(struct build_trials *trials, const struct scratch_tree *tree,
                    struct ledger *rebuilt, struct error *error) {
  const char *path;
  bool built = record(trials, tree, &path, error);
  struct database recording;
  if (file_is_regular(path) && store_read(&recording, path, built ? error : IGNORE_ERROR)) {
    ledger_read(rebuilt, &recording, true, &trials->build.arena);
    database_close(&recording);
    unlink(path);
  }
  return built;
}

// What a failed build compiled may not be part of the repaired one, such as a unity group that no
// longer exists. But a build system leaves such outputs in place, so they all count, which can
// only make the saving seem smaller.
static bool build_with_repairs(struct trial *trial, struct error *error) {
  enum { MOST_REPAIRS = 6 };
  struct build_change *change = trial->change;
  for (int repairs = 0; write_edits(trial, error); repairs++) {
    trial->rebuilt.outside_ns = 0; // the links are in the last round
    if (rebuild(trial->trials, &trial->tree, &trial->rebuilt, error)) {
      if (change->needs_cache)
        ledger_free(&trial->rebuilt);
      return !change->needs_cache || rebuild(trial->trials, &trial->tree, &trial->rebuilt, error);
    }
    SCOPED(buffer) output = {0};
    file_read(build_log(&trial->trials->build, &trial->tree), 256 << 20, &output, IGNORE_ERROR);
    if (repairs == MOST_REPAIRS || scratch_signal() || !change->repair ||
        !change->repair(trial->survey, change, buffer_string(&output)))
      break;
  }
  return false;
}

// A precompiled header or a unity group would hide that a file now lacks an #include.
static bool compiles_alone(struct trial *trial, struct error *error) {
  struct scratch_result result;
  return run_compiles(trial->trials, &trial->tree, &trial->claimed,
                      "-fsyntax-only -Qunused-arguments", &result, error) &&
         (!result.status || error_set(error, "a file would compile only with the precompiled "
                                             "header, or in its unity group"));
}

static bool has_same_code(const struct trial *trial, struct error *error) {
  struct build_trials *trials = trial->trials;
  struct arena *arena = &trials->build.arena;
  VECTOR_FOR_EACH(entry, &trial->rebuilt.entries) {
    const struct ledger_entry *old = ledger_find(&trials->ledger, entry->key);
    if (old && strcmp(entry->host, "clang") == 0 &&
        (!ledger_has_same_functions(old, entry) ||
         ledger_hash_object(scratch_locate(&trials->tree, arena, old->output)) !=
             ledger_hash_object(scratch_locate(&trial->tree, arena, entry->output))))
      return error_set(error, "it changes the code of %s",
                       path_from_root(arena, trials->root, entry->source));
  }
  return true;
}

// A new rule in a makefile may lack flags that the user's own rule has.
static bool has_same_flags(const struct trial *trial, struct error *error) {
  SCOPED(map) known = {0};
  VECTOR_FOR_EACH(entry, &trial->trials->first.entries)
    map_add(&known, entry->flags);
  VECTOR_FOR_EACH(entry, &trial->rebuilt.entries) {
    const struct ledger_entry *old = ledger_find(&trial->trials->first, entry->key);
    if (entry->code && (old ? old->flags != entry->flags : !map_get(&known, entry->flags)))
      return error_set(error, "the new rule would not have the flags of the build's own");
  }
  return true;
}

static bool shares_headers(const struct build_change *change) {
  return strcmp(change->kind, "pch") == 0 || strcmp(change->kind, "unity") == 0;
}

static void list_claimed(struct trial *trial) {
  SCOPED(map) families = {0};
  VECTOR_FOR_EACH(claim, &trial->change->claims) {
    const struct ledger_entry *entry =
        map_pointer(&trial->trials->first_by_process, (uint64_t)claim->process);
    if (entry && map_add(&families, entry->family))
      ledger_put(&trial->claimed, *entry);
  }
  VECTOR_FOR_EACH(entry, &trial->trials->ledger.entries)
    if (map_get(&families, entry->family))
      ledger_put(&trial->claimed, *entry);
}

static double share_to_rebuild(const struct build_survey *survey,
                               const struct build_change *change) {
  return (double)survey_cost_of_trial(survey, change) / (double)MAX(survey->build_ns, 1);
}

// A few compiles by themselves may be quicker than they were among all the others.
static bool needs_control(const struct build_survey *survey, const struct build_change *change) {
  return (double)(survey_cost_of_trial(survey, change) + survey_estimate(survey, change)) <
         0.3 * (double)survey->build_ns;
}

double build_trials_cost(const struct build_survey *survey, const struct build_change *change) {
  double share = share_to_rebuild(survey, change);
  double unchanged = share + cost_share(&survey->cost, survey_estimate(survey, change));
  // A script runs once to fill its cache, which takes as long as without one.
  return share + (needs_control(survey, change) || change->needs_cache ? unchanged : 0);
}

// Repeats the claimed compiles without the change, and puts their new times in the ledger.
static bool run_control(struct trial *trial, struct error *error) {
  struct build_trials *trials = trial->trials;
  SCOPED(ledger) again = {0};
  if (!outdate(trials, &trials->tree, &trial->claimed, true, error) ||
      !rebuild(trials, &trials->tree, &again, error))
    return false;
  VECTOR_FOR_EACH(entry, &again.entries)
    ledger_put(&trials->ledger, *entry);
  return true;
}

// A shared machine may be a quarter slower in one minute than in the next. A change that leaves the
// functions alone shows that, and its times are then scaled to the speed of the first build.
static void correct_for_speed(struct trial *trial) {
  struct build_trials *trials = trial->trials;
  double slowness = ledger_slowness(&trials->first, &trial->rebuilt);
  VECTOR_FOR_EACH(entry, &trial->rebuilt.entries)
    entry->cpu_ns = (int64_t)((double)entry->cpu_ns / slowness);
  trial->rebuilt.outside_ns = (int64_t)((double)trial->rebuilt.outside_ns / slowness);
}

// Whether the build no longer has a claimed compile that did not run again.
static bool is_gone(const struct trial *trial, const struct ledger_entry *entry) {
  return ledger_find(&trial->claimed, entry->key) &&
         (strcmp(trial->change->kind, "unity") == 0 || strcmp(entry->host, "clang") != 0 ||
          ledger_find(&trial->rebuilt, entry->key));
}

bool build_trials_try(struct build_trials *trials, struct build_survey *survey,
                      struct build_change *change, int64_t *saving_ns, struct error *error) {
  // The times of two runs of the same compiles differ by about this share.
  static const double noise = 0.03;
  SCOPED(trial) trial = {trials, survey, .change = change};
  VECTOR_APPEND(&trial.splices, &trials->splices);
  list_claimed(&trial);
  show(trials, TEXT("trying: %s", change->advice));
  if ((needs_control(survey, change) && !change->needs_cache && !run_control(&trial, error)) ||
      !scratch_tree_create(&trials->scratch, &trials->tree, &trial.tree, error) ||
      !outdate(trials, &trial.tree, &trial.claimed, true, error) ||
      !build_with_repairs(&trial, error) || (change->keeps_code && !has_same_code(&trial, error)) ||
      (shares_headers(change) && !has_same_flags(&trial, error)))
    return false;
  // A script that finds all its code in a cache compiles nothing, and so leaves no recording.
  if (change->needs_cache && !trial.rebuilt.entries.count && trial.claimed.entries.count) {
    struct ledger_entry script = trial.claimed.entries.items[0];
    script.cpu_ns = (int64_t)trials->build.last_cpu_ns;
    ledger_put(&trial.rebuilt, script);
  }
  if (!trial.rebuilt.entries.count)
    return error_set(error, "the build compiled nothing after this edit");
  if (shares_headers(change) && !needs_control(survey, change))
    correct_for_speed(&trial);
  SCOPED(ledger) ledger = {0};
  VECTOR_FOR_EACH(entry, &trials->ledger.entries)
    if (!is_gone(&trial, entry))
      ledger_put(&ledger, *entry);
  VECTOR_FOR_EACH(entry, &trial.rebuilt.entries)
    ledger_put(&ledger, *entry);
  // A trial may not repeat every link, and so less time in other programs is a saving only if cargo
  // has built all again. More time is a loss in any case, as when LTO gets more to do.
  bool is_whole =
      trials->build.cargo_profile && ledger.entries.count == trial.rebuilt.entries.count;
  ledger.outside_ns = is_whole ? trial.rebuilt.outside_ns
                               : MAX(trials->ledger.outside_ns, trial.rebuilt.outside_ns);
  *saving_ns = ledger_total(&trials->ledger) + trials->ledger.outside_ns - ledger_total(&ledger) -
               ledger.outside_ns;
  if (!survey_is_worth(survey, *saving_ns) ||
      (double)*saving_ns < noise * (double)ledger_total(&trial.rebuilt))
    return error_set(error, "it saved %.1f%%, too little to tell from noise",
                     100 * cost_share(&survey->cost, *saving_ns));
  if (trials->shares_headers && !shares_headers(change) && !compiles_alone(&trial, error))
    return false;
  trials->shares_headers |= shares_headers(change);
  ledger_free(&trials->ledger);
  trials->ledger = ledger;
  ledger = (struct ledger){0};
  scratch_tree_remove(&trials->tree);
  trials->tree = trial.tree;
  trial.tree.folder = NULL;
  trials->splices.count = 0;
  VECTOR_APPEND(&trials->splices, &trial.splices);
  return true;
}

void build_trials_free(struct build_trials *trials) {
  show(trials, NULL);
  ledger_free(&trials->first);
  ledger_free(&trials->ledger);
  map_free(&trials->first_by_process);
  VECTOR_FREE(&trials->splices);
  VECTOR_FREE(&trials->variables);
  database_close(&trials->recording);
  build_free(&trials->build);
  if (trials->scratch.folder)
    scratch_free(&trials->scratch);
}
