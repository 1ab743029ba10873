// The question `results`: what `why --build`, `tune` and `bisect` last found.
#include "ask/results.h"

#include "ask/question.h"
#include "ask/sharing.h"
#include "base/cache_folder.h"
#include "base/file.h"
#include "base/text.h"
#include "model/warnings.h"
#include "store/reader.h"

#include <unistd.h>

static const char *const state_names[] = {
    [SAVED_CURRENT] = "current", [SAVED_APPLIED] = "applied", [SAVED_OUTDATED] = "outdated"};

const char *saved_gain(const struct value *values, struct arena *arena) {
  if (values[SAVED_WALL_NS].type)
    return arena_format(arena, "%s of waiting", text_duration(values[SAVED_WALL_NS].integer).text);
  if (values[SAVED_SAVING_NS].type)
    return arena_format(arena, "%s of CPU", text_duration(values[SAVED_SAVING_NS].integer).text);
  return values[SAVED_SPEEDUP].type ? arena_format(arena, "%.2fx", values[SAVED_SPEEDUP].real)
                                    : NULL;
}

// Writes the patch to the cache, and returns a command that applies it from any folder. The file is
// named by its contents, so a command that was copied earlier never applies another patch.
static const char *command_to_apply(const char *patch, const char *folder, struct arena *arena) {
  const char *cache = cache_folder(arena);
  if (!cache)
    return NULL;
  const char *path = arena_format(arena, "%s/results/%016llx.patch", cache,
                                  (unsigned long long)map_hash_string(patch, 0));
  const char *draft = arena_format(arena, "%s.%d", path, getpid());
  if (!file_is_regular(path) &&
      !(file_make_folders(arena_format(arena, "%s/results", cache), 0700, IGNORE_ERROR) &&
        file_write(draft, slice_of(patch), 0600, IGNORE_ERROR) && rename(draft, path) == 0))
    return NULL;
  const char *words[] = {"patch", "-p1", "-d", folder, "-i", path};
  return ARENA_TEXT(arena, text_append_command, words, COUNT_OF(words));
}

// Without a `folder`, it gets no command that applies it.
static void complete(struct saved_result *result, const char *folder, struct arena *arena) {
  struct value *values = result->values;
  const char *patch = value_as_text(values[SAVED_PATCH]);
  values[SAVED_GAIN] = value_text(saved_gain(values, arena));
  values[SAVED_STATE] = value_text(state_names[result->state]);
  if (patch && folder && result->state != SAVED_APPLIED)
    values[SAVED_APPLY] = value_text(command_to_apply(patch, folder, arena));
}

static void append_answer(struct buffer *out, const struct saved_answer *answer) {
  static const enum saved_column shared[] = {SAVED_COMMAND, SAVED_MEASURED, SAVED_GAIN,
                                             SAVED_STATE,   SAVED_PATCH,    SAVED_FLAGS,
                                             SAVED_APPLY,   SAVED_NOTE};
  buffer_append_string(out, out->bytes[out->length - 1] == '[' ? "{" : ", {");
  for (size_t i = 0; i < COUNT_OF(shared); i++)
    json_append_member(out, saved_columns[shared[i]].key, answer->whole.values[shared[i]]);
  json_append_member(out, "command_line", value_text(answer->command_line));
  json_append_member(out, "only_estimates", value_boolean(answer->only_estimates));
  json_append_member(out, "time", value_integer(answer->time));
  json_append_member(out, "summary", answer->whole.values[SAVED_ADVICE]);
  json_append_member(out, "patch_folder", value_text(answer->patch_folder));
  buffer_append_string(out, ", \"warnings\": ");
  json_append_strings(out, &answer->warnings);
  buffer_append_byte(out, '}');
}

void results_send(struct request *request, struct saved_answer *answers, size_t count) {
  struct arena *arena = &request->notes.arena;
  struct buffer *out = request_member(request, "answers");
  buffer_append_byte(out, '[');
  for (struct saved_answer *answer = answers; answer < answers + count; answer++) {
    if (!answer->command_line)
      continue;
    if (request->sharing)
      request->sharing->redact(request->sharing, answer, arena);
    const char *folder = request->sharing ? NULL : answer->patch_folder;
    complete(&answer->whole, folder, arena);
    append_answer(out, answer);
    VECTOR_FOR_EACH(result, &answer->results) {
      complete(result, folder, arena);
      request_send(request, result->values);
    }
  }
  buffer_append_byte(out, ']');
}

static bool answer(struct request *request) {
  struct arena *arena = &request->notes.arena;
  struct database *recording = request->database;
  SCOPED_DATABASE opened = {0};
  const char *path = request_text_or(request, "input", DEFAULT_RECORDING);
  if (!recording && (request_text(request, "input") || access(path, F_OK) == 0)) {
    if (!store_read(&opened, path, request->error))
      return false;
    recording = &opened;
  }
  if (recording)
    query_warnings(recording, &request->notes);
  struct results_report own = {0}, *report = request->text_form_data ?: &own;
  for (enum saved_command command = 0; command < SAVED_COMMANDS; command++)
    saved_read(saved_path(recording, command, arena), &report->answers[command], arena);
  results_send(request, report->answers, SAVED_COMMANDS);
  for (enum saved_command command = 0; command < SAVED_COMMANDS; command++)
    saved_answer_free(&own.answers[command]);
  return !recording || database_check(recording, request->error);
}

const struct question question_results = {
    .name = "results",
    .purpose = "what `why --build`, `tune` and `bisect` last found, with the patches",
    .usage = "[OPTIONS]",
    .details = "It builds and runs nothing. It shows the answers that those commands saved since "
               "the build\n"
               "was recorded or, without a recording, in this folder. A change is marked as "
               "applied, or as\n"
               "outdated if its files have changed in another way.\n"
               "\n"
               "Examples:\n"
               "  optscope results\n"
               "  optscope results --filter tune --json\n",
    QUESTION_PARAMETERS({"input", "FILE",
                         "the recording that they belong to (default: " DEFAULT_RECORDING ")",
                         .letter = 'i', .is_local = true}),
    .input = READS_NO_RECORDING,
    QUESTION_COLUMNS(saved_columns),
    .members = RESULTS_MEMBERS,
    QUESTION_IN_REPORT(""),
    .answer = answer,
};
