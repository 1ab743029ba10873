// The question `tune`: its options, its progress reports, and its steps in order.
#include "ask/question.h"
#include "ask/tune.h"
#include "base/cache_folder.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/text.h"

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

// ---- Answering

static bool tune(struct tuning *tuning) {
  static const struct output_kind patch_kind = {.name = "a patch"},
                                  profile_kind = {.name = "a profile"};
  struct request *request = tuning->request;
  struct error *error = request->error;
  if (!read_options(tuning))
    return false;
  saving_start(&tuning->saving, request, SAVED_TUNE);
  SCOPED(output_files) files = {.rules = {request_text(request, "force") != NULL, NULL}};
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
  tune_answer(tuning, patch, folder);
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
  saving_free(&tuning->saving);
}

static bool answer(struct request *request) {
  struct tune_report own = {0};
  SCOPED(tuning) tuning = {request, &request->notes.arena,
                           .report = request->text_form_data ? request->text_form_data : &own};
  bool answered = tune(&tuning);
  VECTOR_FREE(&own.summary);
  clear_status(&tuning);
  if (!answered && scratch_signal())
    *request->error = (struct error){.message = "interrupted; the same command resumes from here"};
  return answered;
}

const struct question question_tune = {
    .name = "tune",
    .purpose = "a patch that makes the program faster, timed on your benchmark",
    .effect = RUNS_COMMANDS,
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
