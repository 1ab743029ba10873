#include "front/mcp/call.h"

#include "base/subprocess.h"
#include "front/export/bisect_repro.h"
#include "front/mcp/page.h"
#include "front/mcp/tool_notes.h"
#include "store/reader.h"

enum { DEFAULT_ROWS = 10, MOST_ROWS = 1000 }; // more than that never fit a page

#define NEEDS_COMPILING "start the server with `optscope mcp --allow-compile`"

// ---- Arguments

static bool add_value(struct request *request, const struct parameter *parameter, yajl_val value) {
  const char *text = YAJL_IS_NUMBER(value) ? YAJL_GET_NUMBER(value) : rpc_text(value);
  if (!parameter->placeholder && !YAJL_IS_TRUE(value) && !YAJL_IS_FALSE(value))
    return request_misuse(request, "'%s' takes true or false", parameter->name);
  if (parameter->placeholder && !text)
    return request_misuse(request, "'%s' takes %s", parameter->name,
                          parameter->is_number ? "a number" : "a string");
  if (!YAJL_IS_FALSE(value))
    request_add(request, parameter->name, text ? text : "");
  return true;
}

static bool refuse_unknown(struct request *request, const struct parameter *parameters,
                           const char *name) {
  SCOPED(buffer) names = {0};
  for (const struct parameter *each = parameters; each->name; each++)
    buffer_format(&names, "%s%s", names.length ? ", " : "", each->name);
  return request_misuse(request, "this tool has no argument '%.100s', only %s", name,
                        buffer_string(&names));
}

static bool read_arguments(struct request *request, yajl_val arguments,
                           const struct parameter *parameters) {
  if (arguments && !YAJL_IS_OBJECT(arguments) && !YAJL_IS_NULL(arguments))
    return request_misuse(request, "the arguments must be an object");
  for (size_t i = 0; YAJL_IS_OBJECT(arguments) && i < arguments->u.object.len; i++) {
    const struct parameter *parameter = parameter_find(parameters, arguments->u.object.keys[i]);
    yajl_val value = arguments->u.object.values[i];
    if (!parameter)
      return refuse_unknown(request, parameters, arguments->u.object.keys[i]);
    if (YAJL_IS_ARRAY(value) && (parameter->is_list || parameter->repeats)) {
      for (size_t item = 0; item < rpc_count(value); item++)
        if (!add_value(request, parameter, value->u.array.values[item]))
          return false;
    } else if (!YAJL_IS_NULL(value) && !add_value(request, parameter, value)) {
      return false;
    }
  }
  for (const struct parameter *each = parameters; each->name; each++)
    if (each->is_required && !request_text(request, each->name))
      return request_misuse(request, "the argument '%s' is missing: %s", each->name, each->help);
  return request_check_values(request, parameters);
}

// What the command line would have said, and the server's options say in its place.
static void add_implied_arguments(struct request *request, const struct mcp_options *options) {
  const struct question *question = request->question;
  if (question->selected_by && !request_text(request, question->selected_by))
    request_add(request, question->selected_by, "");
  if (options->recording && !request_text(request, "input"))
    request_add(request, "input", options->recording);
  if (tool_skips_tries(question, options)) {
    request_add(request, "try", "0");
    row_notes_warn(&request->notes, "no experiments were made; for those, " NEEDS_COMPILING);
  }
  // The lines without remarks would fill page after page.
  const char *file = request_text(request, "file");
  if (parameter_find(question->parameters, "context") && file &&
      !request_place(request).first_line && !request_text(request, "context"))
    request_add(request, "context", "0");
  if (!tool_has_pages(question))
    return;
  int64_t limit = request_number(request, "limit", DEFAULT_ROWS, MOST_ROWS);
  request_add(request, "limit",
              arena_format(&request->notes.arena, "%d", limit ? (int)limit : MOST_ROWS));
}

// ---- The answer

static bool open_recordings(struct request *request, struct database databases[SIDES]) {
  enum question_input input = request->question->input;
  const char *paths[SIDES] = {[NEW] = request_text_or(request, "input", DEFAULT_RECORDING)};
  if (input == READS_TWO_RECORDINGS) {
    paths[OLD] = request_text(request, "old");
    paths[NEW] = request_text_or(request, "new", paths[NEW]);
  }
  for (enum side side = OLD; input != READS_NO_RECORDING && side < SIDES; side++) {
    if (paths[side] && !store_read(&databases[side], paths[side], request->error))
      return false;
    request->database = request->databases[side] = paths[side] ? &databases[side] : NULL;
  }
  return true;
}

static bool write_answer(struct request *request, struct buffer *out) {
  SCOPED(page) page = {.wanted_keys = request_all(request, "columns", true),
                       .text_offset = (size_t)request_number(request, "text-offset", 0, INT32_MAX),
                       .left_out = tool_note_of(request->question)->left_out,
                       .is_unlimited = !tool_has_pages(request->question)};
  if (!question_answer(request, page_start(&page)) || !page_check_keys(&page, request))
    return false;
  if (request->question->suggest) // where there are no rows, it may put the reason in the title
    request->question->suggest(request);
  buffer_append_byte(out, '{');
  if (!request->question->has_no_rows) {
    if (request->notes.title) {
      json_append_member(out, "title", value_text(request->notes.title));
      buffer_append_string(out, ", ");
    }
    page_append(out, &page, request);
    if (request->notes.counts_hidden)
      json_append_member(out, "hidden", value_integer(request->notes.hidden));
    buffer_append_string(out, ", ");
  }
  buffer_append_string(out, "\"warnings\": ");
  json_append_strings(out, &request->notes.warnings);
  buffer_format(out, "%s}", buffer_string(&request->members));
  return true;
}

// The text is always JSON, so whatever a recording holds stays inside a string.
static void append_content(struct buffer *out, const char *json) {
  buffer_append_string(out, "\"content\": [{\"type\": \"text\", \"text\": ");
  json_append_string(out, json);
  buffer_append_string(out, "}]");
}

static void append_failure(struct buffer *out, const char *message, const string_list *warnings) {
  SCOPED(buffer) json = {0};
  buffer_append_byte(&json, '{');
  json_append_member(&json, "error", value_text(message));
  buffer_append_string(&json, ", \"warnings\": ");
  json_append_strings(&json, warnings);
  buffer_append_byte(&json, '}');
  append_content(out, buffer_string(&json));
  buffer_append_string(out, ", \"isError\": true");
}

void call_append_failure(struct buffer *out, const char *message) {
  append_failure(out, message, &(string_list){0});
}

void call_answer(struct buffer *out, const struct question *question, yajl_val arguments,
                 const struct mcp_options *options) {
  struct error error = {0};
  struct database databases[SIDES];
  SCOPED(request) request = {question, .audience = FOR_AN_AGENT, .error = &error};
  SCOPED(buffer) json = {0};
  SCOPED(bisect_extras) extras = {.write_reproducer = export_bisect_repro};
  if (question == question_find("bisect"))
    request.text_form_data = &extras;
  struct arena *arena = &request.notes.arena;
  if (question->effect == ONLY_READS || tool_skips_tries(question, options))
    subprocess_forbid("this tool only reads, and starts no program");
  bool answered = read_arguments(&request, arguments, tool_parameters(arena, question, options));
  if (answered)
    add_implied_arguments(&request, options);
  if (answered && question_check(&request) && open_recordings(&request, databases) &&
      write_answer(&request, &json)) {
    append_content(out, buffer_string(&json));
    buffer_format(out, ", \"structuredContent\": %s", buffer_string(&json));
  } else {
    append_failure(out, arena_format(arena, "%s%s", error.message, error.lines),
                   &request.notes.warnings);
  }
  for (enum side side = OLD; side < SIDES; side++)
    if (request.databases[side])
      database_close(request.databases[side]);
}
