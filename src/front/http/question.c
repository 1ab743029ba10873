#include "front/http/question.h"

#include "ask/function_list.h"
#include "formats/ir_diff.h"
#include "model/warnings.h"

#include <errno.h>

static const struct {
  const char *name;
  answerer *answer;
  bool compares;
} answerers[] = {
    {"summary", answer_summary, false},
    {"top", answer_top, false},
    {"functions", answer_functions, false},
    {"size", answer_size, false},
    {"hot", answer_hot, false},
    {"slow", answer_slow, false},
    {"breakdown", answer_breakdown, false},
    {"compilers", answer_compilers, false},
    {"long-passes", answer_long_passes, false},
    {"search", answer_search, false},
    {"files", answer_files, false},
    {"text", answer_text, false},
    {"annotations", answer_annotations, false},
    {"remarks", answer_remarks, false},
    {"why", answer_why, false},
    {"function", answer_function, false},
    {"history", answer_history, false},
    {"step", answer_step, false},
    {"line", answer_line, false},
    {"assembly", answer_assembly, false},
    {"diff", answer_diff, true},
    {"parting", answer_parting, true},
    {"step-pair", answer_step_pair, true},
    {"line-pairs", answer_line_pairs, true},
};

// ---- Parameters

const char *question_text(const struct question *question, const char *name) {
  const char *const *words = question->parameters->items;
  for (size_t i = 0; i + 1 < question->parameters->count; i += 2)
    if (strcmp(words[i], name) == 0 && words[i + 1][0])
      return words[i + 1];
  return NULL;
}

int64_t question_number(const struct question *question, const char *name, int64_t otherwise) {
  const char *text = question_text(question, name);
  if (!text)
    return otherwise;
  char *end;
  errno = 0;
  long long number = strtoll(text, &end, 10);
  return *end || errno || number < 0 ? otherwise : number;
}

size_t question_limit(const struct question *question) {
  return (size_t)question_number(question, "limit", (int64_t)question->exhibition->table_rows);
}

const char *question_module(struct question *question) {
  long long module = question_number(question, "module", 0);
  return module ? arena_format(&question->notes.arena, "#%lld", module) : NULL;
}

int64_t question_function(struct question *question) {
  const char *symbol = question_text(question, "symbol");
  int64_t id = symbol ? function_with_symbol(question->database, symbol,
                                             question_number(question, "module", 0))
                      : 0;
  if (!id)
    error_set(&question->error, "the recording has no function '%.500s'", symbol ? symbol : "");
  return id;
}

bool question_history(struct question *question, struct history_request *request) {
  int64_t id = question_function(question);
  if (id)
    *request = (struct history_request){
        function_as_subject(question->database, id, &question->notes.arena),
        question->exhibition->replay};
  return id != 0;
}

// ---- Writing

static void begin_table(struct row_sink *sink, const struct column *columns, size_t count) {
  struct json_table *table = (struct json_table *)sink;
  struct arena arena = {0};
  table->column_count = count < 64 ? count : 64;
  for (size_t i = 0; i < table->column_count; i++) {
    if (strstr(table->left_out, arena_format(&arena, " %s ", columns[i].key)))
      continue;
    buffer_append_string(table->out, table->kept ? "," : "");
    json_append_string(table->out, columns[i].key);
    table->kept |= UINT64_C(1) << i;
  }
  arena_free(&arena);
}

static void add_row(struct row_sink *sink, const struct value *values) {
  struct json_table *table = (struct json_table *)sink;
  buffer_append_string(table->out, table->row_count++ ? "," : "], \"rows\": [");
  char separator = '[';
  for (size_t i = 0; i < table->column_count; i++) {
    if (!(table->kept >> i & 1))
      continue;
    buffer_append_byte(table->out, separator);
    json_append_value(table->out, &values[i]);
    separator = ',';
  }
  buffer_append_byte(table->out, ']');
}

struct buffer *question_member(struct question *question, const char *key) {
  struct buffer *out = question->out;
  if (question->table.is_open)
    buffer_append_string(out, question->table.row_count ? "]}" : "], \"rows\": []}");
  question->table.is_open = false;
  buffer_format(out, "%s\"%s\": ", out->length ? ",\n" : "{", key);
  return out;
}

void question_put(struct question *question, const char *key, struct value value) {
  json_append_value(question_member(question, key), &value);
}

struct row_sink *question_table(struct question *question, const char *key, const char *left_out) {
  buffer_append_string(question_member(question, key), "{\"keys\": [");
  question->table = (struct json_table){
      {begin_table, add_row}, question->out, left_out ? left_out : "", .is_open = true};
  return &question->table.sink;
}

void question_append_number(struct buffer *out, int64_t number) {
  if (out->length && out->bytes[out->length - 1] != '[')
    buffer_append_byte(out, ',');
  json_append_bare(out, &(struct value){VALUE_INTEGER, .integer = number});
}

void question_put_partners(struct question *question, size_t *partners, size_t count) {
  struct buffer *out = question_member(question, "partners");
  buffer_append_byte(out, '[');
  for (size_t i = 0; i < count; i++)
    question_append_number(out, partners[i] == IR_NO_PARTNER ? -1 : (int64_t)partners[i]);
  buffer_append_byte(out, ']');
  free(partners);
}

static void finish(struct question *question, bool answered) {
  if (answered) {
    question_put(question, "omitted", value_integer(question->notes.omitted));
    question_put(question, "hidden", value_integer(question->notes.hidden));
    question_put(question, "title", value_text(question->notes.title));
    json_append_strings(question_member(question, "warnings"), &question->notes.warnings);
  } else {
    question->out->length = 0;
    question->table.is_open = false;
    question_put(question, "error",
                 value_text(arena_format(&question->notes.arena, "%s%s", question->error.message,
                                         question->error.lines)));
  }
  buffer_append_string(question->out, "}\n");
}

static void add_recording_warnings(struct question *question) {
  struct row_notes of_recording = {0};
  query_warnings(question->database, &of_recording);
  row_notes_warn_first(&question->notes, &of_recording.warnings);
  row_notes_free(&of_recording);
}

enum answer_form question_answer(const struct exhibition *exhibition, const char *name,
                                 const string_list *parameters, struct buffer *out) {
  size_t i = 0;
  while (i < COUNT_OF(answerers) && strcmp(answerers[i].name, name) != 0)
    i++;
  if (i == COUNT_OF(answerers))
    return ANSWER_UNKNOWN;
  struct question question = {exhibition, parameters, .out = out};
  const char *side = question_text(&question, "side");
  bool is_old = side && strcmp(side, "old") == 0;
  question.database = exhibition->databases[is_old ? OLD : NEW];
  bool answered =
      (is_old || answerers[i].compares) && !exhibition->databases[OLD]
          ? error_set(&question.error, "comparing takes two recordings: `optscope view OLD NEW`")
          : answerers[i].answer(&question);
  // A comparison gives the warnings of both recordings itself, each with its side.
  if (answered && !answerers[i].compares)
    add_recording_warnings(&question);
  answered = (!question.database || database_check(question.database, &question.error)) && answered;
  if (!answered || !question.is_text)
    finish(&question, answered);
  row_notes_free(&question.notes);
  return answered && question.is_text ? ANSWER_TEXT : ANSWER_JSON;
}
