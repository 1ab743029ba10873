// The question `why --build`: its options, the order in which changes are tried, and its answer.
#include "ask/why_build.h"

#include "ask/question.h"
#include "base/cache_folder.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/path.h"
#include "base/text.h"
#include "rerun/build_setup.h"
#include "store/reader.h"
#include "store/trust.h"

#include <unistd.h>

enum { TRIES = 10 };

static const struct column columns[] = {BUILD_COLUMN_LIST(COLUMN_ITEM)};

struct row {
  const struct build_change *change;
  int64_t saving_ns;
  bool is_measured;
  const char *note; // or NULL
};

struct inquiry {
  struct request *request;
  struct arena *arena;
  const char *kinds; // with a space on each side of each
  struct build_trials trials;
  struct database cached; // an earlier call's recording of the build without changes
  struct build_survey survey;
  struct map closed; // the changes that have a row, or will get none
  VECTOR(struct row) measured, estimated, rejected;
  const char *untried_note;
};

#define TEXT(...) arena_format(inquiry->arena, __VA_ARGS__)

// ---- The recording that changes are proposed from

static bool lacks_trace(const struct inquiry *inquiry, struct database *recording) {
  return strcmp(inquiry->kinds, " schedule ") != 0 &&
         SQL_RUN(recording, "SELECT 1 FROM process WHERE host = 'clang' AND NOT EXISTS"
                            " (SELECT 1 FROM frontend)");
}

// Where the recording of the build without changes is cached. Each project has one.
static const char *cached_path(struct inquiry *inquiry) {
  const char *cache = cache_folder(inquiry->arena);
  return cache ? TEXT("%s/build-%016llx.db", cache,
                      (unsigned long long)map_hash_string(inquiry->trials.root, 0))
               : NULL;
}

static uint64_t identity_of(struct database *recording) {
  return (uint64_t)SQL_RUN(recording, "SELECT max(identity) FROM process");
}

// Beside the recording stands a stamp of the recording that it repeats, and of the sources.
static const char *cache_stamp(struct inquiry *inquiry, struct database *repeated) {
  return TEXT("%llx", (unsigned long long)map_mix(identity_of(inquiry->request->database),
                                                  build_stamp_sources(repeated)));
}

static void save_to_cache(struct inquiry *inquiry) {
  const char *path = cached_path(inquiry),
             *stamp = cache_stamp(inquiry, &inquiry->trials.recording);
  const char *draft = TEXT("%s.%d", path ?: "", getpid());
  if (path && file_copy(inquiry->trials.recording_path, draft, IGNORE_ERROR) &&
      !rename(draft, path))
    file_write(TEXT("%s.stamp", path), slice_of(stamp), 0600, IGNORE_ERROR);
}

static bool open_cached(struct inquiry *inquiry) {
  SCOPED(buffer) stamp = {0};
  const char *path = cached_path(inquiry);
  return path && file_read(TEXT("%s.stamp", path), 64, &stamp, IGNORE_ERROR) &&
         store_read(&inquiry->cached, path, IGNORE_ERROR) &&
         strcmp(buffer_string(&stamp), cache_stamp(inquiry, &inquiry->cached)) == 0;
}

static bool find_build(struct inquiry *inquiry, struct error *error) {
  struct build *build = &inquiry->trials.build;
  struct database *recording = inquiry->request->database;
  SCOPED_MEMORY char *here = getcwd(NULL, 0);
  if (!(build->command = request_text(inquiry->request, "with")))
    return build_from_recording(build, recording, error) &&
           (build->command || error_set(error, "the recording has no build command; " GIVE_BUILD));
  inquiry->trials.root = build->folder = arena_string(inquiry->arena, here);
  return here || error_from_errno(error, "the working folder");
}

// If the build cannot be run, this falls back to estimates; but with --with, it fails.
static bool choose_recording(struct inquiry *inquiry, bool wants_tries) {
  struct request *request = inquiry->request;
  struct build_trials *trials = &inquiry->trials;
  struct build_survey *survey = &inquiry->survey;
  struct error error = {0};
  bool is_named = request_text(request, "with");
  survey->recording = request->database;
  survey->is_local = trust_recording(request->database);
  trials->root = SQL_TEXT(inquiry->arena, request->database, "SELECT root FROM recording") ?: "/";
  bool has_build = find_build(inquiry, &error);
  if (!wants_tries && !is_named && !lacks_trace(inquiry, request->database))
    return true;
  if (!wants_tries && !is_named && survey->is_local && open_cached(inquiry)) {
    survey->recording = &inquiry->cached;
    return true;
  }
  if (has_build && build_trials_start(trials, survey->is_local, &error)) {
    survey->recording = &trials->recording;
    survey->is_local = true;
    if (!is_named)
      save_to_cache(inquiry);
    return true;
  }
  if (is_named || scratch_signal()) {
    *request->error = error;
    return false;
  }
  row_notes_warn(&request->notes, "nothing could be tried%s: %s",
                 lacks_trace(inquiry, request->database)
                     ? ", and the recording has no times of headers and templates"
                     : "",
                 error.message);
  return true;
}

static void survey_build(struct inquiry *inquiry) {
  struct build_survey *survey = &inquiry->survey;
  struct build *build = &inquiry->trials.build;
  survey->root = inquiry->trials.root;
  if (survey->is_local && build->command) {
    bool has_run = survey->recording == &inquiry->trials.recording;
    build->cargo_profile = build_find_cargo_profile(survey->recording, inquiry->arena);
    survey->build_files = build_files_find(build, has_run ? &inquiry->trials.tree : NULL,
                                           survey->recording, inquiry->arena);
  }
  survey_propose(survey, inquiry->kinds);
}

// ---- Choosing

static const char *location_of(struct inquiry *inquiry, const struct build_change *change) {
  return !change->file  ? "whole build"
         : change->line ? TEXT("%s:%lld", change->file, (long long)change->line)
                        : change->file;
}

// The open change that saves most, if any is worth it. `needs_edit` leaves out the others.
static struct build_change *best_open(struct inquiry *inquiry, bool needs_edit,
                                      const struct map *passed) {
  struct build_change *best = NULL;
  int64_t best_ns = 0;
  VECTOR_FOR_EACH(change, &inquiry->survey.changes) {
    if (map_get(&inquiry->closed, (uintptr_t)change) || map_get(passed, (uintptr_t)change) ||
        (needs_edit && !change->splices.count) ||
        !text_is_listed(inquiry->kinds, change->kind, strlen(change->kind)))
      continue;
    int64_t ns = survey_estimate(&inquiry->survey, change);
    if (!survey_is_worth(&inquiry->survey, ns) && change->wall_ns <= 0)
      map_add(&inquiry->closed, (uintptr_t)change);
    else if (!best || ns > best_ns || (ns == best_ns && change->wall_ns > best->wall_ns)) {
      best = change;
      best_ns = ns;
    }
  }
  return best;
}

static void take(struct inquiry *inquiry, const struct build_change *taken, int64_t saving_ns) {
  struct build_survey *survey = &inquiry->survey;
  survey_take(survey, taken, saving_ns);
  map_add(&inquiry->closed, (uintptr_t)taken);
  VECTOR_FOR_EACH(change, &survey->changes) {
    if (change->revise && !map_get(&inquiry->closed, (uintptr_t)change) &&
        survey_is_worth(survey, 5 * saving_ns / 100))
      change->revise(survey, change);
    if ((taken->subject && taken->subject == change->subject) ||
        splices_conflict(&taken->splices, &change->splices))
      map_add(&inquiry->closed, (uintptr_t)change);
  }
}

// All builds together may take as long as three clean ones. Ours are slower, being recorded.
static bool has_time_for(struct inquiry *inquiry, const struct build_change *change) {
  const struct build_trials *trials = &inquiry->trials;
  double needed = (build_trials_cost(&inquiry->survey, change) + 0.05) * (double)trials->wall_ns;
  double spent = (double)(clock_read(CLOCK_MONOTONIC) - trials->start_ns);
  return request_text(inquiry->request, "try") ||
         spent + needed <= MAX(2.6 * (double)trials->wall_ns, 15.0 * SECOND);
}

static void try_best(struct inquiry *inquiry, int64_t tries) {
  struct build_trials *trials = &inquiry->trials;
  SCOPED(map) passed = {0};
  for (struct build_change *change;
       !scratch_signal() && (change = best_open(inquiry, true, &passed));) {
    if (!tries || !has_time_for(inquiry, change)) {
      inquiry->untried_note = "a larger --try N would try it";
      map_add(&passed, (uintptr_t)change);
      continue;
    }
    tries--;
    struct row row = {change, .is_measured = true};
    struct error error;
    if (build_trials_try(trials, &inquiry->survey, change, &row.saving_ns, &error)) {
      build_trials_log(trials, TEXT("saves %.0f%%: %s",
                                    100 * cost_share(&inquiry->survey.cost, row.saving_ns),
                                    change->advice));
      VECTOR_PUSH(&inquiry->measured, row);
      take(inquiry, change, row.saving_ns);
    } else if (!scratch_signal()) {
      row.note = arena_string(inquiry->arena, error.message);
      build_trials_log(trials, TEXT("dropped, as %s: %s", row.note, change->advice));
      VECTOR_PUSH(&inquiry->rejected, row);
      map_add(&inquiry->closed, (uintptr_t)change);
    }
  }
}

static void estimate_rest(struct inquiry *inquiry) {
  for (struct build_change *change; (change = best_open(inquiry, false, &(struct map){0}));) {
    struct row row = {change, MAX(survey_estimate(&inquiry->survey, change), 0),
                      .note = change->splices.count ? inquiry->untried_note : NULL};
    VECTOR_PUSH(&inquiry->estimated, row);
    take(inquiry, change, row.saving_ns);
  }
}

// ---- The answer

// A machine is only ever slowed down, so times are given at the best speed that any build saw.
static int64_t shown_time(const struct inquiry *inquiry, int64_t ns) {
  double slowness = inquiry->trials.least_slowness;
  return slowness > 0 && slowness < 1 ? (int64_t)((double)ns * slowness) : ns;
}

static void send_row(struct inquiry *inquiry, const struct row *row) {
  const struct build_change *change = row->change;
  SCOPED(buffer) patch = {0}, edit = {0};
  patch_append(&patch, change->splices.items, change->splices.count);
  struct value text = value_text(patch.length ? buffer_string(&patch) : NULL);
  buffer_append_byte(&edit, '{');
  json_append_member(&edit, "patch", text);
  buffer_append_string(&edit, ", \"flags\": []}");
  struct value values[BUILD_COLUMNS] = {
      [BUILD_SAVING_NS] = value_integer(shown_time(inquiry, row->saving_ns)),
      [BUILD_SHARE] = value_real(cost_share(&inquiry->survey.cost, row->saving_ns)),
      [BUILD_WALL_NS] = value_id(change->wall_ns),
      [BUILD_MEASURED] = value_boolean(row->is_measured),
      [BUILD_KIND] = value_text(change->kind),
      [BUILD_FILE] = value_text(change->file),
      [BUILD_LINE] = value_id(change->line),
      [BUILD_LOCATION] = value_text(location_of(inquiry, change)),
      [BUILD_CAUSE] = value_text(change->cause),
      [BUILD_ADVICE] = value_text(change->advice),
      [BUILD_PROMISE] = value_text(change->promise),
      [BUILD_PATCH] = text,
      [BUILD_EDIT] = value_json(buffer_string(&edit)),
      [BUILD_NOTE] = value_text(row->note),
  };
  request_send(inquiry->request, values);
}

// The measured rows keep their order, since each was built on those before it.
static void send_rows(struct inquiry *inquiry) {
  size_t next = 0;
  VECTOR_FOR_EACH(row, &inquiry->measured) {
    while (next < inquiry->estimated.count &&
           inquiry->estimated.items[next].saving_ns > row->saving_ns)
      send_row(inquiry, &inquiry->estimated.items[next++]);
    send_row(inquiry, row);
  }
  while (next < inquiry->estimated.count)
    send_row(inquiry, &inquiry->estimated.items[next++]);
}

static void put_rejected(struct inquiry *inquiry) {
  static const struct column rejected[] = {{"kind", NULL, COLUMN_TEXT, NEVER_NULL},
                                           {"location", NULL, COLUMN_TEXT, NEVER_NULL},
                                           {"advice", NULL, COLUMN_TEXT, NEVER_NULL},
                                           {"reason", NULL, COLUMN_TEXT, NEVER_NULL}};
  struct row_sink *sink = request_table(inquiry->request, "rejected");
  sink->begin(sink, rejected, COUNT_OF(rejected));
  VECTOR_FOR_EACH(row, &inquiry->rejected)
    sink->row(sink, (struct value[]){value_text(row->change->kind),
                                     value_text(location_of(inquiry, row->change)),
                                     value_text(row->change->advice), value_text(row->note)});
}

// patch and git skip the comment before the first file.
static const char *make_patch(struct inquiry *inquiry) {
  SCOPED_LIST(string_list) lines = {0};
  SCOPED_LIST(splice_list) splices = {0};
  SCOPED(buffer) patch = {0};
  VECTOR_FOR_EACH(row, &inquiry->measured) {
    splices_merge(&splices, &row->change->splices);
    patch_wrap_comment(inquiry->arena,
                       TEXT("Saves %s (%s): %s.",
                            text_duration(shown_time(inquiry, row->saving_ns)).text,
                            location_of(inquiry, row->change), row->change->advice),
                       &lines);
    if (row->change->promise)
      patch_wrap_comment(inquiry->arena, TEXT("Promise: %s.", row->change->promise), &lines);
  }
  VECTOR_FOR_EACH(line, &lines)
    buffer_format(&patch, "# %s\n", *line);
  patch_append(&patch, splices.items, splices.count);
  return arena_string(inquiry->arena, buffer_string(&patch));
}

// Returns the folder in which all patches apply.
static const char *name_files(struct inquiry *inquiry) {
  SCOPED_LIST(splice_list) all = {0};
  VECTOR_FOR_EACH(row, &inquiry->measured)
    VECTOR_APPEND(&all, &row->change->splices);
  VECTOR_FOR_EACH(row, &inquiry->estimated)
    VECTOR_APPEND(&all, &row->change->splices);
  return editable_files_name(&inquiry->survey.files, inquiry->survey.root, &all);
}

static void summarize(struct inquiry *inquiry, const char *folder) {
  struct request *request = inquiry->request;
  int64_t measured_ns = 0, build_ns = shown_time(inquiry, inquiry->survey.build_ns);
  VECTOR_FOR_EACH(row, &inquiry->measured)
    measured_ns += shown_time(inquiry, row->saving_ns);
  request->notes.title =
      TEXT("The build takes %s of CPU time. %s", text_duration(build_ns).text,
           measured_ns                ? TEXT("The measured changes save %s of that (%.0f%%).",
                                             text_duration(measured_ns).text,
                                             100.0 * (double)measured_ns / (double)MAX(build_ns, 1))
           : inquiry->estimated.count ? "No saving below was measured."
                                      : "No change was found that saves 1% of that.");
  request_put(request, "build_ns", value_integer(build_ns));
  request_put(request, "measured_ns", value_integer(measured_ns));
  request_put(request, "patch_folder", value_text(folder));
  put_rejected(inquiry);
}

static const char *command_to_apply(struct inquiry *inquiry, const char *folder, const char *path) {
  SCOPED_MEMORY char *here = getcwd(NULL, 0);
  const char *words[] = {"patch", "-p1", "-d", path_from_root(inquiry->arena, here ?: "/", folder)};
  return TEXT("%s < %s",
              ARENA_TEXT(inquiry->arena, text_append_command, words,
                         here && strcmp(folder, here) == 0 ? 2 : 4),
              ARENA_TEXT(inquiry->arena, text_append_shell_word, path));
}

static void inquiry_free(struct inquiry *inquiry) {
  VECTOR_FREE(&inquiry->measured);
  VECTOR_FREE(&inquiry->estimated);
  VECTOR_FREE(&inquiry->rejected);
  map_free(&inquiry->closed);
  build_survey_free(&inquiry->survey);
  database_close(&inquiry->cached);
  build_trials_free(&inquiry->trials);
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
  SCOPED(inquiry) whole = {request, arena, read_kinds(request),
                           .trials = {request, request->text_form_data},
                           .survey = {NULL, &request->replay, &request->notes, .arena = arena}};
  struct inquiry *inquiry = &whole;
  const char *given = request_text(request, "patch"), *cache = cache_folder(arena);
  const char *path = given
                         ?: TEXT("%s/build-%llx.patch", cache ?: "",
                                 (unsigned long long)(clock_read(CLOCK_REALTIME) / MILLISECOND));
  SCOPED(output_files) files = {.rules = {request_text(request, "force") != NULL,
                                          (const char *[]){request->database->name, NULL}}};
  struct output_file *file = NULL;
  int64_t tries = request_number(request, "try", TRIES, INT64_MAX);
  if ((given && !(file = output_files_add(&files, path, &patch_kind, error))) ||
      !choose_recording(inquiry, tries > 0 && strcmp(inquiry->kinds, " schedule ") != 0))
    return false;
  survey_build(inquiry);
  if (tries && inquiry->survey.recording == &inquiry->trials.recording) {
    try_best(inquiry, tries);
    if (scratch_signal())
      return error_set(error, "interrupted");
    if (build_stamp_sources(&inquiry->trials.recording) != inquiry->trials.sources_stamp)
      return error_set(
          error, "a source file changed during the builds, so their times cannot be compared; "
                 "run this again");
  }
  estimate_rest(inquiry);
  const char *folder = name_files(inquiry), *patch = make_patch(inquiry);
  // An empty patch changes nothing, whereas a file from an earlier run would.
  if (given && !patch[0])
    row_notes_warn(&request->notes, "%s is empty: only measured changes go into it", path);
  if (!given && patch[0] && cache && !(file = output_files_add(&files, path, &patch_kind, error)))
    return false;
  if (!database_check(inquiry->survey.recording, error) ||
      (file && !(output_file_write(file, slice_of(patch), 0666, error) &&
                 output_files_commit(&files, error))))
    return false;
  if (file && patch[0] && inquiry->trials.report)
    inquiry->trials.report->next = command_to_apply(inquiry, folder, path);
  summarize(inquiry, folder);
  send_rows(inquiry);
  return true;
}

const struct question question_why_build = {
    .name = "build",
    .purpose = "changes that make the build faster, each with the time that it saves",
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
