#include "base/json.h"

#include "base/text.h"

#include <math.h>

void json_append_string(struct buffer *out, const char *text) {
  buffer_append_byte(out, '"');
  for (const char *end = text + strlen(text); text < end;) {
    size_t plain = text_span_plain(text, (size_t)(end - text), '"', '\\');
    buffer_append(out, text, plain);
    if ((text += plain) == end)
      break;
    uint32_t character = text_next_character(&text);
    if (character == '"' || character == '\\')
      buffer_format(out, "\\%c", (char)character);
    else if (character == '\n' || character == '\t')
      buffer_append_string(out, character == '\n' ? "\\n" : "\\t");
    else if (character < 0xa0) // JSON is often printed to a terminal
      buffer_format(out, "\\u%04x", character);
    else
      text_append_character(out, character);
  }
  buffer_append_byte(out, '"');
}

static void append_integer(struct buffer *out, int64_t integer) {
  if (integer < 0)
    buffer_append_byte(out, '-');
  buffer_append_digits(out, integer < 0 ? -(uint64_t)integer : (uint64_t)integer, 10);
}

void json_append_bare(struct buffer *out, const struct value *value) {
  if (value->type == VALUE_BOOLEAN)
    buffer_append_string(out, value->integer ? "true" : "false");
  else if (value->type == VALUE_INTEGER)
    append_integer(out, value->integer);
  else if (value->type == VALUE_REAL)
    buffer_format(out, "%.15g", value->real);
  else
    for (size_t i = 0; i < value->length; i++)
      buffer_format(out, "%02x", (unsigned char)value->text[i]);
}

void json_append_value(struct buffer *out, const struct value *value) {
  if (value->type == VALUE_NULL || (value->type == VALUE_REAL && !isfinite(value->real))) {
    buffer_append_string(out, "null");
  } else if (value->type == VALUE_TEXT) {
    json_append_string(out, value->text);
  } else if (value->type == VALUE_JSON) {
    buffer_append_string(out, value->text);
  } else if (value->type == VALUE_BLOB) {
    buffer_append_byte(out, '"');
    json_append_bare(out, value);
    buffer_append_byte(out, '"');
  } else {
    json_append_bare(out, value);
  }
}

void json_append_member(struct buffer *out, const char *key, struct value value) {
  if (out->length && out->bytes[out->length - 1] != '{')
    buffer_append(out, ", ", 2);
  json_append_string(out, key);
  buffer_append(out, ": ", 2);
  json_append_value(out, &value);
}

void json_append_strings(struct buffer *out, const string_list *strings) {
  buffer_append_byte(out, '[');
  for (size_t i = 0; i < strings->count; i++) {
    buffer_append_string(out, i ? ", " : "");
    json_append_string(out, strings->items[i]);
  }
  buffer_append_byte(out, ']');
}
