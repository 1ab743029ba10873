// Removing command lines, and the values in them, from printed IR. They can only be in the lines of
// global variables, which start with "@", and of metadata, which start with "!".
#include "base/text.h"
#include "front/export/hidden_values.h"

// LLVM prints a quote within a string as \22, so the next quote ends the string.
static char *end_of_string(char *start) {
  return start + strcspn(start, "\"");
}

// Empties the string that follows `opening`, if the line has that.
static void empty_string(char *line, const char *opening) {
  char *start = strstr(line, opening);
  if (!start)
    return;
  start += strlen(opening);
  char *end = end_of_string(start);
  memmove(start, end, strlen(end) + 1);
}

// The list "!llvm.commandline = !{!4, !5}" is printed before the nodes that it names.
static void clean_metadata(char *line, struct map *command_nodes) {
  if (text_after(line, "!llvm.commandline = "))
    for (char *at = strchr(line, '{'); at && (at = strchr(at, '!'));)
      map_add(command_nodes, strtoull(at + 1, &at, 10));
  else if (line[1] >= '0' && line[1] <= '9' && map_get(command_nodes, strtoull(line + 1, NULL, 10)))
    empty_string(line, "!{!\"");
  else if (strstr(line, " !DICompileUnit("))
    empty_string(line, " flags: \"");
  else if (strstr(line, " !DIModule("))
    empty_string(line, " configMacros: \"");
  else if (strstr(line, " !DIMacro(") && !strstr(line, " line: ")) // it is from no source file
    empty_string(line, " value: \"");
}

// Whether `at` is the start of a character, and not the inside of an escape such as \0A.
static bool starts_character(const char *string, const char *at) {
  while (string < at)
    string += *string != '\\' ? 1 : string[1] == '\\' ? 2 : 3;
  return string == at;
}

static void mask_value(struct hidden_values *hidden, char *string, struct hidden_value *value) {
  size_t printed = strlen(value->printed);
  for (char *at = string; (at = strstr(at, value->printed)) && at < end_of_string(string); at++) {
    bool is_whole = at == string && (at[printed] == '"' || text_after(at + printed, "\\00\""));
    if ((is_whole || value->length >= HIDDEN_SHORTEST_PART) && starts_character(string, at) &&
        hidden_value_is_secret(hidden, value)) {
      memset(at, 'x', value->length);
      memmove(at + value->length, at + printed, strlen(at + printed) + 1);
      hidden->has_masked = true;
    }
  }
}

static void clean_variable(struct hidden_values *hidden, char *line, struct buffer *out) {
  // -fembed-bitcode stores the arguments, and a copy of the module, in variables of its own.
  bool is_embedded = text_after(line, "@llvm.cmdline") || text_after(line, "@llvm.embedded.");
  for (char *string = line; (string = strstr(string, " c\"")); string = end_of_string(string)) {
    if (is_embedded) {
      buffer_format(out, "%.*s zeroinitializer", (int)(string - line), line);
      char *end = end_of_string(string + 3);
      memmove(line, end + (*end != '\0'), strlen(end + (*end != '\0')) + 1);
      return;
    }
    string += 3;
    VECTOR_FOR_EACH(value, &hidden->values)
      mask_value(hidden, string, *value);
  }
}

void hidden_values_append_ir(struct hidden_values *hidden, struct buffer *out, struct slice ir) {
  SCOPED(buffer) line = {0};
  SCOPED(map) command_nodes = {0};
  size_t copied = 0;
  for (size_t at = 0, length; hidden->database && at < ir.length; at += length) {
    const char *start = ir.bytes + at, *end = memchr(start, '\n', ir.length - at);
    length = end ? (size_t)(end - start) + 1 : ir.length - at;
    if (*start != '!' && *start != '@')
      continue;
    buffer_append(out, ir.bytes + copied, at - copied);
    copied = at + length;
    line.length = 0;
    buffer_append(&line, start, length);
    buffer_string(&line);
    if (*start == '!')
      clean_metadata(line.bytes, &command_nodes);
    else
      clean_variable(hidden, line.bytes, out);
    buffer_append_string(out, line.bytes);
  }
  if (copied < ir.length)
    buffer_append(out, ir.bytes + copied, ir.length - copied);
}

void hidden_values_warn(const struct hidden_values *hidden, struct row_notes *notes) {
  if (hidden->has_masked)
    row_notes_warn(
        notes, "a string constant had the value of a -D or of a variable, and has as many x's in "
               "its place; --with commands keeps it");
}
