#include "formats/yaml_reader.h"

#include "base/text.h"
#include "formats/yaml_writer.h"

#include <ctype.h>

// Whether the line at `at`, which a NUL may end, is "---" or "..." and perhaps more after a space.
static bool is_marker(const char *at, char sign) {
  return at[0] == sign && at[1] == sign && at[2] == sign &&
         (!at[3] || isspace((unsigned char)at[3]));
}

static const char *next_line(const char *at, const char *end) {
  const char *newline = memchr(at, '\n', (size_t)(end - at));
  return newline ? newline + 1 : end;
}

// ---- Cutting

// The offset after the last "..." or, in a file without them, of the last "---". 0 if there is
// none.
static size_t last_boundary(const struct buffer *text, bool *terminated) {
  const char *start = text->bytes, *opening = NULL;
  for (const char *end = memrchr(start, '\n', text->length), *line; end; end = line - 1) {
    const char *before = memrchr(start, '\n', (size_t)(end - start));
    line = before ? before + 1 : start;
    if (is_marker(line, '.')) {
      *terminated = true;
      return (size_t)(end + 1 - start);
    }
    if (opening)
      break;
    opening = is_marker(line, '-') ? line : NULL;
    if (!before)
      break;
  }
  return opening ? (size_t)(opening - start) : 0;
}

void yaml_cut_piece(struct yaml_cutter *cutter, size_t bytes, struct yaml_piece *piece) {
  struct buffer *text = &piece->text;
  text->length = 0;
  buffer_append(text, cutter->rest.bytes, cutter->rest.length);
  *piece = (struct yaml_piece){*text, .after_terminator = cutter->after_terminator};
  size_t cut = 0; // stays 0 in a document that is too large, which then goes out in parts
  for (; !cut && !piece->is_last && text->length <= YAML_MAX_DOCUMENT; bytes = text->length) {
    size_t got = stream_read(cutter->stream, buffer_reserve(text, bytes + YAML_PADDING), bytes);
    text->length += got;
    piece->is_last = got < bytes;
    cut = piece->is_last ? 0 : last_boundary(text, &cutter->after_terminator);
  }
  cut = cut ? cut : text->length;
  cutter->rest.length = 0;
  buffer_append(&cutter->rest, text->bytes + cut, text->length - cut);
  text->length = cut;
  memset(text->bytes + cut, 0, YAML_PADDING);
}

static bool starts_with_tag(struct slice line) {
  const char *at = line.bytes, *end = at + line.length;
  at += text_starts_with(line, "---") ? 3 : 0;
  while (at < end && isspace((unsigned char)*at))
    at++;
  if (at == end || *at != '!')
    return false;
  const char *tag = ++at;
  while (at < end && isalpha((unsigned char)*at))
    at++;
  return remark_type_of_tag((struct slice){tag, (size_t)(at - tag)}) != REMARK_TYPES;
}

bool yaml_looks_like_remarks(struct slice head, bool expected) {
  const char *end = head.bytes + head.length;
  for (const char *at = text_skip_byte_order_mark(head).bytes; at < end; at = next_line(at, end)) {
    if (*at == '#' || *at == '%' || isspace((unsigned char)*at))
      continue;
    // The tag may be on the line after its "---".
    if (starts_with_tag((struct slice){at, (size_t)(end - at)}))
      return true;
    if (!expected)
      break;
  }
  return false;
}

// ---- Reading

struct reader {
  struct yaml_sink *sink;
  const struct yaml_piece *piece;
  const char *end, *counted_to;
  size_t lines; // before `counted_to`
  bool saw_terminator, dropped_returns;
  VECTOR(struct remark_frame) frames;
  struct arena comment_arena;
  struct yaml_document document;
};

static size_t line_at(struct reader *reader, const char *at) {
  for (; reader->counted_to < at; reader->counted_to++)
    reader->lines += *reader->counted_to == '\n';
  return reader->lines;
}

// Turns CRLF into LF from `start` on, so that yaml_fast.c can read files from Windows too.
static void drop_carriage_returns(struct reader *reader, const char *start) {
  reader->dropped_returns = true;
  char *out = memchr(start, '\r', (size_t)(reader->end - start));
  if (!out)
    return;
  for (const char *at = out; at < reader->end; at++)
    if (at[0] != '\r' || at[1] != '\n')
      *out++ = *at;
  reader->end = memset(out, 0, YAML_PADDING);
}

// The next word of a comment, decoded.
static struct slice comment_word(struct reader *reader, const char **at) {
  size_t length = strcspn(*at, " \n");
  char *word = arena_copy(&reader->comment_arena, *at, length), *out = word;
  for (const char *in = word; *in; in++) {
    bool coded = in[0] == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2]);
    *out++ = coded ? (char)strtoul((const char[]){in[1], in[2], 0}, NULL, 16) : *in;
    in += coded ? 2 : 0;
  }
  *out = '\0';
  *at += length + ((*at)[length] == ' ');
  return slice_of(word);
}

static void read_comment(struct reader *reader, const char *line) {
  const char *at;
  if ((at = text_after(line, YAML_MODULE_COMMENT))) {
    const char *phase = comment_word(reader, &at).bytes;
    reader->sink->module(reader->sink, comment_word(reader, &at).bytes, phase);
  } else if ((at = text_after(line, YAML_FRAME_COMMENT))) {
    struct remark_frame frame;
    frame.place.line = (uint32_t)strtoul(comment_word(reader, &at).bytes, NULL, 10);
    frame.place.column = (uint32_t)strtoul(comment_word(reader, &at).bytes, NULL, 10);
    frame.function = comment_word(reader, &at);
    frame.place.file = comment_word(reader, &at);
    VECTOR_PUSH(&reader->frames, frame);
  }
}

// `start` is the remark's first line, if comments may follow that.
static void deliver(struct reader *reader, const char *start) {
  while (start && *(start = next_line(start, reader->end)) == '#')
    read_comment(reader, start);
  reader->document.remark.frames = reader->frames.items;
  reader->document.remark.frame_count = reader->frames.count;
  reader->sink->remark(reader->sink, &reader->document.remark);
  reader->frames.count = 0;
  if (start)
    arena_free(&reader->comment_arena);
}

static const char *read_general(struct reader *reader, const char *start) {
  struct yaml_sink *sink = reader->sink;
  const char *at = next_line(start, reader->end);
  while (at < reader->end && !is_marker(at, '.') && !is_marker(at, '-'))
    at = next_line(at, reader->end);
  // YAML allows the last document to lack its "...". But if earlier ones have it, the file was cut
  // short.
  bool open = at == reader->end && reader->piece->is_last;
  struct yaml_problem problem = {0};
  enum yaml_result result = YAML_DAMAGED;
  if (at - start > YAML_MAX_DOCUMENT)
    snprintf(problem.cause, sizeof problem.cause, "a remark is over %d MB",
             YAML_MAX_DOCUMENT >> 20);
  else
    result =
        yaml_read_general(&reader->document, (struct slice){start, (size_t)(at - start)}, &problem);
  bool is_cut = open && (reader->saw_terminator || (result == YAML_DAMAGED && at[-1] != '\n'));
  if (is_cut)
    sink->problem(sink, line_at(reader, start), "the file ends inside this remark", true);
  else if (result == YAML_DAMAGED)
    sink->problem(sink, line_at(reader, start) + problem.line, problem.cause, true);
  else if (result == YAML_REMARK)
    deliver(reader, start);
  if (open && !is_cut && result == YAML_REMARK && start == reader->piece->text.bytes)
    sink->problem(sink, 0, "this remark does not end in \"...\", and may be cut short", false);
  return at;
}

static const char *read_next(struct reader *reader, const char *at) {
  const char *next = yaml_read_fast(&reader->document, at), *word;
  if (next) {
    reader->saw_terminator = true;
    reader->lines = line_at(reader, at) + reader->document.lines;
    reader->counted_to = next;
    deliver(reader, reader->document.has_comments ? at : NULL);
    return next;
  }
  // yaml_fast.c accepts no CR, so only a piece in which it fails needs to be searched for them.
  if (!reader->dropped_returns) {
    drop_carriage_returns(reader, at);
    return at;
  }
  if ((next = text_after(at, "\xef\xbb\xbf"))) // a byte order mark; `cat` leaves them midway
    return next;
  word = at + strspn(at, " \t");
  if (!is_marker(at, '.') && *at != '%' && *word != '#' && *word != '\n' && word != reader->end)
    return read_general(reader, at);
  reader->saw_terminator |= *at == '.';
  return next_line(at, reader->end);
}

size_t yaml_read_piece(struct yaml_piece *piece, struct yaml_sink *sink) {
  SCOPED_MEMORY struct reader *reader = memory_allocate(1, sizeof *reader);
  reader->sink = sink;
  reader->piece = piece;
  reader->counted_to = piece->text.bytes;
  reader->end = piece->text.bytes + piece->text.length;
  reader->saw_terminator = piece->after_terminator;
  for (const char *at = piece->text.bytes; at < reader->end;)
    at = read_next(reader, at);
  size_t lines = line_at(reader, reader->end);
  VECTOR_FREE(&reader->frames);
  arena_free(&reader->comment_arena);
  yaml_document_free(&reader->document);
  return lines;
}
