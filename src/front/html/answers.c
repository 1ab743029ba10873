#include "front/html/answers.h"

#include "ask/function_list.h"
#include "names/names.h"
#include "names/rust.h"

// ---- Parameters

// Turns "symbol" and "module" into "function".
static bool add_function(struct request *request, const char *symbol, const char *module) {
  long long id = function_with_symbol(request->database, symbol,
                                      module ? strtoll(module, NULL, 10) : ANY_MODULE);
  request_add(request, "function", arena_format(&request->notes.arena, FUNCTION_BY_ID "%lld", id));
  SCOPED(buffer) name = {0}, path = {0};
  names_source(&name, symbol);
  const char *rest;
  bool is_known_by_hash = rust_demangle(&path, symbol, &rest) == RUST_LEGACY;
  return id || error_set(request->error,
                         "This recording has no function `%.500s`. If the link is from an earlier "
                         "recording, the function has since been renamed or removed.%s",
                         buffer_string(&name),
                         is_known_by_hash ? " Or it is one of several instances of a generic, and "
                                            "their hashes have changed: press / to search for them."
                                          : "");
}

static bool refuse_unknown_and_local(struct request *request) {
  const struct question *question = request->question;
  VECTOR_FOR_EACH(argument, &request->arguments) {
    const struct parameter *parameter = parameter_find(question->parameters, argument->name);
    if (parameter ? parameter->is_local
                  : question->has_no_rows || !parameter_find(row_parameters, argument->name))
      return error_set(request->error, "the server takes no parameter '%.100s' for '%s'",
                       argument->name, question->name);
  }
  return true;
}

static bool read_parameters(struct request *request, const string_list *parameters) {
  const char *symbol = NULL, *module = NULL;
  enum side side = NEW;
  for (size_t i = 0; i + 1 < parameters->count; i += 2) {
    const char *name = parameters->items[i], *value = parameters->items[i + 1];
    if (!value[0])
      continue;
    if (strcmp(name, "side") == 0)
      side = strcmp(value, "old") == 0 ? OLD : NEW;
    else if (strcmp(name, "filter-in") == 0)
      request->filtered_keys = arena_format(&request->notes.arena, " %s ", value);
    else if (strcmp(name, "symbol") == 0)
      symbol = value;
    else if (strcmp(name, "module") == 0 && !value[strspn(value, "0123456789")])
      module = value;
    else
      request_add(request, name, value);
  }
  if ((side == OLD || request->question->input == READS_TWO_RECORDINGS) && !request->databases[OLD])
    return error_set(request->error, "comparing takes two recordings: `optscope view OLD NEW`");
  request->database = request->databases[side];
  if (module && !symbol)
    request_add(request, "module", arena_format(&request->notes.arena, "#%s", module));
  return (!symbol || add_function(request, symbol, module)) && refuse_unknown_and_local(request);
}

// ---- Rows

struct packed_rows {
  struct row_sink sink;
  const struct question *question;
  struct buffer *out;
  bool shares_texts;
  VECTOR(struct kept_column {
    size_t index;
    bool is_shared;
  })
  kept;                    // the columns that the page gets
  struct map text_numbers; // from 1, by hash
  size_t row_count;
};

bool page_gets_column(const struct question *question, const char *key) {
  for (const char *at = question->page_omits; at && *at; at += *at == ' ') {
    struct slice omitted = {at, strcspn(at, " ")};
    if (slice_is(omitted, key))
      return false;
    at += omitted.length;
  }
  return true;
}

static void begin_rows(struct row_sink *sink, const struct column *columns, size_t count) {
  struct packed_rows *rows = (struct packed_rows *)sink;
  for (size_t i = 0; i < count; i++) {
    if (!page_gets_column(rows->question, columns[i].key))
      continue;
    buffer_append_string(rows->out, rows->kept.count ? "," : "");
    json_append_string(rows->out, columns[i].key);
    VECTOR_PUSH(&rows->kept,
                (struct kept_column){i, rows->shares_texts && columns[i].type == COLUMN_TEXT});
  }
}

static void end_keys(struct packed_rows *rows) {
  buffer_append_string(rows->out, "], \"shared\": [");
  for (size_t i = 0; i < rows->kept.count; i++)
    if (rows->kept.items[i].is_shared)
      request_append_number(rows->out, (int64_t)i);
  buffer_append_string(rows->out, "], \"rows\": [");
}

// What to write for a cell of a shared column.
static struct value share(struct packed_rows *rows, struct value cell) {
  if (cell.type != VALUE_TEXT)
    return (struct value){0};
  uint64_t hash = map_hash_string(cell.text, 0), number = map_get(&rows->text_numbers, hash);
  if (!number)
    map_put(&rows->text_numbers, hash, rows->text_numbers.count + 1);
  return number ? value_unsigned(number - 1) : cell;
}

static void add_row(struct row_sink *sink, const struct value *values) {
  struct packed_rows *rows = (struct packed_rows *)sink;
  if (rows->row_count++)
    buffer_append_byte(rows->out, ',');
  else
    end_keys(rows);
  VECTOR_FOR_EACH(column, &rows->kept) {
    struct value cell =
        column->is_shared ? share(rows, values[column->index]) : values[column->index];
    buffer_append_byte(rows->out, column == rows->kept.items ? '[' : ',');
    json_append_value(rows->out, &cell);
  }
  buffer_append_byte(rows->out, ']');
}

// ---- The answer

static bool write_answer(struct request *request, bool shares_texts, struct buffer *out) {
  const struct question *question = request->question;
  struct packed_rows rows = {{begin_rows, add_row}, question, out, .shares_texts = shares_texts};
  buffer_append_string(out, question->has_no_rows ? "{" : "{\"rows\": {\"keys\": [");
  bool answered = question_answer(request, &rows.sink);
  if (!question->has_no_rows && !rows.row_count)
    end_keys(&rows);
  buffer_append_string(out, question->has_no_rows ? "" : "]}");
  VECTOR_FREE(&rows.kept);
  map_free(&rows.text_numbers);
  json_append_member(out, "omitted", value_integer(request->notes.omitted));
  request_put(request, "hidden", value_integer(request->notes.hidden));
  request_put(request, "title", value_text(request->notes.title));
  json_append_strings(request_member(request, "warnings"), &request->notes.warnings);
  buffer_append(out, request->members.bytes, request->members.length);
  buffer_append_string(out, "}\n");
  return answered;
}

enum answer_form page_answer(const struct viewer *viewer, const char *name,
                             const string_list *parameters, struct buffer *out) {
  const struct question *question = question_find(name);
  if (!question || question->is_local)
    return ANSWER_UNKNOWN;
  struct error error = {0};
  SCOPED(request) request = {
      question,
      .databases = {viewer->databases[OLD], viewer->databases[NEW]},
      .audience = FOR_THE_PAGE,
      .default_limit = question->page_rows    ? question->page_rows
                       : question->table_rows ? viewer->table_rows
                                              : 0,
      .replay = viewer->replay,
      .scratch = viewer->scratch,
      .sharing = viewer->sharing,
      .error = &error,
  };
  bool answered = read_parameters(&request, parameters) && question_check(&request) &&
                  write_answer(&request, viewer->shares_texts, out);
  if (!answered) {
    out->length = 0;
    buffer_append_string(out, "{\"error\": ");
    json_append_string(out, arena_format(&request.notes.arena, "%s%s", error.message, error.lines));
    buffer_append_string(out, "}\n");
  } else if (question->is_plain_text) {
    out->length = 0;
    buffer_append(out, request.text.bytes, request.text.length);
  }
  return answered && question->is_plain_text ? ANSWER_TEXT : ANSWER_JSON;
}
