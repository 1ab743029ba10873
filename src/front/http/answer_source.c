// Questions about source files and remarks.
#include "ask/annotate.h"
#include "ask/files.h"
#include "ask/why.h"
#include "front/http/question.h"
#include "model/catalogue.h"
#include "model/warnings.h"

enum { VERDICTS = 12 };

bool answer_files(struct question *question) {
  return query_files(question->database, NULL, 0, question_table(question, "rows", NULL),
                     &question->notes, &question->error);
}

static bool has_file(struct question *question) {
  return question_text(question, "file") || error_set(&question->error, "no file was named");
}

bool answer_text(struct question *question) {
  question->is_text = true;
  return has_file(question) && query_file_text(question->database, question_text(question, "file"),
                                               question->out, &question->error);
}

static uint32_t line_of(const struct question *question, const char *name) {
  int64_t line = question_number(question, name, 0);
  return line < UINT32_MAX ? (uint32_t)line : UINT32_MAX;
}

// ---- Annotations. A file can have 200,000, so they are one array of numbers, and all else that
// they say is in lists that those point into. web/src/annotations.ts reads them.

struct numbered {
  struct map numbers; // from 1
  struct buffer json; // the items, with commas between them
};

struct annotation_lists {
  struct line_sink sink;
  struct question *question;
  struct remark_reader reader;
  struct numbered topics, texts, functions;
  struct buffer notes, samples;
};

// Returns true if `key` is new. The caller then appends the item.
static bool number_item(struct annotation_lists *lists, struct numbered *list, uint64_t key) {
  bool is_new = !map_get(&list->numbers, key);
  if (is_new) {
    buffer_append_string(&list->json, list->numbers.count ? "," : "");
    map_put(&list->numbers, key, list->numbers.count + 1);
  }
  question_append_number(&lists->notes, (int64_t)map_get(&list->numbers, key) - 1);
  return is_new;
}

// The query keeps one copy of each text, so its address tells it from the others.
static void add_text(struct annotation_lists *lists, const char *text) {
  if (number_item(lists, &lists->texts, (uintptr_t)text))
    json_append_string(&lists->texts.json, text ? text : "");
}

static void add_topic(struct annotation_lists *lists, const struct annotation *annotation) {
  const uintptr_t parts[] = {(uintptr_t)annotation->pass, (uintptr_t)annotation->name,
                             annotation->type};
  if (!number_item(lists, &lists->topics, map_hash(parts, sizeof parts, 0)))
    return;
  const struct catalogue_entry *entry = catalogue_find(annotation->pass, annotation->name);
  struct buffer *out = &lists->topics.json;
  buffer_append_byte(out, '{');
  json_append_member(out, "kind", value_text(remark_type_kind(annotation->type)));
  json_append_member(out, "pass", value_text(annotation->pass));
  json_append_member(out, "name", value_text(annotation->name));
  json_append_member(out, "weight", value_integer(annotation->weight));
  json_append_member(out, "meaning", value_text(entry ? entry->meaning : NULL));
  json_append_member(out, "advice", value_text(entry ? entry->advice : NULL));
  buffer_append_byte(out, '}');
}

static void add_function(struct annotation_lists *lists, int64_t id) {
  if (!number_item(lists, &lists->functions, (uint64_t)id))
    return;
  const struct stored_function *function = remark_reader_function(&lists->reader, id);
  int64_t module = SQL_RUN(lists->reader.database, "SELECT module_id FROM function WHERE id = ?",
                           value_integer(id));
  struct buffer *out = &lists->functions.json;
  buffer_append_byte(out, '{');
  json_append_member(out, "function", value_text(function->name));
  json_append_member(out, "symbol", value_text(function->symbol));
  json_append_member(out, "module_id", value_id(module));
  buffer_append_byte(out, '}');
}

static void begin_file(struct line_sink *sink, const struct annotated_file *file) {
  question_put(((struct annotation_lists *)sink)->question, "file", value_text(file->file->shown));
}

static void add_line(struct line_sink *sink, const struct annotated_line *line) {
  struct annotation_lists *lists = (struct annotation_lists *)sink;
  if (line->samples > 0) {
    question_append_number(&lists->samples, line->number);
    question_append_number(&lists->samples, line->samples);
  }
  for (size_t i = 0; i < line->annotation_count; i++) {
    const struct annotation *annotation = &line->annotations[i];
    const int64_t figures[] = {
        line->number,        annotation->column,       annotation->count,
        annotation->hotness, annotation->related.line, annotation->related.column};
    for (size_t j = 0; j < COUNT_OF(figures); j++)
      question_append_number(&lists->notes, figures[j]);
    add_topic(lists, annotation);
    add_function(lists, annotation->function_id);
    add_text(lists, annotation->text);
    add_text(lists, annotation->related.role);
    add_text(lists, annotation->related.path);
  }
}

static void put_list(struct question *question, const char *key, struct buffer *items) {
  struct buffer *out = question_member(question, key);
  buffer_append_byte(out, '[');
  buffer_append(out, items->bytes, items->length);
  buffer_append_byte(out, ']');
  buffer_free(items);
}

bool answer_annotations(struct question *question) {
  struct annotate_request request = {
      .filters = {{question_text(question, "file"), line_of(question, "first"),
                   line_of(question, "last")},
                  .show_hidden = true},
      .context = UNKNOWN};
  struct annotation_lists lists = {
      {begin_file, add_line}, question, .reader.database = question->database};
  bool answered = has_file(question) && query_annotate(question->database, &request, &lists.sink,
                                                       &question->notes, &question->error);
  put_list(question, "notes", &lists.notes);
  put_list(question, "samples", &lists.samples);
  put_list(question, "topics", &lists.topics.json);
  put_list(question, "texts", &lists.texts.json);
  put_list(question, "functions", &lists.functions.json);
  map_free(&lists.topics.numbers);
  map_free(&lists.texts.numbers);
  map_free(&lists.functions.numbers);
  remark_reader_free(&lists.reader);
  return answered;
}

// ---- Remarks and verdicts

bool answer_remarks(struct question *question) {
  struct remark_filters filters = {.pass = question_text(question, "pass"),
                                   .name = question_text(question, "name"),
                                   .module = question_module(question),
                                   .show_hidden = question_text(question, "hidden") != NULL};
  const char *by = question_text(question, "by"), *kind = question_text(question, "kind");
  if (kind && !remark_filters_add_kind(&filters, slice_of(kind)))
    return error_set(&question->error, "there is no kind of remark '%s'", kind);
  if (by && !remark_groups_exist(by))
    return error_set(&question->error, "remarks cannot be counted by '%s'", by);
  if (question_text(question, "symbol")) {
    long long function = question_function(question);
    if (!function)
      return false;
    filters.function = arena_format(&question->notes.arena, FUNCTION_BY_ID "%lld", function);
    filters.module = NULL;
  }
  query_remark_warnings(question->database, true, &question->notes);
  if (by)
    return query_remark_groups(question->database, &filters, by, 0,
                               question_table(question, "rows", NULL), &question->notes,
                               &question->error);
  return query_remarks(question->database, &filters, question_limit(question),
                       question_table(question, "rows",
                                      " key message samples_of module args inline_stack worth "
                                      "meaning advice location "),
                       &question->notes, &question->error);
}

bool answer_why(struct question *question) {
  uint32_t line = line_of(question, "line");
  struct why_request request = {{question_text(question, "file"), line, line},
                                .tries = (size_t)question_number(question, "tries", 0),
                                .replay = question->exhibition->replay};
  return query_why(question->database, &request, VERDICTS,
                   question_table(question, "rows", " key edit "), &question->notes,
                   &question->error);
}
