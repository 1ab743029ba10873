// The texts that the viewer shows side by side: a function before and after a step, its assembly
// beside its source, the same function in two recordings, and two versions of a source file.
#include "ask/diff.h"
#include "ask/files.h"
#include "ask/question.h"
#include "base/path.h"
#include "base/text.h"
#include "compare/alignment.h"
#include "formats/ir_diff.h"
#include "model/assembly.h"

// Adds the result of ir_match_lines(), with -1 for a line that has no partner, and frees it.
static void put_partners(struct request *request, size_t *partners, size_t count) {
  struct buffer *out = request_member(request, "partners");
  buffer_append_byte(out, '[');
  for (size_t i = 0; i < count; i++)
    request_append_number(out, partners[i] == IR_NO_PARTNER ? -1 : (int64_t)partners[i]);
  buffer_append_byte(out, ']');
  free(partners);
}

// A function's text, with the files that its places are in.
struct version {
  struct ir_text text;
  const string_list *files; // as the compiler named them
  struct database *recording;
  const char *form;
};

// `step` is clamped to the last step. UNKNOWN selects the end of the optimizer.
static size_t find_moment(const struct timeline *timeline, int64_t step) {
  size_t at = step == UNKNOWN ? timeline_optimized(timeline) : 0;
  while (at + 1 < timeline->moments.count && timeline->moments.items[at].step < step)
    at++;
  return at;
}

// Returns a version whose text is still to be read.
static struct version version_at(struct database *recording, const struct timeline *timeline,
                                 size_t moment) {
  const struct moment *state = &timeline->moments.items[timeline->moments.items[moment].state];
  return (struct version){.files = &timeline->stages.items[state->stage].list.files,
                          .recording = recording,
                          .form = history_form_name(state->entry.form)};
}

// `files` has each file's path in the recording, or null if that lacks its text, and `names` has
// each one's name. `places` has a list for each line, with two numbers for each place: its file,
// from 1, and its line. The instruction's own place comes first, and then each inlined call around
// it.
static void put_version(struct request *request, const char *key, struct version *version) {
  const char **shown = files_as_shown(version->recording, version->files, &request->notes.arena);
  struct buffer *out = request_member(request, key);
  buffer_append_byte(out, '{');
  json_append_member(out, "form", value_text(version->form));
  json_append_member(out, "text", value_text(buffer_string(&version->text.bytes)));
  for (int as_names = 0; as_names < 2; as_names++) {
    buffer_append_string(out, as_names ? "], \"names\": [null" : ", \"files\": [null");
    for (size_t i = 0; i < version->files->count; i++) {
      struct value name = value_text(as_names ? path_basename(version->files->items[i]) : shown[i]);
      buffer_append_byte(out, ',');
      json_append_value(out, &name);
    }
  }
  buffer_append_string(out, "], \"places\": [");
  VECTOR_FOR_EACH(line, &version->text.lines) {
    buffer_append_string(out, line == version->text.lines.items ? "[" : ",[");
    request_append_number(out, line->mark.file);
    request_append_number(out, line->mark.line);
    for (size_t i = line->first_call; i < line->first_call + line->call_count; i++) {
      request_append_number(out, version->text.calls.items[i].file);
      request_append_number(out, version->text.calls.items[i].line);
    }
    buffer_append_byte(out, ']');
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
    size_t to = find_moment(&history.timeline, step), from = to - (to > 0);
    before = version_at(request->database, &history.timeline, from);
    after = version_at(request->database, &history.timeline, to);
    timeline_read_pair(&history.timeline, from, to, 0, &before.text, &after.text);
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
    struct timeline *timeline = &histories[side].timeline;
    size_t moment =
        find_moment(timeline, request_number(request, side == OLD ? "old_step" : "new_step",
                                             UNKNOWN, INT64_MAX));
    versions[side] = version_at(request->databases[side], timeline, moment);
    timeline_read(timeline, moment, 0, &versions[side].text);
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

static bool answer_assembly(struct request *request) {
  struct history_request wanted = request_history(request);
  struct function_assembly assembly = {0};
  SCOPED_LIST(string_list) files = {0};
  struct version version = {.files = &files, .recording = request->database, .form = "assembly"};
  bool is_made = assembly_of_function(&assembly, request->database, &wanted.subject, &wanted.replay,
                                      ASSEMBLY_WITH_PLACES, &request->notes, request->error);
  if (is_made) {
    assembly_read_places(buffer_string(&assembly.text), &version.text, &files,
                         &request->notes.arena);
    put_version(request, "assembly", &version);
  }
  ir_text_free(&version.text);
  buffer_free(&assembly.text);
  return is_made;
}

// Returns the numbers that a stage has for the file that the request names.
static struct map find_file(struct request *request, const string_list *names) {
  struct arena *arena = &request->notes.arena;
  const char **shown = files_as_shown(request->database, names, arena);
  struct map numbers = {0};
  for (size_t i = 0; i < names->count; i++)
    if (shown[i] &&
        place_match_path(arena, request_text(request, "file"), shown[i], shown[i]) == PLACE_EXACT)
      map_add(&numbers, i + 1);
  return numbers;
}

// How many instructions a source line has at each step, with those that were inlined there.
static bool answer_line(struct request *request) {
  struct function_history history;
  struct history_request wanted = request_history(request);
  SCOPED(ir_text) text = {0};
  SCOPED(map) files = {0};
  uint32_t line_number = (uint32_t)request_number(request, "line", 0, UINT32_MAX);
  bool opened =
      function_history_open(&history, request->database, &wanted, &request->notes, request->error);
  struct buffer *out = request_member(request, "instructions");
  buffer_append_byte(out, '[');
  for (size_t i = 0; opened && i < history.timeline.moments.count; i++) {
    const struct moment *moment = &history.timeline.moments.items[i];
    const struct stage_history *stage = &history.timeline.stages.items[moment->stage];
    if (i == stage->first_moment) {
      map_free(&files);
      files = find_file(request, &stage->list.files);
    }
    if (i && !moment->is_change)
      continue;
    timeline_read(&history.timeline, i, IR_LITERAL, &text);
    int64_t count = 0;
    VECTOR_FOR_EACH(line, &text.lines)
      count += ir_line_is_from(&text, line, &files, line_number);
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
  "before: { form: string; text: string; files: (string | null)[]; names: (string | null)[]; "     \
  "places: number[][] }; "                                                                         \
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

const struct question question_assembly = {
    .name = "assembly",
    .purpose = "a function's assembly, with the place of each instruction in the source",
    .effect = COMPILES,
    QUESTION_PARAMETERS(FUNCTION_PARAMETER),
    .has_no_rows = true,
    .members = "assembly: Answers['step']['before']",
    .answer = answer_assembly,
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
