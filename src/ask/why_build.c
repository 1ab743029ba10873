// The question `why --build`: its options, and the order in which changes are tried.
#include "ask/why_build.h"

#include "ask/question.h"
#include "ask/results.h"
#include "ask/sharing.h"
#include "base/cache_folder.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/text.h"
#include "rerun/build_setup.h"
#include "store/reader.h"
#include "store/trust.h"

#include <unistd.h>

enum { TRIES = 10 };

static const struct column columns[] = {BUILD_COLUMN_LIST(COLUMN_ITEM)};

#define TEXT(...) arena_format(search->arena, __VA_ARGS__)

// ---- The recording that changes are proposed from

static bool is_untraced(struct database *recording) {
  return SQL_RUN(recording, "SELECT 1 FROM process WHERE host = 'clang' AND NOT EXISTS"
                            " (SELECT 1 FROM frontend) LIMIT 1");
}

static bool lacks_trace(const struct build_search *search, struct database *recording) {
  return strcmp(search->kinds, " schedule ") != 0 && is_untraced(recording);
}

// Where the recording of the build without changes is cached. Each project has one.
static const char *cached_path(struct database *recording, struct arena *arena) {
  const char *cache = cache_folder(arena);
  uint64_t project = map_hash_string(store_read_root(recording, arena), 0);
  return cache ? arena_format(arena, "%s/build-%016llx.db", cache, (unsigned long long)project)
               : NULL;
}

// Beside the cached recording stands a stamp of the recording that it repeats, and of the sources.
static const char *cache_stamp(struct database *recording, struct database *repeated,
                               struct arena *arena) {
  uint64_t identity = (uint64_t)SQL_RUN(recording, "SELECT max(identity) FROM process");
  return arena_format(arena, "%llx",
                      (unsigned long long)map_mix(identity, build_stamp_sources(repeated)));
}

static void save_to_cache(struct build_search *search) {
  struct database *recording = search->request->database;
  const char *path = cached_path(recording, search->arena);
  const char *stamp = cache_stamp(recording, &search->trials.recording, search->arena);
  const char *draft = TEXT("%s.%d", path ?: "", getpid());
  if (path && file_copy(search->trials.recording_path, draft, IGNORE_ERROR) && !rename(draft, path))
    file_write(TEXT("%s.stamp", path), slice_of(stamp), 0600, IGNORE_ERROR);
}

bool build_open_traced(struct database *recording, struct database *traced, struct arena *arena) {
  SCOPED(buffer) stamp = {0};
  const char *path = is_untraced(recording) ? cached_path(recording, arena) : NULL;
  return path && file_read(arena_format(arena, "%s.stamp", path), 64, &stamp, IGNORE_ERROR) &&
         store_read(traced, path, IGNORE_ERROR) &&
         strcmp(buffer_string(&stamp), cache_stamp(recording, traced, arena)) == 0;
}

static bool find_build(struct build_search *search, struct error *error) {
  struct build *build = &search->trials.build;
  struct database *recording = search->request->database;
  SCOPED_MEMORY char *here = getcwd(NULL, 0);
  if (!(build->command = request_text(search->request, "with")))
    return build_from_recording(build, recording, error) &&
           (build->command || error_set(error, "the recording has no build command; " GIVE_BUILD));
  search->trials.root = build->folder = arena_string(search->arena, here);
  return here || error_from_errno(error, "the working folder");
}

// If the build cannot be run, this falls back to estimates; but with --with, it fails.
static bool choose_recording(struct build_search *search, bool wants_tries) {
  struct request *request = search->request;
  struct build_trials *trials = &search->trials;
  struct build_survey *survey = &search->survey;
  struct error error = {0};
  bool is_named = request_text(request, "with");
  survey->recording = request->database;
  survey->is_local = trust_recording(request->database);
  trials->root = SQL_TEXT(search->arena, request->database, "SELECT root FROM recording") ?: "/";
  bool has_build = find_build(search, &error);
  if (!wants_tries && !is_named && !lacks_trace(search, request->database))
    return true;
  if (!wants_tries && !is_named && survey->is_local &&
      build_open_traced(request->database, &search->cached, search->arena)) {
    survey->recording = &search->cached;
    return true;
  }
  if (has_build && build_trials_start(trials, survey->is_local, &error)) {
    survey->recording = &trials->recording;
    survey->is_local = true;
    if (!is_named)
      save_to_cache(search);
    return true;
  }
  if (is_named || scratch_signal()) {
    *request->error = error;
    return false;
  }
  row_notes_warn(&request->notes, "nothing could be tried%s: %s",
                 lacks_trace(search, request->database)
                     ? ", and the recording has no times of headers and templates"
                     : "",
                 error.message);
  return true;
}

static void survey_build(struct build_search *search) {
  struct build_survey *survey = &search->survey;
  struct build *build = &search->trials.build;
  survey->root = search->trials.root;
  if (survey->is_local && build->command) {
    bool has_run = survey->recording == &search->trials.recording;
    build->cargo_profile = build_find_cargo_profile(survey->recording, search->arena);
    survey->build_files = build_files_find(build, has_run ? &search->trials.tree : NULL,
                                           survey->recording, search->arena);
  }
  survey_propose(survey, search->kinds);
}

// ---- Choosing

// The open change that saves most, if any is worth it. `needs_edit` leaves out the others.
static struct build_change *best_open(struct build_search *search, bool needs_edit,
                                      const struct map *passed) {
  struct build_change *best = NULL;
  int64_t best_ns = 0;
  VECTOR_FOR_EACH(change, &search->survey.changes) {
    if (map_get(&search->closed, (uintptr_t)change) || map_get(passed, (uintptr_t)change) ||
        (needs_edit && !change->splices.count) ||
        !text_is_listed(search->kinds, change->kind, strlen(change->kind)))
      continue;
    int64_t ns = survey_estimate(&search->survey, change);
    if (!survey_is_worth(&search->survey, ns) && change->wall_ns <= 0)
      map_add(&search->closed, (uintptr_t)change);
    else if (!best || ns > best_ns || (ns == best_ns && change->wall_ns > best->wall_ns)) {
      best = change;
      best_ns = ns;
    }
  }
  return best;
}

static void take(struct build_search *search, const struct build_change *taken, int64_t saving_ns) {
  struct build_survey *survey = &search->survey;
  survey_take(survey, taken, saving_ns);
  map_add(&search->closed, (uintptr_t)taken);
  VECTOR_FOR_EACH(change, &survey->changes) {
    if (change->revise && !map_get(&search->closed, (uintptr_t)change) &&
        survey_is_worth(survey, 5 * saving_ns / 100))
      change->revise(survey, change);
    if ((taken->subject && taken->subject == change->subject) ||
        splices_conflict(&taken->splices, &change->splices))
      map_add(&search->closed, (uintptr_t)change);
  }
}

// All builds together may take as long as three clean ones. Ours are slower, being recorded.
static bool has_time_for(struct build_search *search, const struct build_change *change) {
  const struct build_trials *trials = &search->trials;
  double needed = (build_trials_cost(&search->survey, change) + 0.05) * (double)trials->wall_ns;
  double spent = (double)(clock_read(CLOCK_MONOTONIC) - trials->start_ns);
  return request_text(search->request, "try") ||
         spent + needed <= MAX(2.6 * (double)trials->wall_ns, 15.0 * SECOND);
}

static void try_best(struct build_search *search, int64_t tries) {
  struct build_trials *trials = &search->trials;
  SCOPED(map) passed = {0};
  for (struct build_change *change;
       !scratch_signal() && (change = best_open(search, true, &passed));) {
    if (!tries || !has_time_for(search, change)) {
      search->untried_note = "a larger --try N would try it";
      map_add(&passed, (uintptr_t)change);
      continue;
    }
    tries--;
    struct build_row row = {change, .is_measured = true};
    struct error error;
    if (build_trials_try(trials, &search->survey, change, &row.saving_ns, &error)) {
      build_trials_log(trials,
                       TEXT("saves %.0f%%: %s",
                            100 * cost_share(&search->survey.cost, row.saving_ns), change->advice));
      VECTOR_PUSH(&search->measured, row);
      take(search, change, row.saving_ns);
    } else if (!scratch_signal()) {
      row.note = arena_string(search->arena, error.message);
      build_trials_log(trials, TEXT("dropped, as %s: %s", row.note, change->advice));
      VECTOR_PUSH(&search->rejected, row);
      map_add(&search->closed, (uintptr_t)change);
    }
  }
}

static void estimate_rest(struct build_search *search) {
  for (struct build_change *change; (change = best_open(search, false, &(struct map){0}));) {
    struct build_row row = {change, MAX(survey_estimate(&search->survey, change), 0),
                            .note = change->splices.count ? search->untried_note : NULL};
    VECTOR_PUSH(&search->estimated, row);
    take(search, change, row.saving_ns);
  }
}

// ---- The steps in order

static void build_search_free(struct build_search *search) {
  VECTOR_FREE(&search->measured);
  VECTOR_FREE(&search->estimated);
  VECTOR_FREE(&search->rejected);
  map_free(&search->closed);
  build_survey_free(&search->survey);
  database_close(&search->cached);
  build_trials_free(&search->trials);
  saving_free(&search->saving);
}

static const char *read_kinds(struct request *request) {
  const char *kinds = " ";
  for (const char **kind = request_all(request, "kind", true); *kind; kind++)
    kinds = arena_format(&request->notes.arena, "%s%s ", kinds, *kind);
  return kinds[1] ? kinds : " " CHANGE_KINDS " ";
}

// Without --patch it goes to the cache folder, since it took builds to make.
static bool answer(struct request *request) {
  static const struct output_kind patch_kind = {.name = "a patch"};
  struct arena *arena = &request->notes.arena;
  struct error *error = request->error;
  SCOPED(build_search) whole = {
      request, arena, read_kinds(request), .trials = {request, .report = request->text_form_data},
      .survey = {NULL, &request->replay, &request->notes, .arena = arena}};
  struct build_search *search = &whole;
  saving_start(&search->saving, request, SAVED_BUILD);
  const char *given = request_text(request, "patch"), *cache = cache_folder(arena);
  const char *path = given
                         ?: TEXT("%s/build-%llx.patch", cache ?: "",
                                 (unsigned long long)(clock_read(CLOCK_REALTIME) / MILLISECOND));
  SCOPED(output_files) files = {.rules = {request_text(request, "force") != NULL,
                                          (const char *[]){request->database->name, NULL}}};
  struct output_file *file = NULL;
  int64_t tries = request_number(request, "try", TRIES, INT64_MAX);
  if ((given && !(file = output_files_add(&files, path, &patch_kind, error))) ||
      !choose_recording(search, tries > 0 && strcmp(search->kinds, " schedule ") != 0))
    return false;
  survey_build(search);
  bool can_try = tries && search->survey.recording == &search->trials.recording;
  search->saving.answer.only_estimates = !can_try;
  if (can_try) {
    build_trials_calibrate(&search->trials);
    try_best(search, tries);
    if (scratch_signal())
      return error_set(error, "interrupted");
    if (build_stamp_sources(&search->trials.recording) != search->trials.sources_stamp)
      return error_set(
          error, "a source file changed during the builds, so their times cannot be compared; "
                 "run this again");
  }
  estimate_rest(search);
  const char *folder = build_name_files(search), *patch = build_make_patch(search);
  // An empty patch changes nothing, whereas a file from an earlier run would.
  if (given && !patch[0])
    row_notes_warn(&request->notes, "%s is empty: only measured changes go into it", path);
  if (!given && patch[0] && cache && !(file = output_files_add(&files, path, &patch_kind, error)))
    return false;
  if (!database_check(search->survey.recording, error) ||
      (file && !(output_file_write(file, slice_of(patch), 0666, error) &&
                 output_files_commit(&files, error))))
    return false;
  build_answer(search, folder, patch, file && patch[0] ? path : NULL);
  saving_write(&search->saving);
  return true;
}

const struct question question_why_build = {
    .name = "build",
    .purpose = "changes that make the build faster, each with the time that it saves",
    .effect = RUNS_COMMANDS,
    .command = "why",
    .selected_by = "build",
    QUESTION_PARAMETERS(
        {"build", .help = "find changes that make the build faster instead"},
        {"kind", "LIST", "with --build, only these kinds of change, such as include,pch",
         .choices = CHANGE_KINDS, .is_list = true},
        {"try", "N", "try the first N changes, however long that takes", .is_number = true},
        {"with", "BUILD",
         .help = "with --build, the shell command that builds (default: the recorded one)"},
        {"patch", "FILE", "write the measured changes to FILE, for `patch -p1`", .is_local = true},
        {"quiet", .help = "with --build, do not report each try", .letter = 'q'}, FORCE_PARAMETER),
    .is_local = true,
    .warnings = WARNS_OF_TIMES,
    QUESTION_COLUMNS(columns),
    .table_rows = 10,
    .answer = answer,
};

// ---- For the viewer, until `why --build` has been run

static void ignore_row(struct row_sink *sink, const struct value *values) {
  (void)sink, (void)values;
}

// The rows of `why --build --try 0`, as far as they need neither a build nor a compile.
static bool answer_estimates(struct request *request) {
  struct arena *arena = &request->notes.arena;
  struct database *recording = request_whole_recording(request);
  struct row_sink nowhere = {row_sink_ignore_columns, ignore_row};
  SCOPED(request) inner = {&question_why_build, .database = recording, .sink = &nowhere};
  SCOPED(build_search) search = {&inner, arena, " " CHANGE_KINDS " ",
                                 .trials = {&inner, .root = store_read_root(recording, arena)},
                                 .survey = {recording, &request->replay, &request->notes, arena,
                                            .only_reads = true,
                                            .is_local = trust_recording(recording)}};
  request_add(&inner, "build", "");
  saving_start(&search.saving, &inner, SAVED_BUILD);
  search.saving.answer.only_estimates = true;
  build_from_recording(&search.trials.build, recording, IGNORE_ERROR);
  if (search.survey.is_local && build_open_traced(recording, &search.cached, arena))
    search.survey.recording = &search.cached;
  survey_build(&search);
  estimate_rest(&search);
  build_answer(&search, build_name_files(&search), NULL, NULL);
  request_put(request, "lacks_trace", value_boolean(is_untraced(search.survey.recording)));
  results_send(request, &search.saving.answer, 1);
  return database_check(search.survey.recording, request->error);
}

const struct question question_estimates = {
    .name = "estimates",
    .purpose = "changes that may make the build faster, from the recording alone",
    .warnings = WARNS_OF_TIMES,
    QUESTION_COLUMNS(saved_columns),
    .members = RESULTS_MEMBERS "; lacks_trace: boolean",
    QUESTION_IN_REPORT(""),
    .answer = answer_estimates,
};
