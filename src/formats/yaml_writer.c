#include "formats/yaml_writer.h"

#include "base/text.h"

#include <ctype.h>
#include <strings.h>

enum style { PLAIN, SINGLE_QUOTED, DOUBLE_QUOTED };

// Words that some reader would take for a truth value, a null or a number.
static bool is_reserved(struct slice text) {
  static const char *const words[] = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"};
  for (size_t i = 0; text.length <= strlen("false") && i < COUNT_OF(words); i++)
    if (text.length == strlen(words[i]) && strncasecmp(text.bytes, words[i], text.length) == 0)
      return true;
  return false;
}

static enum style style_of(struct slice text) {
  enum style style = PLAIN;
  if (!text.length || !(isalpha((unsigned char)text.bytes[0]) || text.bytes[0] == '_') ||
      text.bytes[text.length - 1] == ' ' || is_reserved(text))
    style = SINGLE_QUOTED;
  for (size_t i = 0; i < text.length; i++) {
    unsigned char byte = (unsigned char)text.bytes[i];
    if (byte < ' ' || byte > '~')
      return DOUBLE_QUOTED;
    if (!isalnum(byte) && byte != '_' && byte != '-' && byte != '.' && byte != ' ')
      style = SINGLE_QUOTED;
  }
  return style;
}

static void write_escaped(struct buffer *out, struct slice text) {
  SCOPED(buffer) copy = {0};
  buffer_append(&copy, text.bytes, text.length);
  for (const char *at = buffer_string(&copy); *at;) {
    uint32_t character = text_next_character(&at);
    if (character == '\n' || character == '\t')
      buffer_append_string(out, character == '\n' ? "\\n" : "\\t");
    else if (character == '"' || character == '\\')
      buffer_format(out, "\\%c", (char)character);
    else if (character < ' ' || (character > '~' && character < 0xa0) || character == 0x2028 ||
             character == 0x2029 || character == 0xfeff || (character | 1) == 0xffff)
      buffer_format(out, "\\u%04X", character);
    else
      text_append_character(out, character);
  }
}

static void write_scalar(struct buffer *out, struct slice text) {
  enum style style = style_of(text);
  if (style == PLAIN) {
    buffer_append(out, text.bytes, text.length);
    return;
  }
  char quote = style == SINGLE_QUOTED ? '\'' : '"';
  buffer_append_byte(out, quote);
  if (style == DOUBLE_QUOTED)
    write_escaped(out, text);
  for (size_t i = 0; style == SINGLE_QUOTED && i < text.length; i++) {
    if (text.bytes[i] == quote)
      buffer_append_byte(out, quote);
    buffer_append_byte(out, text.bytes[i]);
  }
  buffer_append_byte(out, quote);
}

// Values line up, as in LLVM's own files.
static void write_key(struct buffer *out, struct slice key) {
  static const char padding[] = ":                ";
  size_t start = out->length;
  write_scalar(out, key);
  size_t length = out->length - start;
  buffer_append(out, padding, length < sizeof padding - 2 ? sizeof padding - 1 - length : 2);
}

static void write_member(struct buffer *out, struct slice key, struct slice value) {
  write_key(out, key);
  write_scalar(out, value);
  buffer_append_byte(out, '\n');
}

static void write_place(struct buffer *out, const char *indent, const struct remark_place *place) {
  if (!place->file.bytes)
    return;
  buffer_append_string(out, indent);
  buffer_append_string(out, "DebugLoc:        { File: ");
  write_scalar(out, place->file);
  buffer_format(out, ", Line: %u, Column: %u }\n", place->line, place->column);
}

static void write_encoded(struct buffer *out, struct slice text, char end) {
  for (size_t i = 0; i < text.length; i++) {
    unsigned char byte = (unsigned char)text.bytes[i];
    if (byte <= ' ' || byte > '~' || byte == '%')
      buffer_format(out, "%%%02X", byte);
    else
      buffer_append_byte(out, (char)byte);
  }
  buffer_append_byte(out, end);
}

void yaml_write_comments(struct buffer *out, const struct remark *remark, const char *module,
                         const char *phase) {
  if (module) {
    buffer_append_string(out, YAML_MODULE_COMMENT);
    write_encoded(out, slice_of(phase), ' ');
    write_encoded(out, slice_of(module), '\n');
  }
  for (size_t i = 0; i < remark->frame_count; i++) {
    const struct remark_frame *frame = &remark->frames[i];
    buffer_format(out, YAML_FRAME_COMMENT "%u %u ", frame->place.line, frame->place.column);
    write_encoded(out, frame->function, ' ');
    write_encoded(out, frame->place.file, '\n');
  }
}

void yaml_write_remark(struct buffer *out, const struct remark *remark, struct slice comments) {
  buffer_format(out, "--- !%s\n", remark_type_tag(remark->type));
  buffer_append(out, comments.bytes, comments.length);
  write_member(out, slice_of("Pass"), remark->pass);
  write_member(out, slice_of("Name"), remark->name);
  write_place(out, "", &remark->place);
  write_member(out, slice_of("Function"), remark->symbol);
  if (remark->has_hotness)
    buffer_format(out, "Hotness:         %llu\n", (unsigned long long)remark->hotness);
  if (remark->argument_count)
    buffer_append_string(out, "Args:\n");
  for (size_t i = 0; i < remark->argument_count; i++) {
    buffer_append_string(out, "  - ");
    write_member(out, remark->arguments[i].key, remark->arguments[i].value);
    write_place(out, "    ", &remark->arguments[i].place);
  }
  buffer_append_string(out, "...\n");
}
