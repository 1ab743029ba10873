// The question `tune`: its options, and the rows, the summary and the patch that answer it.
#include "ask/question.h"
#include "ask/tune.h"
#include "base/cache_folder.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/path.h"
#include "base/text.h"
#include "model/hotness.h"
#include "wire/command.h"

#include <math.h>
#include <unistd.h>

#define DEFAULT_BUDGET "10m"

static const struct column columns[] = {TUNE_COLUMN_LIST(COLUMN_ITEM)};

const char *const tune_result_names[] = {
    [RESULT_KEPT] = "kept",
    [RESULT_CHANGES_FLOATS] = "changes-floats",
    [RESULT_UNCHECKED] = "unchecked",
    [RESULT_UNCONFIRMED] = "unconfirmed",
    [RESULT_SUPERSEDED] = "superseded",
    [RESULT_UNDECIDED] = "undecided",
    [RESULT_NO_GAIN] = "no-gain",
    [RESULT_SAME_CODE] = "same-code",
    [RESULT_WRONG_OUTPUT] = "wrong-output",
    [RESULT_FAILED] = "failed",
    [RESULT_UNTRIED] = "untried",
};

// ---- Progress and wording

uint64_t tune_time_left(const struct tuning *tuning) {
  uint64_t now = clock_read(CLOCK_MONOTONIC);
  return tuning->deadline_ns > now ? tuning->deadline_ns - now : 0;
}

void tune_show(struct tuning *tuning, const char *activity) {
  unsigned seconds = (unsigned)(tune_time_left(tuning) / SECOND);
  tuning->activity = activity ?: tuning->activity;
  if (tuning->request->replay.progress)
    tuning->request->replay.progress(
        TUNE_TEXT("optscope: %u:%02u left: %s", seconds / 60, seconds % 60, tuning->activity));
}

static void clear_status(struct tuning *tuning) {
  if (tuning->request->replay.progress)
    tuning->request->replay.progress(NULL);
}

void tune_log(struct tuning *tuning, const char *line) {
  clear_status(tuning);
  if (tuning->report->log)
    tuning->report->log(line);
}

const char *tune_location(struct tuning *tuning, const struct candidate *candidate) {
  return candidate->file ? TUNE_TEXT("%s:%lld", candidate->file, (long long)candidate->line)
                         : "whole build";
}

const char *tune_speedup(struct tuning *tuning, const struct trial *trial) {
  return TUNE_TEXT("%.2fx (%.2fx to %.2fx)", trial->speedup, trial->low, trial->high);
}

// ---- Options

// In seconds; 0 if it is not a time.
static double read_budget(const struct request *request) {
  char *unit;
  double number = strtod(request_text_or(request, "budget", DEFAULT_BUDGET), &unit);
  double seconds = number * (!*unit || !strcmp(unit, "s") ? 1
                             : !strcmp(unit, "m")         ? 60
                             : !strcmp(unit, "h")         ? 3600
                                                          : 0);
  return seconds > 0 ? fmin(seconds, 1e8) : 0;
}

// -1 if none is given, and NaN if it is not a number from 0 to 1.
static double read_tolerance(const struct request *request) {
  const char *text = request_text(request, "tolerance");
  char *end;
  double tolerance = text ? strtod(text, &end) : -1;
  return !text || (!*end && tolerance >= 0 && tolerance <= 1) ? tolerance : NAN;
}

static bool check(struct request *request) {
  if (!read_budget(request))
    return request_misuse(request, "--budget takes a time, such as 90s, 10m or 1h");
  return !isnan(read_tolerance(request)) ||
         request_misuse(request, "--tolerance takes a relative error from 0 to 1, such as 1e-6");
}

static bool read_options(struct tuning *tuning) {
  struct request *request = tuning->request;
  SCOPED_MEMORY char *here = getcwd(NULL, 0);
  if (!here)
    return error_from_errno(request->error, "the working folder");
  tuning->benchmark.folder = tuning->root = arena_string(tuning->arena, here);
  tuning->benchmark.words = request_all(request, "benchmark", false);
  tuning->deadline_ns = clock_read(CLOCK_MONOTONIC) + (uint64_t)(read_budget(request) * SECOND);
  tuning->tolerance = read_tolerance(request);
  tuning->keeps_unchecked = request_text(request, "keep-unchecked");
  const char *cache = cache_folder(tuning->arena), *given = request_text(request, "patch");
  if (!given && !cache)
    return request_misuse(request, "there is no cache folder for the patch; give --patch FILE");
  // A build may come to depend on the profile, so a later run must not take this name again.
  const char *own = TUNE_TEXT("%s/tune/%llx.patch", cache ?: "",
                              (unsigned long long)(clock_read(CLOCK_REALTIME) / MILLISECOND));
  tuning->patch_path = given ?: own;
  const char *target = given ? output_file_target(tuning->arena, given) : NULL;
  // clang gets the profile's path in a list that is split at spaces.
  tuning->profile_path =
      TUNE_TEXT("%s.profdata", target && !strpbrk(target, " \t\n\"'$#\\") ? target : own);
  return !cache || file_make_folders(TUNE_TEXT("%s/tune", cache), 0700, request->error);
}

// ---- Rows

static struct value edit_of(struct tuning *tuning, struct candidate *candidate) {
  SCOPED(buffer) patch = {0}, object = {0};
  patch_append(&patch, candidate->splices.items, candidate->splices.count);
  buffer_append_byte(&object, '{');
  json_append_member(&object, "patch", value_text(patch.length ? buffer_string(&patch) : NULL));
  buffer_append_string(&object, ", \"flags\": ");
  json_append_strings(&object, &candidate->flags);
  return value_json(TUNE_TEXT("%s}", buffer_string(&object)));
}

static struct value if_timed(const struct trial *trial, double figure) {
  return trial->pairs ? value_real(round(figure * 1e4) / 1e4) : (struct value){0};
}

static struct value same_output_of(const struct trial *trial) {
  return trial->output == OUTPUT_UNKNOWN ? (struct value){0}
                                         : value_boolean(trial->output == OUTPUT_EQUAL);
}

static void send_row(struct tuning *tuning, struct candidate *candidate) {
  const struct trial *trial = &candidate->trial;
  struct value row[TUNE_COLUMNS] = {
      [TUNE_FILE] = value_text(candidate->file),
      [TUNE_LINE] = value_id(candidate->line),
      [TUNE_FUNCTION] = value_text(candidate->function),
      [TUNE_RESULT] = value_text(tune_result_names[trial->result]),
      [TUNE_SPEEDUP] = if_timed(trial, trial->speedup),
      [TUNE_SPEEDUP_LOW] = if_timed(trial, trial->low),
      [TUNE_SPEEDUP_HIGH] = if_timed(trial, trial->high),
      [TUNE_LOCATION] = value_text(tune_location(tuning, candidate)),
      [TUNE_ADVICE] = value_text(candidate->advice),
      [TUNE_PROMISE] = value_text(candidate->promise),
      [TUNE_EDIT] = edit_of(tuning, candidate),
      [TUNE_SAME_OUTPUT] = same_output_of(trial),
      [TUNE_KEPT] = value_boolean(trial->result == RESULT_KEPT),
      [TUNE_FLOAT_ERROR] =
          trial->float_error > 0 ? value_real(trial->float_error) : (struct value){0},
      [TUNE_PAIRS] = value_unsigned(trial->pairs),
      [TUNE_SHARE] = candidate->file ? value_real(candidate->share) : (struct value){0},
      [TUNE_NOTE] = value_text(trial->note),
  };
  request_send(tuning->request, row);
}

// ---- The summary

#define SUMMARIZE(...) VECTOR_PUSH(&tuning->report->summary, TUNE_TEXT(__VA_ARGS__))

static const char *join(struct tuning *tuning, const string_list *items) {
  const char *text = "";
  VECTOR_FOR_EACH(item, items)
    text = TUNE_TEXT("%s%s%s", text, text[0] ? ", " : "", *item);
  return text;
}

static size_t count_results(const struct tuning *tuning, enum tune_result result) {
  size_t count = 0;
  VECTOR_FOR_EACH(candidate, &tuning->candidates)
    count += candidate->trial.result == result;
  return count;
}

static void summarize_gain(struct tuning *tuning, const string_list *flags) {
  const struct trial *joint = &tuning->joint;
  bool edits_header = false;
  FOR_EACH_MEMBER(member, tuning, tuning->kept)
    VECTOR_FOR_EACH(splice, &member->splices)
      edits_header |= !command_is_source_file(splice->source->file->path);
  SUMMARIZE(
      "With the kept changes, the benchmark is %s as fast, by the %s time of %zu pairs of runs.",
      tune_speedup(tuning, joint), joint->uses_cpu_time ? "CPU" : "wall", joint->pairs);
  if (joint->float_error > 0)
    SUMMARIZE("Its floating-point results change, by at most %.2g of their size.",
              joint->float_error);
  else if (joint->output == OUTPUT_EQUAL)
    SUMMARIZE("Its results are the same: %s.", tuning->coverage.compared);
  if (flags->count && !tuning->build_file_splices.count)
    SUMMARIZE("No patch of a build file gives these flags, so add them to the build yourself: %s",
              ARENA_TEXT(tuning->arena, text_append_command, flags->items, flags->count));
  else if (tuning->build_files.makefile && (flags->count || edits_header))
    SUMMARIZE("make may not notice new flags or a changed header, so after the patch rebuild "
              "everything, as with "
              "`make -B`.");
}

static void summarize_misses(struct tuning *tuning) {
  struct row_notes *notes = &tuning->request->notes;
  double least_error = INFINITY;
  VECTOR_FOR_EACH(candidate, &tuning->candidates)
    if (candidate->trial.result == RESULT_CHANGES_FLOATS && candidate->trial.float_error > 0)
      least_error = fmin(least_error, candidate->trial.float_error);
  if (count_results(tuning, RESULT_UNCONFIRMED))
    SUMMARIZE("What had seemed faster did not hold in the final check: %s.",
              tuning->joint.result == RESULT_NO_GAIN || tuning->joint.result == RESULT_UNDECIDED
                  ? tune_speedup(tuning, &tuning->joint) : tuning->joint.note ?: "its output differs");
  if (least_error < 0.1)
    SUMMARIZE(
        "If your results may change in their last digits, run this again with --tolerance %g.",
        pow(10, ceil(log10(least_error))));
  if (tuning->sites_without_fix.count)
    SUMMARIZE("There was no fix to try for %s. `optscope why` gives the causes.",
              join(tuning, &tuning->sites_without_fix));
  if (hotness_total(&tuning->recording) && !SQL_RUN(&tuning->journal, "SELECT count(*) FROM site"))
    SUMMARIZE("No loop or call that LLVM reported on has enough of the samples to gain from a fix. "
              "The profile had %s.",
              hotness_overview(&tuning->recording, tuning->arena));
  if (tuning->sites_cut_short)
    row_notes_warn(
        notes,
        "the search for fixes ran out of time at %lld hot site%s; a larger --budget may find more",
        COUNTED(tuning->sites_cut_short));
  size_t left = count_results(tuning, RESULT_UNTRIED) + count_results(tuning, RESULT_UNDECIDED);
  if (tuning->ran_out_of_time)
    row_notes_warn(notes,
                   "the budget ran out, with %lld change%s untried or undecided. A trial takes "
                   "about %s, and so does the final check; to go on from here, run this again, "
                   "with a larger --budget if need be",
                   COUNTED(left), text_duration((int64_t)tune_trial_cost(tuning)).text);
  if (tuning->coverage.left_out)
    row_notes_warn(notes, "this differs from run to run or is a timing, and was not compared: %s",
                   tuning->coverage.left_out);
  if (!tuning->coverage.has_results)
    row_notes_warn(
        notes, "the benchmark prints and writes no result to compare, so %s",
        tuning->keeps_unchecked
            ? "nothing shows that the changes are correct"
            : "no change is kept. Have it print one, such as a checksum, or give --keep-unchecked");
}

static void put_strings(struct request *request, const char *key, const string_list *strings) {
  json_append_strings(request_member(request, key), strings);
}

static void summarize(struct tuning *tuning, const char *patch, const char *folder) {
  struct request *request = tuning->request;
  SCOPED_LIST(splice_list) unused = {0};
  SCOPED_LIST(string_list) flags = {0};
  SCOPED(build_flags) all = {0};
  tune_gather(tuning, tuning->kept, &unused, &all);
  for (enum compiler compiler = 0; compiler < COMPILERS; compiler++)
    VECTOR_APPEND(&flags, &all.of[compiler]);
  if (tuning->kept)
    summarize_gain(tuning, &flags);
  else
    SUMMARIZE("No change was kept.");
  summarize_misses(tuning);
  if (patch[0]) {
    const char *place = path_from_root(tuning->arena, tuning->root, folder);
    const char *words[] = {"patch", "-p1", "-d", place};
    tuning->report->patch = patch;
    tuning->report->next = TUNE_TEXT(
        "%s < %s",
        ARENA_TEXT(tuning->arena, text_append_command, words, strcmp(folder, tuning->root) ? 4 : 2),
        ARENA_TEXT(tuning->arena, text_append_shell_word, tuning->patch_path));
  }
  struct trial joint = tuning->kept ? tuning->joint : (struct trial){0};
  flags.count = tuning->build_file_splices.count ? 0 : flags.count;
  request_put(request, "speedup", if_timed(&joint, joint.speedup));
  request_put(request, "speedup_low", if_timed(&joint, joint.low));
  request_put(request, "speedup_high", if_timed(&joint, joint.high));
  request_put(request, "same_output", same_output_of(&joint));
  request_put(request, "clock",
              value_text(!joint.pairs          ? NULL
                         : joint.uses_cpu_time ? "cpu"
                                               : "wall"));
  request_put(request, "patch", value_text(tuning->report->patch));
  request_put(request, "patch_folder", value_text(folder));
  put_strings(request, "flags_to_add", &flags);
  put_strings(request, "sites_without_fix", &tuning->sites_without_fix);
  request_put(request, "complete",
              value_boolean(!tuning->ran_out_of_time && !tuning->sites_cut_short));
}

// ---- Answering

static bool tune(struct tuning *tuning) {
  static const struct output_kind patch_kind = {.name = "a patch"},
                                  profile_kind = {.name = "a profile"};
  struct request *request = tuning->request;
  struct error *error = request->error;
  if (!read_options(tuning))
    return false;
  SCOPED(output_files) files = {.rules = {request_text(request, "force") != NULL}};
  struct output_file *patch_file = output_files_add(&files, tuning->patch_path, &patch_kind, error);
  if (!patch_file || !output_file_check(tuning->profile_path, &profile_kind, files.rules, error) ||
      !tune_find_build(tuning) || !tune_measure_baseline(tuning) || !tune_list_candidates(tuning) ||
      !tune_search(tuning) || !tune_sources_are_unchanged(tuning))
    return false;
  clear_status(tuning);

  const char *folder = tuning->root;
  if (!tuning->kept)
    tuning->build_file_splices.count = 0;
  const char *patch = tune_make_patch(tuning, &folder);
  FOR_EACH_MEMBER(member, tuning, tuning->kept) {
    struct output_file *file =
        member->training_flag ? output_files_add(&files, tuning->profile_path, &profile_kind, error)
                              : NULL;
    if (member->training_flag &&
        !(file && output_file_write(file, buffer_slice(&tuning->profile), 0666, error)))
      return false;
  }
  // An empty patch changes nothing, whereas a file from an earlier run would.
  if (((patch[0] || request_text(request, "patch")) &&
       !output_file_write(patch_file, slice_of(patch), 0666, error)) ||
      !output_files_commit(&files, error))
    return false;
  for (enum tune_result result = 0; result <= RESULT_UNTRIED; result++)
    VECTOR_FOR_EACH(candidate, &tuning->candidates)
      if (candidate->trial.result == result)
        send_row(tuning, candidate);
  summarize(tuning, patch, folder);
  if (!tuning->ran_out_of_time && !tuning->sites_cut_short)
    unlink(tuning->journal_path);
  return true;
}

static void tuning_free(struct tuning *tuning) {
  VECTOR_FOR_EACH(candidate, &tuning->candidates) {
    VECTOR_FREE(&candidate->splices);
    VECTOR_FREE(&candidate->flags);
  }
  VECTOR_FREE(&tuning->candidates);
  VECTOR_FREE(&tuning->sites_without_fix);
  VECTOR_FREE(&tuning->build_file_splices);
  map_free(&tuning->built_as);
  map_free(&tuning->compiled);
  buffer_free(&tuning->profile);
  editable_files_free(&tuning->files);
  expected_output_free(&tuning->expected);
  database_close(&tuning->journal);
  database_close(&tuning->recording);
  variant_free(&tuning->best);
  variant_free(&tuning->baseline);
  build_free(&tuning->build);
  scratch_free(&tuning->scratch);
}

static bool answer(struct request *request) {
  SCOPED(tuning) tuning = {request, &request->notes.arena, .report = request->text_form_data};
  bool answered = tune(&tuning);
  clear_status(&tuning);
  if (!answered && scratch_signal())
    *request->error = (struct error){.message = "interrupted; the same command resumes from here"};
  return answered;
}

const struct question question_tune = {
    .name = "tune",
    .purpose = "a patch that makes the program faster, timed on your benchmark",
    .usage = "[OPTIONS] -- BENCHMARK [ARGUMENT...]",
    .details =
        "It builds the program in a scratch copy, profiles BENCHMARK, and tries the fixes of the "
        "hot\n"
        "loops and flags such as -O3, LTO and PGO. A change is kept if the benchmark's results "
        "stay\n"
        "the same and it is faster beyond doubt. Your files are not changed. The build command is\n"
        "the recording's; a Julia or Numba script needs none. After Ctrl-C, or if the budget runs\n"
        "out, the same command resumes.\n"
        "\n"
        "Examples:\n"
        "  optscope record -- make -j8 CC=clang\n"
        "  optscope tune --patch faster.patch -- ./app input.txt\n"
        "  optscope tune --with 'cargo build --release' -- target/release/app\n"
        "  optscope tune --tolerance 1e-9 --budget 30m -- julia model.jl\n",
    QUESTION_PARAMETERS(
        {"benchmark", "BENCHMARK", "the command to make faster", .is_operand = true,
         .is_required = true, .repeats = true},
        {"with", "BUILD",
         .help = "the shell command that builds the program (default: the recorded one)"},
        {"patch", "FILE", "write the kept changes to FILE, for `patch -p1`", .is_local = true},
        {"budget", "TIME",
         .help = "take about this long at most: 90s, 1h (default: " DEFAULT_BUDGET ")"},
        {"tolerance", "ERROR",
         .help = "let floating-point results change by this share, such as 1e-6"},
        {"keep-unchecked", .help = "keep changes even if the benchmark has no results to compare"},
        FORCE_PARAMETER,
        {"input", "FILE",
         "the recording that has the build command (default: " DEFAULT_RECORDING ")", .letter = 'i',
         .is_local = true}),
    .operand_advice = "give the command to make faster, as in `optscope tune -- ./app input`",
    .input = READS_NO_RECORDING,
    .is_local = true,
    QUESTION_COLUMNS(columns),
    .check = check,
    .answer = answer,
};
