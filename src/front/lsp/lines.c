#include "front/lsp/lines.h"

#include "base/text.h"

void lines_index(struct lines *lines) {
  const char *text = buffer_string(&lines->text), *end = text + lines->text.length;
  lines->starts.count = 0;
  VECTOR_PUSH(&lines->starts, 0);
  for (const char *at = text; (at += strcspn(at, "\r\n")) < end; at++)
    if (*at == '\n' || (*at == '\r' && at[1] != '\n'))
      VECTOR_PUSH(&lines->starts, (size_t)(at + 1 - text));
}

void lines_free(struct lines *lines) {
  buffer_free(&lines->text);
  VECTOR_FREE(&lines->starts);
}

struct slice lines_get(const struct lines *lines, size_t line) {
  const char *text = lines->text.bytes;
  if (line >= lines->starts.count)
    return (struct slice){text + lines->text.length, 0};
  size_t start = lines->starts.items[line];
  size_t end = line + 1 < lines->starts.count ? lines->starts.items[line + 1] : lines->text.length;
  while (end > start && (text[end - 1] == '\n' || text[end - 1] == '\r'))
    end--;
  struct slice whole = {text + start, end - start};
  return line ? whole : text_skip_byte_order_mark(whole);
}

uint64_t lines_hash(struct slice line) {
  unsigned char bits = 0;
  for (size_t i = 0; i < line.length; i++)
    bits |= (unsigned char)line.bytes[i];
  if (bits < 0x80)
    return map_hash(line.bytes, line.length, 0);
  SCOPED(buffer) copy = {0}, converted = {0};
  buffer_append(&copy, line.bytes, line.length);
  text_append_utf8(&converted, buffer_string(&copy));
  return map_hash(converted.bytes, converted.length, 0);
}

// Moves past one character, and returns its length as the client counts it.
static int64_t take_character(const char **at, enum position_encoding encoding) {
  uint32_t character = text_next_character(at);
  if (encoding == COUNTS_UTF8)
    return 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
  return 1 + (encoding == COUNTS_UTF16 && character >= 0x10000);
}

size_t lines_offset(const struct lines *lines, int64_t line, int64_t character,
                    enum position_encoding encoding) {
  if ((uint64_t)line >= lines->starts.count)
    return lines->text.length;
  struct slice text = lines_get(lines, (size_t)line);
  const char *at = lines->text.bytes + lines->starts.items[line];
  while (character > 0 && at < text.bytes + text.length)
    character -= take_character(&at, encoding);
  return (size_t)(at - lines->text.bytes);
}

void lines_append_position(struct buffer *out, const struct lines *lines, size_t line,
                           const char *at, enum position_encoding encoding) {
  long long character = 0;
  for (const char *next = lines->text.bytes + lines->starts.items[line]; next < at;)
    character += take_character(&next, encoding);
  buffer_format(out, "{\"line\": %zu, \"character\": %lld}", line, character);
}

void lines_append_range(struct buffer *out, const struct lines *lines, size_t line,
                        struct slice part, enum position_encoding encoding) {
  buffer_append_string(out, "{\"start\": ");
  lines_append_position(out, lines, line, part.bytes, encoding);
  buffer_append_string(out, ", \"end\": ");
  lines_append_position(out, lines, line, part.bytes + part.length, encoding);
  buffer_append_byte(out, '}');
}
