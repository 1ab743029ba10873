#include "ask/request.h"

#include "ask/function_list.h"
#include "ask/question.h"
#include "base/text.h"
#include "model/hotness.h"

#include <errno.h>
#include <limits.h>

const struct parameter *parameter_find(const struct parameter *list, const char *name) {
  for (; list && list->name; list++)
    if (strcmp(list->name, name) == 0)
      return list;
  return NULL;
}

void request_free(struct request *request) {
  VECTOR_FREE(&request->arguments);
  VECTOR_FREE(&request->next);
  buffer_free(&request->members);
  buffer_free(&request->text);
  short_columns_free(&request->short_columns);
  short_columns_free(&request->member_table.short_columns);
  row_notes_free(&request->notes);
}

// ---- Arguments

void request_add(struct request *request, const char *name, const char *value) {
  VECTOR_PUSH(&request->arguments, (struct argument){name, value});
}

const char *request_text_or(const struct request *request, const char *name,
                            const char *otherwise) {
  VECTOR_FOR_EACH(argument, &request->arguments)
    otherwise = strcmp(argument->name, name) == 0 ? argument->value : otherwise;
  return otherwise;
}

const char *request_text(const struct request *request, const char *name) {
  return request_text_or(request, name, NULL);
}

int64_t request_number(const struct request *request, const char *name, int64_t otherwise,
                       int64_t most) {
  const char *text = request_text(request, name);
  if (!text)
    return otherwise;
  uint64_t number = strtoull(text, NULL, 10);
  return number < (uint64_t)most ? (int64_t)number : most;
}

size_t request_choice(const struct request *request, const char *name, size_t otherwise) {
  const char *value = request_text(request, name);
  const char *at = parameter_find(request->question->parameters, name)->choices;
  for (size_t position = 0; value && *at; position++, at += *at == ' ') {
    struct slice choice = {at, strcspn(at, " ")};
    if (slice_is(choice, value))
      return position;
    at += choice.length;
  }
  return otherwise;
}

int64_t request_id(const struct request *request, const char *name) {
  const char *text = request_text_or(request, name, ""), *sign = strchr(text, '#');
  return strtoll(sign ? sign + 1 : text, NULL, 10);
}

const char **request_all(struct request *request, const char *name, bool splits) {
  struct arena *arena = &request->notes.arena;
  SCOPED_LIST(string_list) all = {0};
  VECTOR_FOR_EACH(argument, &request->arguments) {
    char *rest = strcmp(argument->name, name) == 0 ? arena_string(arena, argument->value) : NULL;
    while (rest)
      VECTOR_PUSH(&all, strsep(&rest, splits ? "," : ""));
  }
  VECTOR_PUSH(&all, NULL);
  size_t size = all.count * sizeof *all.items;
  return (const char **)memcpy(arena_allocate(arena, size), (void *)all.items, size);
}

bool request_is_arranged(const struct request *request) {
  return request_text(request, "sort") || request_text(request, "filter") ||
         request_text(request, "offset");
}

bool request_misuse(struct request *request, const char *format, ...) {
  char complaint[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(complaint, sizeof complaint, format, arguments);
  va_end(arguments);
  request->is_misuse = true;
  return error_set(request->error, "%s", complaint);
}

static bool check_value(struct request *request, const struct parameter *parameter,
                        const char *value) {
  if (parameter->is_number) {
    errno = 0;
    char *end;
    (void)strtoull(value, &end, 10);
    return (!errno && !value[strspn(value, "0123456789")]) ||
           request_misuse(request, "--%s takes a number, not '%s'", parameter->name, value);
  }
  struct arena *arena = &request->notes.arena;
  const char *listed = NULL; // becomes "a, b or c"
  for (char *rest = arena_string(arena, parameter->choices); rest;) {
    const char *choice = strsep(&rest, " ");
    if (strcmp(choice, value) == 0)
      return true;
    listed = listed ? arena_format(arena, "%s%s %s", listed, rest ? "," : " or", choice) : choice;
  }
  return !listed ||
         request_misuse(request, "--%s takes %s, not '%s'", parameter->name, listed, value);
}

bool request_check_values(struct request *request, const struct parameter *parameters) {
  for (const struct parameter *parameter = parameters; parameter && parameter->name; parameter++)
    for (const char **value = request_all(request, parameter->name, parameter->is_list); *value;
         value++)
      if (!check_value(request, parameter, *value))
        return false;
  return true;
}

// ---- Shared parameters

struct filters request_filters(const struct request *request) {
  return (struct filters){request_text(request, "pass"), request_text(request, "function"),
                          request_text(request, "module")};
}

struct replay_options request_replay(const struct request *request) {
  struct replay_options options = request->replay;
  options.seconds = (unsigned)request_number(request, "time-limit", options.seconds, UINT_MAX);
  return options;
}

struct history_request request_history(struct request *request) {
  struct subject_request subject = {request_text(request, "function"),
                                    request_text(request, "module"),
                                    request_text(request, "phase")};
  // An id names one row of `function`, but under LTO a history spans two: pre-link and link.
  if (subject.function && request->database && text_after(subject.function, FUNCTION_BY_ID))
    subject.function = function_as_subject(request->database, request_id(request, "function"),
                                           &request->notes.arena)
                           .function;
  return (struct history_request){subject, request_replay(request)};
}

struct place_filter request_place(struct request *request) {
  const char *text = request_text(request, "file");
  return text ? place_parse(&request->notes.arena, text) : (struct place_filter){0};
}

bool request_check_place(struct request *request) {
  struct place_filter place = request_place(request);
  return place.first_line <= place.last_line ||
         request_misuse(request, "in '%s', the last line is before the first",
                        request_text(request, "file"));
}

struct remark_filters request_remark_filters(struct request *request) {
  const char *min_hotness = request_text(request, "min-hotness");
  struct remark_filters filters = {
      .place = request_place(request),
      .pass = request_text(request, "pass"),
      .name = request_text(request, "name"),
      .function = request_text(request, "function"),
      .module = request_text(request, "module"),
      .phase = request_text(request, "phase"),
      .has_min_hotness = min_hotness != NULL,
      .min_hotness = min_hotness ? strtoull(min_hotness, NULL, 10) : 0, // it may need all 64 bits
      .min_samples = (uint64_t)request_number(request, "min-samples", 0, INT64_MAX),
      .show_hidden = request_text(request, "hidden") != NULL,
      .as_made = request_text(request, "all") != NULL,
  };
  for (const char **kind = request_all(request, "kind", true); *kind; kind++)
    remark_filters_add_kind(&filters, slice_of(*kind));
  return filters;
}

// ---- Writing the answer

size_t request_limit(struct request *request, size_t count) {
  size_t sent = request->arranger.matched, room = sent < request->limit ? request->limit - sent : 0;
  size_t shown = request->limit && room < count ? room : count;
  request->notes.omitted += (int64_t)(count - shown);
  return shown;
}

void request_send_all(struct request *request, sqlite3_stmt *row, struct row_sink *sink) {
  struct value values[MOST_QUESTION_COLUMNS];
  while (database_next(request->database, row)) {
    for (int i = 0; i < sqlite3_column_count(row); i++)
      values[i] = column_value(row, i, NULL);
    sink->row(sink, values);
  }
}

struct buffer *request_member(struct request *request, const char *key) {
  buffer_format(&request->members, ", \"%s\": ", key);
  return &request->members;
}

void request_put(struct request *request, const char *key, struct value value) {
  json_append_value(request_member(request, key), &value);
}

static void begin_member_table(struct row_sink *sink, const struct column *columns, size_t count) {
  struct member_table *table = (struct member_table *)sink;
  table->columns = columns;
  table->column_count = count;
}

// Each row overwrites the closing "]" and writes a new one, so the sink needs no finish step.
static void add_member_row(struct row_sink *sink, const struct value *values) {
  struct member_table *table = (struct member_table *)sink;
  struct buffer *out = table->out;
  out->length--;
  buffer_append_string(out, out->bytes[out->length - 1] == '[' ? "{" : ", {");
  for (size_t i = 0; i < table->column_count; i++)
    json_append_member(out, table->columns[i].key, values[i]);
  buffer_append_string(out, "}]");
}

struct row_sink *request_table(struct request *request, const char *key) {
  buffer_append_string(request_member(request, key), "[]");
  struct member_table *table = &request->member_table;
  table->sink = (struct row_sink){begin_member_table, add_member_row};
  table->out = &request->members;
  if (request->audience != FOR_THE_PAGE)
    return &table->sink;
  short_columns_start(&table->short_columns, NULL, 0, &table->sink);
  return &table->short_columns.sink;
}

void request_append_number(struct buffer *out, int64_t number) {
  if (out->length && out->bytes[out->length - 1] != '[')
    buffer_append_byte(out, ',');
  json_append_bare(out, &(struct value){VALUE_INTEGER, .integer = number});
}

void request_note_samples(struct request *request) {
  struct database *database = request->database;
  const char *overview = hotness_overview(database, &request->notes.arena);
  if (!overview)
    return;
  if (request->audience == FOR_A_TERMINAL)
    request->notes.title = overview;
  else if (SQL_RUN(database, "SELECT 1 FROM sample WHERE unattributed NOT NULL LIMIT 1"))
    VECTOR_PUSH(&request->notes.warnings, overview);
  hotness_warnings(database, &request->notes);
}

void request_suggest(struct request *request, const char *const words[]) {
  request->next.count -= request->next.count > 0; // drop the terminating NULL
  for (; *words; words++)
    VECTOR_PUSH(&request->next, arena_string(&request->notes.arena, *words));
  VECTOR_PUSH(&request->next, NULL);
}

void request_suggest_again(struct request *request, const char *name) {
  if (request_text(request, name))
    SUGGEST(request, arena_format(&request->notes.arena, "--%s", name),
            request_text(request, name));
}
