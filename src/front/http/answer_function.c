// Questions about one function and its way through the pipeline.
#include "ask/breakdown.h"
#include "ask/diff.h"
#include "ask/files.h"
#include "ask/function_list.h"
#include "ask/history.h"
#include "ask/ir.h"
#include "compare/parting.h"
#include "formats/ir_diff.h"
#include "front/http/question.h"
#include "model/places.h"

bool answer_function(struct question *question) {
  struct database *database = question->database;
  int64_t id = question_function(question);
  if (!id)
    return false;
  function_list_send(database, &id, 1, question_table(question, "function", NULL));
  question_put(question, "replay_ns",
               value_integer(SQL_RUN(database,
                                     "SELECT optimizer_ns + codegen_ns FROM function f JOIN module"
                                     " m ON m.id = module_id WHERE f.id = ?",
                                     value_integer(id))));
  return query_passes_of(database, id, question_table(question, "passes", NULL), &question->error);
}

// Close the life even if this fails.
static bool open_life(struct question *question, struct life *life,
                      struct history_request *request) {
  *life = (struct life){0};
  return question_history(question, request) &&
         life_open(life, question->database, request, &question->notes, &question->error);
}

bool answer_history(struct question *question) {
  struct history_request request;
  return question_history(question, &request) &&
         query_history(question->database, &request, 0,
                       question_table(question, "rows", " inlined function symbol key module "),
                       &question->notes, &question->error);
}

bool answer_assembly(struct question *question) {
  struct ir_request request = {.step = UNKNOWN, .assembly = true};
  return question_history(question, &request.history) &&
         query_ir(question->database, &request, question_table(question, "rows", " key "),
                  &question->notes, &question->error);
}

// ---- Texts

// A function at one step, with the recording's names for the files that its marks number.
struct version {
  struct ir_text text;
  const char **files;
  size_t file_count;
  enum log_ir_form form;
};

// A step past the last is the last, and UNKNOWN is where the optimizer ended.
static void read_version(struct question *question, struct database *recording, struct life *life,
                         int64_t step, struct version *version) {
  struct timeline *timeline = &life->timeline;
  size_t at = step == UNKNOWN ? timeline_optimized(timeline) : 0;
  while (at + 1 < timeline->moments.count && timeline->moments.items[at].step < step)
    at++;
  const struct moment *state = &timeline->moments.items[timeline->moments.items[at].state];
  const string_list *names = &timeline->stretches.items[state->stretch].list.files;
  version->files = files_as_shown(recording, names, &question->notes.arena);
  version->file_count = names->count;
  version->form = state->entry.form;
  timeline_read(timeline, at, 0, &version->text);
}

// `places` has two numbers for each line: its file, from 1, and its line there; or zeros.
static void put_version(struct question *question, const char *key, struct version *version) {
  struct buffer *out = question_member(question, key);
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
    question_append_number(out, line->mark.file);
    question_append_number(out, line->mark.line);
  }
  buffer_append_string(out, "]}");
}

static void put_versions(struct question *question, struct version *before, struct version *after) {
  put_version(question, "before", before);
  put_version(question, "after", after);
  question_put_partners(question, ir_match_texts(&before->text, &after->text),
                        before->text.lines.count);
}

// Step 0 has itself before it.
bool answer_step(struct question *question) {
  struct life life;
  struct history_request request;
  struct version before = {0}, after = {0};
  int64_t step = question_number(question, "step", 0);
  bool read = open_life(question, &life, &request);
  if (read) {
    read_version(question, question->database, &life, step - (step > 0), &before);
    read_version(question, question->database, &life, step, &after);
    put_versions(question, &before, &after);
  }
  ir_text_free(&before.text);
  ir_text_free(&after.text);
  return life_close(&life, &question->error) && read;
}

bool answer_step_pair(struct question *question) {
  struct database *old = question->exhibition->databases[OLD];
  struct life lives[SIDES] = {0};
  struct history_request request;
  struct version versions[SIDES] = {0};
  bool read = open_life(question, &lives[NEW], &request) &&
              diff_find_partner(old, &lives[NEW].subject, &request.subject, &question->error) &&
              life_open(&lives[OLD], old, &request, &question->notes, &question->error);
  for (enum side side = OLD; read && side < SIDES; side++) {
    read_version(question, question->exhibition->databases[side], &lives[side],
                 question_number(question, side == OLD ? "old_step" : "new_step", UNKNOWN),
                 &versions[side]);
    parting_identify_lines(&versions[side].text, false);
  }
  if (read)
    put_versions(question, &versions[OLD], &versions[NEW]);
  for (enum side side = OLD; side < SIDES; side++) {
    ir_text_free(&versions[side].text);
    read = life_close(&lives[side], &question->error) && read;
  }
  return read;
}

// How many instructions a source line has at each step.
bool answer_line(struct question *question) {
  struct life life;
  struct history_request request;
  struct ir_text text = {0};
  const char *file = question_text(question, "file"), **files = NULL;
  int64_t wanted = question_number(question, "line", 0);
  bool opened = open_life(question, &life, &request);
  struct buffer *out = question_member(question, "instructions");
  buffer_append_byte(out, '[');
  for (size_t i = 0; opened && file && i < life.timeline.moments.count; i++) {
    const struct moment *moment = &life.timeline.moments.items[i];
    const struct stretch_of_history *stretch = &life.timeline.stretches.items[moment->stretch];
    if (!files || i == stretch->first_moment)
      files = files_as_shown(question->database, &stretch->list.files, &question->notes.arena);
    if (i && !moment->is_change)
      continue;
    timeline_read(&life.timeline, i, IR_LITERAL, &text);
    int64_t count = 0;
    VECTOR_FOR_EACH(line, &text.lines)
      count += line->mark.line == wanted && line->mark.file &&
               line->mark.file <= stretch->list.files.count && files[line->mark.file - 1] &&
               place_match_path(&question->notes.arena, file, files[line->mark.file - 1],
                                files[line->mark.file - 1]) == PLACE_EXACT;
    question_append_number(out, count);
  }
  buffer_append_byte(out, ']');
  ir_text_free(&text);
  return life_close(&life, &question->error) && opened;
}
