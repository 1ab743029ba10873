#include "formats/ir_text.h"

#include "base/cursor.h"
#include "base/text.h"

#include <ctype.h>

static const char digits[] = "0123456789";

bool ir_is_debug_record(const char *line) {
  const char *word = line + strspn(line, " "), *call = text_after(word, "tail ");
  return word > line && (text_after(word, "#dbg_") || text_after(word, "DBG_") ||
                         text_after(call ? call : word, "call void @llvm.dbg."));
}

// ---- The plain form

static void drop_separator(struct buffer *out, size_t line_start) {
  if (out->length > line_start && out->bytes[out->length - 1] == ' ')
    out->length--;
  if (out->length > line_start && out->bytes[out->length - 1] == ',')
    out->length--;
}

// Skips "!12", or what LLVM prints for a metadata node without a number: "<0x55d0>" or
// "!DILocation(...)".
static const char *skip_node(const char *at) {
  if (*at == '<')
    return at + strcspn(at, ">\n") + (at[strcspn(at, ">\n")] == '>');
  at += *at == '!';
  while (isalnum((unsigned char)*at))
    at++;
  for (int depth = 0; (depth || *at == '(') && *at && *at != '\n'; at++)
    depth += (*at == '(') - (*at == ')');
  return at;
}

// At a "!": an attachment such as "!tbaa !5", or a node on its own.
static const char *append_metadata(struct buffer *out, const char *at, size_t line_start) {
  if (isdigit((unsigned char)at[1])) {
    buffer_append_byte(out, '!');
    return at + 1 + strspn(at + 1, digits);
  }
  const char *end = at + 1;
  while (isalnum((unsigned char)*end) || *end == '.' || *end == '_')
    end++;
  struct slice name = {at, (size_t)(end - at)};
  bool has_node = name.length > 1 && end[0] == ' ' &&
                  ((end[1] == '!' && isdigit((unsigned char)end[2])) || text_after(end, " <0x"));
  if (has_node &&
      (slice_is(name, "!dbg") || slice_is(name, "!DIAssignID") || slice_is(name, "!heapallocsite")))
    drop_separator(out, line_start);
  else
    buffer_append(out, name.bytes, name.length);
  return has_node ? skip_node(end + 1) : end;
}

static const char *append_plain_line(struct buffer *out, const char *at, bool is_machine) {
  size_t line_start = out->length;
  bool is_located = false;
  for (const char *rest;;) {
    size_t length = strcspn(at, is_located ? "!#\"\n;" : is_machine ? "!#\"\n-" : "!#\"\n");
    buffer_append(out, at, length);
    at += length;
    if (!*at || *at == '\n' || *at == ';')
      return at + strcspn(at, "\n");
    bool after_debug = *at == '-' && out->length >= line_start + strlen("debug") &&
                       memcmp(out->bytes + out->length - strlen("debug"), "debug", 5) == 0;
    if (*at == '!') {
      at = append_metadata(out, at, line_start);
    } else if (*at == '#' && out->length > line_start && at[-1] == ' ' &&
               (isdigit((unsigned char)at[1]) || at[1] == '-')) {
      out->length--;
      at += 2 + strspn(at + 2, digits);
    } else if (after_debug && ((rest = text_after(at, "-location ")) ||
                               (rest = text_after(at, "-instr-number ")))) {
      out->length -= strlen("debug");
      drop_separator(out, line_start);
      is_located = at[1] == 'l'; // then a comment repeats the location
      at = skip_node(rest);
    } else {
      length = *at == '"' ? 1 + strcspn(at + 1, "\"\n") : 0;
      length += at[length] == *at;
      buffer_append(out, at, length);
      at += length;
    }
  }
}

void ir_append_plain(struct buffer *out, const char *printed) {
  ir_append_plain_lines(out, printed, text_after(printed, "# Machine code") != NULL);
}

void ir_append_plain_lines(struct buffer *out, const char *printed, bool is_machine) {
  for (const char *at = printed; *at; at += *at == '\n') {
    if (ir_is_debug_record(at)) {
      at += strcspn(at, "\n");
    } else {
      at = append_plain_line(out, at, is_machine);
      buffer_append_byte(out, '\n');
    }
  }
}

// ---- Lines

// An instruction is indented by exactly two spaces. Leave out the other lines that are.
bool ir_starts_instruction(const char *line) {
  const char *word = text_after(line, "  ");
  return word && *word && !strchr(" \n]};", *word) && !text_after(word, "successors: ") &&
         !text_after(word, "liveins: ") && !text_after(word, "fi#") && !text_after(word, "cp#") &&
         !ir_is_debug_record(line);
}

// An unnamed value such as %7 is renumbered whenever an earlier one is added or deleted. The id in
// its struct log_mark stays the same, so map each number to that id.
static void find_lasting_numbers(const struct ir_text *text, struct map *lasting) {
  const char *label = NULL;
  VECTOR_FOR_EACH(line, &text->lines) {
    const char *result = text_after(line->text.bytes, "  %");
    if (isdigit((unsigned char)line->text.bytes[0]))
      label = line->text.bytes;
    if (!line->mark.instruction)
      continue;
    if (label)
      map_put(lasting, strtoull(label, NULL, 10), line->mark.block);
    if (result && isdigit((unsigned char)*result))
      map_put(lasting, strtoull(result, NULL, 10), line->mark.instruction);
    label = NULL;
  }
}

// Without `lasting`, all numbers count as the same.
static uint64_t identify(struct slice line, const struct map *lasting) {
  uint64_t hash = 0;
  const char *start = line.bytes, *end = start + line.length;
  for (const char *at = start; (!lasting || lasting->count) && at < end; at++) {
    if (!isdigit((unsigned char)*at) || (at > line.bytes && at[-1] != '%'))
      continue;
    char *after;
    uint64_t printed = strtoull(at, &after, 10), number = lasting ? map_get(lasting, printed) : 1;
    if (number) {
      hash = map_hash(start, (size_t)(at - start), hash) + number;
      start = after + (*after == ':' ? 1 + strspn(after + 1, " ") : 0); // a label is padded
      start = MIN(start, end);
    }
  }
  return map_hash(start, (size_t)(end - start), hash);
}

void ir_text_parse(struct ir_text *text, const char *printed, struct slice marks, unsigned style) {
  text->bytes.length = text->lines.count = text->calls.count = 0;
  if (style & IR_WITH_DEBUG)
    buffer_append_string(&text->bytes, printed);
  else
    ir_append_plain(&text->bytes, printed);
  struct cursor rest = cursor_over(marks.bytes ? marks.bytes : "", marks.length);
  for (const char *at = buffer_string(&text->bytes); *at; at += *at == '\n') {
    struct ir_line line = {.text = {at, strcspn(at, "\n")}};
    if (ir_starts_instruction(at))
      cursor_read(&rest, &line.mark, sizeof line.mark);
    VECTOR_PUSH(&text->lines, line);
    at += line.text.length;
  }
  SCOPED(map) lasting = {0};
  if (!(style & IR_LITERAL) && !text_after(printed, "# Machine code"))
    find_lasting_numbers(text, &lasting);
  VECTOR_FOR_EACH(line, &text->lines)
    line->identity = identify(line->text, &lasting);
}

void ir_text_free(struct ir_text *text) {
  buffer_free(&text->bytes);
  VECTOR_FREE(&text->lines);
  VECTOR_FREE(&text->calls);
}

void ir_text_identify(struct ir_text *text, enum ir_numbers numbers) {
  SCOPED(map) lasting = {0};
  if (numbers == IR_NUMBERS_MARKED)
    find_lasting_numbers(text, &lasting);
  VECTOR_FOR_EACH(line, &text->lines) {
    struct slice kept = line->text;
    const char *list = memmem(kept.bytes, kept.length, "; preds = ", strlen("; preds = "));
    kept.length = list ? (size_t)(list - kept.bytes) : kept.length;
    line->identity = identify(kept, numbers == IR_NUMBERS_IGNORED ? NULL : &lasting);
  }
}

// ---- Inlined calls

void ir_text_add_calls(struct ir_text *text, const char *calls) {
  size_t first = 0;
  VECTOR_FOR_EACH(line, &text->lines) {
    if (!*calls || !ir_starts_instruction(line->text.bytes))
      continue;
    if (*calls != '=')
      first = text->calls.count;
    for (char *end; calls[0] == ' ' && isdigit((unsigned char)calls[1]); calls = end) {
      uint32_t file = (uint32_t)strtoul(calls, &end, 10);
      VECTOR_PUSH(&text->calls, (struct ir_place){file, (uint32_t)strtoul(end, &end, 10)});
    }
    line->first_call = (uint32_t)first;
    line->call_count = (uint32_t)(text->calls.count - first);
    calls += strcspn(calls, "\n");
    calls += *calls == '\n';
  }
}

bool ir_line_is_from(const struct ir_text *text, const struct ir_line *line,
                     const struct map *files, uint32_t number) {
  bool is_from = line->mark.line == number && map_get(files, line->mark.file);
  for (size_t i = 0; !is_from && i < line->call_count; i++) {
    struct ir_place call = text->calls.items[line->first_call + i];
    is_from = call.line == number && map_get(files, call.file);
  }
  return is_from;
}

uint64_t ir_line_shape(const struct ir_line *line) {
  uint64_t hash = 0;
  for (const char *at = line->text.bytes, *end = at + line->text.length; at < end;) {
    size_t length = strcspn(at, "%\n");
    hash = map_hash(at, length, hash);
    for (at += length + 1; at < end && (isalnum((unsigned char)*at) || strchr("._", *at));)
      at++;
  }
  return hash;
}
