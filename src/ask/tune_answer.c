// The answer of `tune`: a row for each candidate, and a summary of what was and was not found.
#include "ask/tune.h"
#include "base/path.h"
#include "base/text.h"
#include "model/hotness.h"
#include "wire/command.h"

#include <math.h>

// ---- Rows

static const char *patch_of(struct tuning *tuning, struct candidate *candidate) {
  return candidate->splices.count ? ARENA_TEXT(tuning->arena, patch_append,
                                               candidate->splices.items, candidate->splices.count)
                                  : NULL;
}

static struct value flags_as_text(struct tuning *tuning, const string_list *flags) {
  return value_text(flags->count
                        ? ARENA_TEXT(tuning->arena, text_append_command, flags->items, flags->count)
                        : NULL);
}

static struct value edit_of(struct tuning *tuning, struct candidate *candidate, const char *patch) {
  SCOPED(buffer) object = {0};
  buffer_append_byte(&object, '{');
  json_append_member(&object, "patch", value_text(patch));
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
  const char *patch = patch_of(tuning, candidate);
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
      [TUNE_EDIT] = edit_of(tuning, candidate, patch),
      [TUNE_SAME_OUTPUT] = same_output_of(trial),
      [TUNE_KEPT] = value_boolean(trial->result == RESULT_KEPT),
      [TUNE_FLOAT_ERROR] =
          trial->float_error > 0 ? value_real(trial->float_error) : (struct value){0},
      [TUNE_PAIRS] = value_unsigned(trial->pairs),
      [TUNE_SHARE] = candidate->file ? value_real(candidate->share) : (struct value){0},
      [TUNE_NOTE] = value_text(trial->note),
  };
  request_send(tuning->request, row);
  struct value *saved = saving_add(&tuning->saving, row, tuning->root, &candidate->splices)->values;
  saved[SAVED_KIND] = row[TUNE_RESULT];
  saved[SAVED_MEASURED] = value_boolean(trial->pairs);
  saved[SAVED_PATCH] = value_text(patch);
  saved[SAVED_FLAGS] = flags_as_text(tuning, &candidate->flags);
}

// ---- The summary

#define SUMMARIZE(...) VECTOR_PUSH(&tuning->report->summary, TUNE_TEXT(__VA_ARGS__))

static const char *join(struct tuning *tuning, const string_list *items, size_t first,
                        const char *separator) {
  const char *text = "";
  for (size_t i = first; i < items->count; i++)
    text = TUNE_TEXT("%s%s%s", text, text[0] ? separator : "", items->items[i]);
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
    SUMMARIZE("These flags could not be put into the patch, so add them to your build yourself: %s",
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
              join(tuning, &tuning->sites_without_fix, 0, ", "));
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
  SCOPED_LIST(splice_list) splices = {0};
  SCOPED_LIST(string_list) flags = {0};
  SCOPED(build_flags) all = {0};
  VECTOR_APPEND(&splices, &tuning->build_file_splices);
  tune_gather(tuning, tuning->kept, &splices, &all);
  for (enum compiler compiler = 0; compiler < COMPILERS; compiler++)
    VECTOR_APPEND(&flags, &all.of[compiler]);
  if (tuning->kept)
    summarize_gain(tuning, &flags);
  else
    SUMMARIZE("No change was kept.");
  string_list *paragraphs = &tuning->report->summary;
  const char *summary = join(tuning, paragraphs, 0, " ");
  size_t first_miss = paragraphs->count;
  summarize_misses(tuning);
  if (patch[0]) {
    tuning->report->patch = patch;
    tuning->report->next = patch_command(tuning->arena, folder, tuning->patch_path);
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
  struct value *saved = saving_summarize(&tuning->saving, summary, patch, folder, &splices)->values;
  saved[SAVED_NOTE] =
      value_text(paragraphs->count > first_miss ? join(tuning, paragraphs, first_miss, " ") : NULL);
  saved[SAVED_MEASURED] = value_boolean(tuning->kept);
  saved[SAVED_SPEEDUP] = if_timed(&joint, joint.speedup);
  saved[SAVED_FLAGS] = flags_as_text(tuning, &flags);
}

void tune_answer(struct tuning *tuning, const char *patch, const char *folder) {
  for (enum tune_result result = 0; result <= RESULT_UNTRIED; result++)
    VECTOR_FOR_EACH(candidate, &tuning->candidates)
      if (candidate->trial.result == result)
        send_row(tuning, candidate);
  summarize(tuning, patch, folder);
  saving_write(&tuning->saving);
}
