// The remarks of one source file, for the viewer. A file can have 200,000, so they are packed into
// one array of numbers, which point into lists of topics, texts and functions.
// web/src/annotations.ts reads them.
#include "ask/annotate.h"
#include "ask/question.h"
#include "model/catalogue.h"
#include "names/short.h"

struct numbered {
  struct map numbers; // from 1
  struct buffer json; // the items, with commas between them
};

struct annotation_lists {
  struct line_sink sink;
  struct request *request;
  struct remark_reader reader;
  struct numbered topics, texts, functions;
  struct buffer notes, samples;
  struct buffer short_texts; // members of a JSON object, by the index in `texts`
  enum language language;    // of the file
};

// Appends the index of `key` in `list` to `lists->notes`. If new, the caller must add its JSON.
static bool number_item(struct annotation_lists *lists, struct numbered *list, uint64_t key) {
  bool is_new = !map_get(&list->numbers, key);
  if (is_new) {
    buffer_append_string(&list->json, list->numbers.count ? "," : "");
    map_put(&list->numbers, key, list->numbers.count + 1);
  }
  request_append_number(&lists->notes, (int64_t)map_get(&list->numbers, key) - 1);
  return is_new;
}

// annotate.c interns its texts, so the address can serve as the key.
static void add_text(struct annotation_lists *lists, const char *text) {
  if (!number_item(lists, &lists->texts, (uintptr_t)text))
    return;
  text = text ? text : "";
  json_append_string(&lists->texts.json, text);
  if (!strstr(text, "::"))
    return;
  SCOPED(buffer) shortened = {0};
  names_shorten_quoted(&shortened, text);
  buffer_format(&lists->short_texts, "%s\"%zu\":", lists->short_texts.length ? "," : "",
                lists->texts.numbers.count - 1);
  json_append_string(&lists->short_texts, buffer_string(&shortened));
}

static void add_topic(struct annotation_lists *lists, const struct annotation *annotation) {
  const uintptr_t parts[] = {(uintptr_t)annotation->pass, (uintptr_t)annotation->name,
                             annotation->type, annotation->outcome};
  if (!number_item(lists, &lists->topics, map_hash(parts, sizeof parts, 0)))
    return;
  const struct catalogue_entry *entry = catalogue_find(annotation->pass, annotation->name);
  struct buffer *out = &lists->topics.json;
  buffer_append_byte(out, '{');
  json_append_member(out, "kind", value_text(remark_type_kind(annotation->type)));
  json_append_member(out, "pass", value_text(annotation->pass));
  json_append_member(out, "name", value_text(annotation->name));
  json_append_member(out, "outcome", value_text(outcome_name(annotation->outcome)));
  json_append_member(out, "weight", value_integer(annotation->weight));
  json_append_member(out, "meaning", value_text(entry ? entry->meaning : NULL));
  json_append_member(out, "advice", value_text(catalogue_advice(entry, lists->language)));
  buffer_append_byte(out, '}');
}

static void add_function(struct annotation_lists *lists, int64_t id) {
  if (!number_item(lists, &lists->functions, (uint64_t)id))
    return;
  const struct stored_function *function = remark_reader_function(&lists->reader, id);
  // An imported copy (linkage 3) gets no module, so that a link to it leads to the definition.
  int64_t module = SQL_RUN(lists->reader.database,
                           "SELECT module_id FROM function WHERE id = ? AND linkage IS NOT 3", id);
  struct buffer *out = &lists->functions.json;
  buffer_append_byte(out, '{');
  json_append_member(out, "function", value_text(function->name));
  SCOPED(buffer) shortened = {0};
  size_t last = names_short(&shortened, function->name ? function->name : "");
  json_append_member(out, "last_name", value_text(buffer_string(&shortened) + last));
  json_append_member(out, "symbol", value_text(function->symbol));
  json_append_member(out, "module_id", value_id(module));
  buffer_append_byte(out, '}');
}

static void begin_file(struct line_sink *sink, const struct annotated_file *file) {
  struct annotation_lists *lists = (struct annotation_lists *)sink;
  lists->language = language_of_path(file->file->path);
  request_put(lists->request, "file", value_text(file->file->shown));
}

static void add_line(struct line_sink *sink, const struct annotated_line *line) {
  struct annotation_lists *lists = (struct annotation_lists *)sink;
  if (line->samples > 0) {
    request_append_number(&lists->samples, line->number);
    request_append_number(&lists->samples, line->samples);
  }
  for (size_t i = 0; i < line->annotation_count; i++) {
    const struct annotation *annotation = &line->annotations[i];
    const int64_t figures[] = {
        line->number,        annotation->column,       annotation->count,
        annotation->hotness, annotation->related.line, annotation->related.column};
    for (size_t j = 0; j < COUNT_OF(figures); j++)
      request_append_number(&lists->notes, figures[j]);
    add_topic(lists, annotation);
    add_function(lists, annotation->function_id);
    add_text(lists, annotation->text);
    add_text(lists, annotation->related.role);
    add_text(lists, annotation->related.path);
  }
}

static void put_list(struct request *request, const char *key, struct buffer *items) {
  struct buffer *out = request_member(request, key);
  buffer_append_byte(out, '[');
  buffer_append(out, items->bytes, items->length);
  buffer_append_byte(out, ']');
  buffer_free(items);
}

static bool answer(struct request *request) {
  struct annotate_request annotate = {
      .filters = {{request_text(request, "file"),
                   (uint32_t)request_number(request, "first", 0, UINT32_MAX),
                   (uint32_t)request_number(request, "last", 0, UINT32_MAX)},
                  .show_hidden = true},
      .context = UNKNOWN};
  struct annotation_lists lists = {{begin_file, add_line},
                                   request,
                                   .reader.database = request->database,
                                   .language = LANGUAGE_OTHER};
  bool answered = annotate_file(request, &annotate, &lists.sink);
  put_list(request, "notes", &lists.notes);
  put_list(request, "samples", &lists.samples);
  put_list(request, "topics", &lists.topics.json);
  put_list(request, "texts", &lists.texts.json);
  buffer_format(request_member(request, "short_texts"), "{%s}", buffer_string(&lists.short_texts));
  buffer_free(&lists.short_texts);
  put_list(request, "functions", &lists.functions.json);
  map_free(&lists.topics.numbers);
  map_free(&lists.texts.numbers);
  map_free(&lists.functions.numbers);
  remark_reader_free(&lists.reader);
  return answered;
}

const struct question question_annotations = {
    .name = "annotations",
    .purpose = "the remarks of a source file, packed",
    QUESTION_PARAMETERS({"file", "PATH", "the file", .is_required = true},
                        {"first", "N", "from this line", .is_number = true},
                        {"last", "N", "up to this line", .is_number = true}),
    .warnings = WARNS_OF_REMARKS,
    .has_no_rows = true,
    .members =
        "file: string; notes: number[]; samples: number[]; texts: string[]; "
        "short_texts: Partial<Record<number, string>>; "
        "topics: { kind: 'passed' | 'missed' | 'analysis' | 'failure'; pass: string; name: string; "
        "outcome: string | null; weight: number; meaning: string | null; advice: string | null "
        "}[]; "
        "functions: { function: string | null; last_name: string; symbol: string | null; "
        "module_id: number | null }[]",
    .answer = answer,
};
