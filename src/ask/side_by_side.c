// The texts that the viewer shows side by side: a function before and after a step, the same
// function in two recordings, and two versions of a source file.
#include "ask/diff.h"
#include "ask/files.h"
#include "ask/question.h"
#include "base/text.h"
#include "compare/alignment.h"
#include "formats/ir_diff.h"

// Adds the result of ir_match_lines(), with -1 for a line that has no partner, and frees it.
static void put_partners(struct request *request, size_t *partners, size_t count) {
  struct buffer *out = request_member(request, "partners");
  buffer_append_byte(out, '[');
  for (size_t i = 0; i < count; i++)
    request_append_number(out, partners[i] == IR_NO_PARTNER ? -1 : (int64_t)partners[i]);
  buffer_append_byte(out, ']');
  free(partners);
}

// A function's IR at one step. `files` has the recording's path for each file number in `text`.
struct version {
  struct ir_text text;
  const char **files;
  size_t file_count;
  enum log_ir_form form;
};

// `step` is clamped to the last step. UNKNOWN selects the end of the optimizer.
static void read_version(struct request *request, struct database *recording,
                         struct function_history *history, int64_t step, struct version *version) {
  struct timeline *timeline = &history->timeline;
  size_t at = step == UNKNOWN ? timeline_optimized(timeline) : 0;
  while (at + 1 < timeline->moments.count && timeline->moments.items[at].step < step)
    at++;
  const struct moment *state = &timeline->moments.items[timeline->moments.items[at].state];
  const string_list *names = &timeline->stages.items[state->stage].list.files;
  version->files = files_as_shown(recording, names, &request->notes.arena);
  version->file_count = names->count;
  version->form = state->entry.form;
  timeline_read(timeline, at, 0, &version->text);
}

// `places` has two numbers for each line: its file, from 1, and its line there; or zeros.
static void put_version(struct request *request, const char *key, struct version *version) {
  struct buffer *out = request_member(request, key);
  buffer_append_byte(out, '{');
  json_append_member(out, "form", value_text(history_form_name(version->form)));
  json_append_member(out, "text", value_text(buffer_string(&version->text.bytes)));
  buffer_append_string(out, ", \"files\": [null");
  for (size_t i = 0; i < version->file_count; i++) {
    struct value name = value_text(version->files[i]);
    buffer_append_byte(out, ',');
    json_append_value(out, &name);
  }
  buffer_append_string(out, "], \"places\": [");
  VECTOR_FOR_EACH(line, &version->text.lines) {
    request_append_number(out, line->mark.file);
    request_append_number(out, line->mark.line);
  }
  buffer_append_string(out, "]}");
}

static void put_versions(struct request *request, struct version *before, struct version *after) {
  put_version(request, "before", before);
  put_version(request, "after", after);
  put_partners(request, ir_match_texts(&before->text, &after->text), before->text.lines.count);
}

// The IR before and after a step. For step 0, both are the same.
static bool answer_step(struct request *request) {
  struct function_history history;
  struct history_request wanted = request_history(request);
  struct version before = {0}, after = {0};
  int64_t step = request_number(request, "step", 0, INT64_MAX);
  bool read =
      function_history_open(&history, request->database, &wanted, &request->notes, request->error);
  if (read) {
    read_version(request, request->database, &history, step - (step > 0), &before);
    read_version(request, request->database, &history, step, &after);
    put_versions(request, &before, &after);
  }
  ir_text_free(&before.text);
  ir_text_free(&after.text);
  return function_history_close(&history, request->error) && read;
}

static bool answer_step_pair(struct request *request) {
  struct database *old = request->databases[OLD];
  struct function_history histories[SIDES] = {0};
  struct history_request wanted = request_history(request);
  struct version versions[SIDES] = {0};
  bool read = function_history_open(&histories[NEW], request->database, &wanted, &request->notes,
                                    request->error) &&
              diff_find_partner(old, &histories[NEW].subject, &wanted.subject, request->error) &&
              function_history_open(&histories[OLD], old, &wanted, &request->notes, request->error);
  for (enum side side = OLD; read && side < SIDES; side++) {
    read_version(request, request->databases[side], &histories[side],
                 request_number(request, side == OLD ? "old_step" : "new_step", UNKNOWN, INT64_MAX),
                 &versions[side]);
    alignment_identify_lines(&versions[side].text, false);
  }
  if (read)
    put_versions(request, &versions[OLD], &versions[NEW]);
  for (enum side side = OLD; side < SIDES; side++) {
    ir_text_free(&versions[side].text);
    read = function_history_close(&histories[side], request->error) && read;
  }
  return read;
}

// How many instructions a source line has at each step.
static bool answer_line(struct request *request) {
  struct function_history history;
  struct history_request wanted = request_history(request);
  SCOPED(ir_text) text = {0};
  const char *file = request_text(request, "file"), **files = NULL;
  int64_t line_number = request_number(request, "line", 0, INT64_MAX);
  bool opened =
      function_history_open(&history, request->database, &wanted, &request->notes, request->error);
  struct buffer *out = request_member(request, "instructions");
  buffer_append_byte(out, '[');
  for (size_t i = 0; opened && i < history.timeline.moments.count; i++) {
    const struct moment *moment = &history.timeline.moments.items[i];
    const struct stage_history *stage = &history.timeline.stages.items[moment->stage];
    if (!files || i == stage->first_moment)
      files = files_as_shown(request->database, &stage->list.files, &request->notes.arena);
    if (i && !moment->is_change)
      continue;
    timeline_read(&history.timeline, i, IR_LITERAL, &text);
    int64_t count = 0;
    VECTOR_FOR_EACH(line, &text.lines)
      count += line->mark.line == line_number && line->mark.file &&
               line->mark.file <= stage->list.files.count && files[line->mark.file - 1] &&
               place_match_path(&request->notes.arena, file, files[line->mark.file - 1],
                                files[line->mark.file - 1]) == PLACE_EXACT;
    request_append_number(out, count);
  }
  buffer_append_byte(out, ']');
  return function_history_close(&history, request->error) && opened;
}

// Maps each line of a source file in OLD to the matching line in NEW.
static bool answer_line_pairs(struct request *request) {
  const char *file = request_text(request, "file");
  VECTOR(uint64_t) hashes[SIDES] = {0};
  SCOPED(buffer) text = {0};
  bool read = true;
  for (enum side side = OLD; read && side < SIDES; side++) {
    read = query_file_text(request->databases[side], file, &text, request->error);
    for (struct slice rest = {buffer_string(&text), text.length}; read && rest.length;) {
      struct slice line = text_next_line(&rest);
      VECTOR_PUSH(&hashes[side],
                  map_hash(line.bytes,
                           line.length - (line.length && line.bytes[line.length - 1] == '\r'), 0));
    }
  }
  if (read)
    put_partners(
        request,
        ir_match_lines(hashes[OLD].items, hashes[OLD].count, hashes[NEW].items, hashes[NEW].count),
        hashes[OLD].count);
  VECTOR_FREE(&hashes[OLD]);
  VECTOR_FREE(&hashes[NEW]);
  return read;
}

#define FUNCTION_PARAMETER {"function", "NAME", "the function", .is_required = true}
#define TWO_VERSIONS                                                                               \
  "before: { form: string; text: string; files: (string | null)[]; places: number[] }; "           \
  "after: Answers['step']['before']; partners: number[]"

const struct question question_step = {
    .name = "step",
    .purpose = "a function before and after one step of its history",
    .effect = COMPILES,
    QUESTION_PARAMETERS(FUNCTION_PARAMETER, {"step", "N", "the step", .is_number = true}),
    .has_no_rows = true,
    .members = TWO_VERSIONS,
    .answer = answer_step,
};

const struct question question_step_pair = {
    .name = "step-pair",
    .purpose = "a function in two recordings, each at a step or else where the optimizer ended",
    .effect = COMPILES,
    QUESTION_PARAMETERS(FUNCTION_PARAMETER, {"old_step", "N", "the step in OLD", .is_number = true},
                        {"new_step", "N", "the step in NEW", .is_number = true}),
    .input = READS_TWO_RECORDINGS,
    .has_no_rows = true,
    .members = TWO_VERSIONS,
    .answer = answer_step_pair,
};

const struct question question_line = {
    .name = "line",
    .purpose = "how many instructions a source line has at each step of a function's history",
    .effect = COMPILES,
    QUESTION_PARAMETERS(FUNCTION_PARAMETER, {"file", "PATH", "the file", .is_required = true},
                        {"line", "N", "the line", .is_number = true}),
    .has_no_rows = true,
    .members = "instructions: number[]",
    .answer = answer_line,
};

const struct question question_line_pairs = {
    .name = "line-pairs",
    .purpose = "which line of a source file in NEW each line in OLD is",
    .effect = COMPILES,
    QUESTION_PARAMETERS({"file", "PATH", "the file", .is_required = true}),
    .input = READS_TWO_RECORDINGS,
    .has_no_rows = true,
    .members = "partners: number[]",
    .answer = answer_line_pairs,
};
