#include "front/mcp/tools.h"

#include "base/text.h"
#include "front/mcp/tool_notes.h"

#include <ctype.h>

const char *tool_name(struct arena *arena, const struct question *question) {
  if (!question->command)
    return question->usage ? question->name : NULL;
  char *name = arena_format(arena, "%s_%s", question->command, question->selected_by);
  for (char *dash = name; (dash = strchr(dash, '-'));)
    *dash = '_';
  return name;
}

const struct question *tool_find(const char *name) {
  SCOPED(arena) arena = {0};
  for (const struct question *const *question = questions; *question; question++) {
    const char *own = tool_name(&arena, *question);
    if (own && strcmp(own, name) == 0)
      return *question;
  }
  return NULL;
}

bool tool_skips_tries(const struct question *question, const struct mcp_options *options) {
  return question->effect == COMPILES_TO_TRY && options->allows < COMPILES;
}

static enum question_effect effect_of(const struct question *question,
                                      const struct mcp_options *options) {
  return tool_skips_tries(question, options) ? ONLY_READS : question->effect;
}

const char *tool_missing_option(const struct question *question,
                                const struct mcp_options *options) {
  if (effect_of(question, options) <= options->allows)
    return NULL;
  return question->effect == RUNS_COMMANDS ? "--allow-run" : "--allow-compile";
}

// ---- Parameters

static const struct parameter one_recording[] = {
    {"input", "FILE", .help = "another recording than the server's"}, {0}};

static const struct parameter two_recordings[] = {
    {"old", "FILE", "the recording before the change", .is_required = true},
    {"new", "FILE", .help = "the recording after it (default: the server's)"},
    {0}};

// These come before `row_parameters`, whose help for "limit" is that of the command line.
static const struct parameter paging[] = {
    {"limit", "N", "at most N rows (default: 10); 0 for as many as fit a page", .is_number = true},
    {"columns", "KEY", "only these keys of each row", .repeats = true},
    {"text-offset", "N", "go on with a text that was cut; `next` has the value", .is_number = true},
    {0}};

static bool is_offered(const struct parameter *parameter, const struct question *question,
                       const struct mcp_options *options) {
  const char *name = parameter->name;
  // The tool's name stands for the flag that selects a mode.
  if (!parameter->placeholder && question->selected_by && strcmp(name, question->selected_by) == 0)
    return false;
  if (strcmp(name, "quiet") == 0)
    return false;
  if (tool_skips_tries(question, options) &&
      text_is_listed(" try whole-module time-limit ", name, strlen(name)))
    return false;
  // Most local parameters name a file to write. A tool that runs any command can write one anyway.
  return !parameter->is_local || question->effect == RUNS_COMMANDS || strcmp(name, "input") == 0;
}

const struct parameter *tool_parameters(struct arena *arena, const struct question *question,
                                        const struct mcp_options *options) {
  bool has_pages = tool_has_pages(question);
  const struct parameter *lists[] = {question->parameters,
                                     question->input == READS_A_RECORDING      ? one_recording
                                     : question->input == READS_TWO_RECORDINGS ? two_recordings
                                                                               : NULL,
                                     has_pages ? paging : NULL, has_pages ? row_parameters : NULL};
  SCOPED_VECTOR(struct parameter) all = {0};
  VECTOR_PUSH(&all, (struct parameter){0});
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    for (const struct parameter *each = lists[i]; each && each->name; each++) {
      if (!is_offered(each, question, options) || parameter_find(all.items, each->name))
        continue;
      *VECTOR_LAST(&all) = *each;
      VECTOR_LAST(&all)->is_required |=
          question->selected_by && strcmp(each->name, question->selected_by) == 0;
      VECTOR_PUSH(&all, (struct parameter){0});
    }
  }
  size_t size = all.count * sizeof *all.items;
  return memcpy(arena_allocate(arena, size), all.items, size);
}

// ---- Schemas

static void append_key(struct buffer *out, const char *key) {
  buffer_append_string(out, out->bytes[out->length - 1] == '{' ? "" : ", ");
  json_append_string(out, key);
  buffer_append_string(out, ": ");
}

static void append_type(struct buffer *out, const struct parameter *parameter) {
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) choices = {0};
  buffer_append_string(out, parameter->is_number     ? "\"type\": \"integer\", \"minimum\": 0"
                            : parameter->placeholder ? "\"type\": \"string\""
                                                     : "\"type\": \"boolean\"");
  for (char *rest = arena_string(&arena, parameter->choices); rest;)
    VECTOR_PUSH(&choices, strsep(&rest, " "));
  if (choices.count) {
    append_key(out, "enum");
    json_append_strings(out, &choices);
  }
}

static void append_input_schema(struct buffer *out, const struct parameter *parameters) {
  SCOPED_LIST(string_list) required = {0};
  buffer_append_string(out, "{\"type\": \"object\", \"properties\": {");
  for (const struct parameter *each = parameters; each->name; each++) {
    bool is_array = each->is_list || each->repeats;
    append_key(out, each->name);
    buffer_append_string(out, is_array ? "{\"type\": \"array\", \"items\": {" : "{");
    append_type(out, each);
    buffer_append_string(out, is_array ? "}" : "");
    SCOPED(buffer) help = {0};
    if (each->placeholder && !each->choices) // the help may refer to it, and it may be a unit
      buffer_format(&help, "%s: ", each->placeholder);
    const char *comma = text_after(each->help, "with --") ? strstr(each->help, ", ") : NULL;
    buffer_append_string(&help, comma ? comma + 2 : each->help); // the mode is the tool itself
    json_append_member(out, "description", value_text(buffer_string(&help)));
    buffer_append_byte(out, '}');
    if (each->is_required)
      VECTOR_PUSH(&required, each->name);
  }
  buffer_append_string(out, "}, \"additionalProperties\": false, \"required\": ");
  json_append_strings(out, &required);
  buffer_append_byte(out, '}');
}

static const char *schema_of(const struct column *column) {
  switch (column->type) {
  case COLUMN_TEXT:
  case COLUMN_PROSE:
    return "{\"type\": \"string\"}";
  case COLUMN_BOOLEAN:
    return "{\"type\": \"boolean\"}";
  case COLUMN_JSON: // a long one is cut, and then a string
  case COLUMN_ANY:
    return "{}";
  case COLUMN_REAL:
  case COLUMN_SHARE:
    return "{\"type\": \"number\"}";
  default:
    return "{\"type\": \"integer\"}";
  }
}

static void append_columns(struct buffer *out, struct map *known, const struct column *columns,
                           size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!map_add(known, map_hash_string(columns[i].key, 0)))
      continue;
    append_key(out, columns[i].key);
    buffer_append_string(out, schema_of(&columns[i]));
  }
}

// A row has no member for a null, and its columns depend on "by", so none is required.
static void append_output_schema(struct buffer *out, const struct question *question) {
  SCOPED(map) known = {0};
  SCOPED(arena) arena = {0};
  buffer_append_string(out, "{\"type\": \"object\", \"properties\": {\"warnings\": {\"type\": "
                            "\"array\", \"items\": {\"type\": \"string\"}}");
  if (!question->has_no_rows) {
    buffer_append_string(out, ", \"omitted\": {\"type\": \"integer\"}, \"next\": {\"type\": "
                              "\"object\"}, \"rows\": {\"type\": \"array\", \"items\": "
                              "{\"type\": \"object\", \"properties\": {");
    append_columns(out, &known, question->columns, question->column_count);
    const struct parameter *by = parameter_find(question->parameters, "by");
    char *rest = question->columns_by ? arena_string(&arena, by->choices) : NULL;
    struct column columns[MOST_QUESTION_COLUMNS];
    for (size_t choice = 0; strsep(&rest, " "); choice++)
      append_columns(out, &known, columns, question->columns_by(choice, columns));
    buffer_append_string(out, "}}}");
  }
  buffer_append_string(out, "}, \"required\": [\"warnings\"]}");
}

// ---- The list

static void append_description(struct buffer *out, const struct question *question,
                               const struct mcp_options *options) {
  static const char *const marks[] = {[ONLY_READS] = "",
                                      [COMPILES_TO_TRY] =
                                          " It compiles code again, in a scratch folder.",
                                      [COMPILES] = " It compiles code again, in a scratch folder.",
                                      [RUNS_COMMANDS] = " It runs commands as the user."};
  const struct tool_note *note = tool_note_of(question);
  buffer_format(out, "%c%s.%s", toupper(question->purpose[0]), question->purpose + 1,
                marks[effect_of(question, options)]);
  if (tool_skips_tries(question, options))
    buffer_append_string(out, " This server compiles nothing, so it makes no experiments.");
  if (note->details) {
    buffer_format(out, "\n\n%s", note->details);
  } else if (question->details) { // without the examples, which are command lines
    const char *examples = strstr(question->details, "Examples:");
    size_t length = examples ? (size_t)(examples - question->details) : strlen(question->details);
    buffer_format(out, "\n\n%.*s", (int)length, question->details);
  }
  out->length = text_trim_end(out->bytes);
  if (note->left_out)
    buffer_format(out, "\n\nOnly if `columns` asks for them, rows have:%s", note->left_out);
  out->length = text_trim_end(out->bytes);
}

static void append_tool(struct buffer *out, const char *name, const struct question *question,
                        const struct mcp_options *options) {
  SCOPED(arena) arena = {0};
  enum question_effect effect = effect_of(question, options);
  buffer_append_byte(out, '{');
  json_append_member(out, "name", value_text(name));
  json_append_member(out, "description",
                     value_text(ARENA_TEXT(&arena, append_description, question, options)));
  append_key(out, "inputSchema");
  append_input_schema(out, tool_parameters(&arena, question, options));
  append_key(out, "outputSchema");
  append_output_schema(out, question);
  buffer_append_string(out, ", \"annotations\": {");
  json_append_member(out, "readOnlyHint", value_boolean(effect == ONLY_READS));
  json_append_member(out, "destructiveHint", value_boolean(effect == RUNS_COMMANDS));
  json_append_member(out, "openWorldHint", value_boolean(effect == RUNS_COMMANDS));
  buffer_append_string(out, "}}");
}

void tools_append(struct buffer *out, const struct mcp_options *options) {
  SCOPED(arena) arena = {0};
  buffer_append_byte(out, '[');
  for (const struct question *const *question = questions; *question; question++) {
    const char *name = tool_name(&arena, *question);
    if (!name || tool_missing_option(*question, options))
      continue;
    buffer_append_string(out, out->bytes[out->length - 1] == '[' ? "" : ", ");
    append_tool(out, name, *question, options);
  }
  buffer_append_byte(out, ']');
}
