#include "model/loop_lines.h"

#include <ctype.h>

enum { TAB = 8 };

struct line_shape {
  uint32_t indent;
  enum {
    LINE_IGNORED, // blank, a comment, a label or a directive, which may stand anywhere
    LINE_PLAIN,
    LINE_LOOP,
    LINE_OPENS,  // with a brace
    LINE_CLOSES, // with a bracket of any kind
  } kind;
  bool reopens; // it ends with "{"
};

static bool is_word_byte(char byte) {
  return isalnum((unsigned char)byte) || byte == '_';
}

static bool has_loop_keyword(struct slice code) {
  static const char *const keywords[] = {"for", "while", "do", "loop"};
  for (size_t start = 0, end; start < code.length; start = end + 1) {
    for (end = start; end < code.length && is_word_byte(code.bytes[end]);)
      end++;
    bool stands_alone = end == code.length || strchr(" \t({", code.bytes[end]);
    for (size_t i = 0; stands_alone && i < COUNT_OF(keywords); i++)
      if (slice_is((struct slice){code.bytes + start, end - start}, keywords[i]))
        return !start || !strchr(".>&*", code.bytes[start - 1]);
  }
  return false;
}

// Up to its first comment or string, and without the spaces at its end.
static struct slice code_of(struct slice text) {
  size_t length = 0;
  while (length < text.length && text.bytes[length] != '"' &&
         !(text.bytes[length] == '/' && length + 1 < text.length &&
           strchr("/*", text.bytes[length + 1])))
    length++;
  length += length < text.length && text.bytes[length] == '"';
  while (length && isspace((unsigned char)text.bytes[length - 1]))
    length--;
  return (struct slice){text.bytes, length};
}

static bool is_label(struct slice code) {
  size_t length = 0;
  while (length < code.length && is_word_byte(code.bytes[length]))
    length++;
  return length + 1 == code.length && code.bytes[length] == ':' && !slice_is(code, "else:");
}

void loop_lines_add(struct loop_lines *loops, struct slice line) {
  struct line_shape shape = {0};
  for (; line.length && (*line.bytes == ' ' || *line.bytes == '\t'); line.bytes++, line.length--)
    shape.indent += *line.bytes == ' ' ? 1 : TAB - shape.indent % TAB;
  struct slice code = code_of(line);
  if (code.length && code.bytes[0] != '#' && !is_label(code)) {
    shape.reopens = code.bytes[code.length - 1] == '{';
    shape.kind = strchr("})]", code.bytes[0]) ? LINE_CLOSES
                 : has_loop_keyword(code)     ? LINE_LOOP
                 : code.bytes[0] == '{'       ? LINE_OPENS
                                              : LINE_PLAIN;
  }
  VECTOR_PUSH(&loops->shapes, shape);
}

static uint32_t last_line_of(const struct loop_lines *loops, uint32_t first) {
  uint32_t last = first, indent = loops->shapes.items[first - 1].indent;
  for (uint32_t line = first + 1; line <= loops->shapes.count; line++) {
    const struct line_shape *shape = &loops->shapes.items[line - 1];
    if (shape->kind == LINE_IGNORED)
      continue;
    if (shape->indent < indent ||
        (shape->indent == indent && shape->kind != LINE_OPENS && shape->kind != LINE_CLOSES))
      break;
    last = line;
    if (shape->indent == indent && shape->kind == LINE_CLOSES && !shape->reopens)
      break;
  }
  return last;
}

struct line_range loop_lines_around(const struct loop_lines *loops, uint32_t line) {
  if (!line || line > loops->shapes.count)
    return (struct line_range){line, line};
  uint32_t inner = UINT32_MAX; // only what is indented less than this can hold the line
  for (uint32_t first = line; first && inner; first--) {
    const struct line_shape *shape = &loops->shapes.items[first - 1];
    if (shape->kind == LINE_IGNORED || shape->indent >= inner)
      continue;
    if (shape->kind == LINE_LOOP)
      return (struct line_range){first, last_line_of(loops, first)};
    // A brace on a line of its own belongs to a statement at its own depth.
    inner = shape->indent + (shape->kind == LINE_OPENS || shape->kind == LINE_CLOSES);
  }
  return (struct line_range){line, last_line_of(loops, line)};
}

bool loop_lines_starts_on(const struct loop_lines *loops, uint32_t line) {
  return line - 1 < loops->shapes.count && loops->shapes.items[line - 1].kind == LINE_LOOP;
}
