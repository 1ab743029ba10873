// Any layout of a remark, through libyaml's events. Keys that LLVM does not have are passed over.
#include "formats/yaml_document.h"

#include <stdio.h>
#include <yaml.h>

enum { MAX_NESTING = 16 };

struct parser {
  yaml_parser_t yaml;
  yaml_event_t event; // the current one
  struct yaml_document *document;
  struct yaml_problem *problem;
};

PRINTF_LIKE(2) static bool fail(struct parser *parser, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(parser->problem->cause, sizeof parser->problem->cause, format, arguments);
  va_end(arguments);
  parser->problem->line = parser->event.start_mark.line;
  return false;
}

static bool advance(struct parser *parser) {
  yaml_event_delete(&parser->event);
  if (yaml_parser_parse(&parser->yaml, &parser->event))
    return true;
  fail(parser, "not YAML: %s", parser->yaml.problem ? parser->yaml.problem : "out of memory");
  parser->problem->line = parser->yaml.problem_mark.line;
  return false;
}

static bool read_text(struct parser *parser, const char *what, struct slice *text) {
  if (parser->event.type != YAML_SCALAR_EVENT)
    return fail(parser, "%s is not text", what);
  const char *bytes = (const char *)parser->event.data.scalar.value;
  size_t length = strlen(bytes);
  *text = (struct slice){arena_copy(&parser->document->arena, bytes, length), length};
  return true;
}

static bool read_number(struct parser *parser, const char *what, uint64_t most, uint64_t *number) {
  struct slice text = {0};
  if (!read_text(parser, what, &text))
    return false;
  bool valid = text.length > 0;
  *number = 0;
  for (size_t i = 0; valid && i < text.length; i++) {
    unsigned digit = (unsigned)(text.bytes[i] - '0');
    valid = digit <= 9 && *number <= (most - digit) / 10;
    *number = *number * 10 + digit;
  }
  return valid || fail(parser, "%s is '%.40s', not a number", what, text.bytes);
}

static bool skip_value(struct parser *parser) {
  for (int depth = 0;;) {
    yaml_event_type_t type = parser->event.type;
    depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
    depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
    if (depth > MAX_NESTING)
      return fail(parser, "nested more than %d deep", MAX_NESTING);
    if (!depth || !advance(parser))
      return !depth;
  }
}

// Calls `member` at the value of each key of the map that starts here.
static bool read_map(struct parser *parser, const char *what, void *target,
                     bool (*member)(struct parser *, struct slice key, void *target)) {
  if (parser->event.type != YAML_MAPPING_START_EVENT)
    return fail(parser, "%s is not a map", what);
  for (struct slice key = {0}; advance(parser);) {
    if (parser->event.type == YAML_MAPPING_END_EVENT)
      return true;
    if (!read_text(parser, "a key", &key) || !advance(parser) || !member(parser, key, target))
      break;
  }
  return false;
}

static bool place_member(struct parser *parser, struct slice key, void *target) {
  struct remark_place *place = target;
  if (slice_is(key, "File"))
    return read_text(parser, "File", &place->file);
  bool is_line = slice_is(key, "Line");
  if (!is_line && !slice_is(key, "Column"))
    return skip_value(parser);
  uint64_t number = 0;
  bool read = read_number(parser, key.bytes, UINT32_MAX, &number);
  *(is_line ? &place->line : &place->column) = (uint32_t)number;
  return read;
}

static bool read_place(struct parser *parser, struct remark_place *place) {
  return read_map(parser, "DebugLoc", place, place_member) &&
         (place->file.bytes || fail(parser, "DebugLoc has no File"));
}

static bool argument_member(struct parser *parser, struct slice key, void *target) {
  struct remark_argument *argument = target;
  if (slice_is(key, "DebugLoc") && parser->event.type == YAML_MAPPING_START_EVENT)
    return read_place(parser, &argument->place);
  if (argument->key.bytes)
    return fail(parser, "an argument has more than one key");
  argument->key = key;
  return read_text(parser, "an argument", &argument->value);
}

static bool read_arguments(struct parser *parser) {
  if (parser->event.type == YAML_SCALAR_EVENT && !parser->event.data.scalar.length)
    return true;
  if (parser->event.type != YAML_SEQUENCE_START_EVENT)
    return fail(parser, "Args is not a list");
  while (advance(parser)) {
    if (parser->event.type == YAML_SEQUENCE_END_EVENT)
      return true;
    struct remark_argument argument = {0};
    if (!read_map(parser, "an argument", &argument, argument_member))
      break;
    if (!argument.key.bytes)
      return fail(parser, "an argument has no key");
    VECTOR_PUSH(&parser->document->arguments, argument);
  }
  return false;
}

static bool remark_member(struct parser *parser, struct slice key, void *target) {
  struct remark *remark = target;
  struct slice *text = slice_is(key, "Pass")       ? &remark->pass
                       : slice_is(key, "Name")     ? &remark->name
                       : slice_is(key, "Function") ? &remark->symbol
                                                   : NULL;
  if (text)
    return text->bytes ? fail(parser, "%s is given twice", key.bytes)
                       : read_text(parser, key.bytes, text);
  if (slice_is(key, "DebugLoc"))
    return read_place(parser, &remark->place);
  if (slice_is(key, "Args"))
    return read_arguments(parser);
  if (!slice_is(key, "Hotness"))
    return skip_value(parser);
  remark->has_hotness = true;
  return read_number(parser, "Hotness", UINT64_MAX, &remark->hotness);
}

static bool read_remark(struct parser *parser, struct remark *remark) {
  if (parser->event.type != YAML_MAPPING_START_EVENT)
    return fail(parser, "not a remark");
  const char *tag = (const char *)parser->event.data.mapping_start.tag;
  remark->type = tag && tag[0] == '!' ? remark_type_of_tag(slice_of(tag + 1)) : REMARK_TYPES;
  if (remark->type == REMARK_TYPES)
    return fail(parser, "not a remark: its tag is '%.40s'", tag ? tag : "");
  if (!read_map(parser, "a remark", remark, remark_member))
    return false;
  const char *missing = !remark->pass.bytes     ? "Pass"
                        : !remark->name.bytes   ? "Name"
                        : !remark->symbol.bytes ? "Function"
                                                : NULL;
  if (missing) {
    fail(parser, "the remark has no %s", missing);
    parser->problem->line = 0;
    return false;
  }
  remark->arguments = parser->document->arguments.items;
  remark->argument_count = parser->document->arguments.count;
  for (int ends = 0; ends < 2; ends++) // of the document, and of the text
    if (!advance(parser))
      return false;
  return parser->event.type == YAML_STREAM_END_EVENT || fail(parser, "text after the remark");
}

static enum yaml_result read_stream(struct parser *parser) {
  for (int starts = 0; starts < 3; starts++) { // of the text, the document and its content
    if (!advance(parser))
      return YAML_DAMAGED;
    if (parser->event.type == YAML_STREAM_END_EVENT)
      return YAML_EMPTY;
  }
  if (parser->event.type == YAML_SCALAR_EVENT && !parser->event.data.scalar.length &&
      !parser->event.data.scalar.tag)
    return YAML_EMPTY;
  return read_remark(parser, &parser->document->remark) ? YAML_REMARK : YAML_DAMAGED;
}

enum yaml_result yaml_read_general(struct yaml_document *document, struct slice text,
                                   struct yaml_problem *problem) {
  struct parser parser = {.document = document, .problem = problem};
  document->remark = (struct remark){0};
  document->arguments.count = 0;
  arena_free(&document->arena);
  if (!yaml_parser_initialize(&parser.yaml))
    memory_exhausted();
  yaml_parser_set_encoding(&parser.yaml, YAML_UTF8_ENCODING);
  yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)text.bytes, text.length);
  enum yaml_result result = read_stream(&parser);
  if (parser.yaml.error == YAML_READER_ERROR) // which has an offset in place of a line
    for (size_t i = problem->line = 0; i < parser.yaml.problem_offset && i < text.length; i++)
      problem->line += text.bytes[i] == '\n';
  yaml_event_delete(&parser.event);
  yaml_parser_delete(&parser.yaml);
  return result;
}

void yaml_document_free(struct yaml_document *document) {
  VECTOR_FREE(&document->arguments);
  VECTOR_FREE(&document->argument_ids);
  arena_free(&document->arena);
  memset(document->known, 0, sizeof document->known);
}
