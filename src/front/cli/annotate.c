// The text form of `annotate`: a listing of the source.
//
//   I  V4x2      12 | for (int i = 0; i < count(a); i++)
//                   | ^ passed: vectorized loop ... [loop-vectorize]
#include "ask/annotate.h"
#include "base/text.h"
#include "front/cli/asking.h"
#include "front/cli/colour.h"

enum { MARGIN = 11, NUMBER_WIDTH = 6, TAB = 8, FARTHEST_CARET = 200 };

struct listing {
  struct line_sink sink;
  bool colour;
  bool columns_are_characters; // and not bytes
  int64_t all_samples;         // 0 if the margin has no shares
  uint32_t last_line;
  struct buffer out, copy;
  VECTOR(uint32_t) cells; // screen column of each source column; empty if they are the same
};

static void pad(struct buffer *out, size_t count) {
  memset(buffer_reserve(out, count), ' ', count);
  out->length += count;
}

static void paint(struct listing *listing, enum colour colour) {
  if (listing->colour)
    buffer_append_string(&listing->out, colour_code(true, colour));
}

static void begin(struct line_sink *sink, const struct annotated_file *annotated) {
  struct listing *listing = (struct listing *)sink;
  const struct stored_file *file = annotated->file;
  listing->columns_are_characters = text_ends_with(file->path, ".rs");
  paint(listing, BOLD);
  text_append_printable(&listing->out, file->shown);
  paint(listing, PLAIN);
  buffer_append_string(&listing->out,
                       "  (I inlined, U unrolled, V vectorized: width x interleave)\n");
  if (annotated->hottest_lines) {
    listing->all_samples = annotated->all_samples;
    buffer_format(&listing->out, "Hottest lines: %s\n", annotated->hottest_lines);
  }
}

static void append_share(struct listing *listing, int64_t samples) {
  enum { HOT_PERCENT = 5 };
  if (!listing->all_samples || samples <= 0) {
    pad(&listing->out, listing->all_samples ? strlen("100.0% ") : 0);
    return;
  }
  double percent = 100.0 * (double)samples / (double)listing->all_samples;
  paint(listing, percent >= HOT_PERCENT ? RED : PLAIN);
  buffer_format(&listing->out, "%5.1f%% ", percent);
  paint(listing, PLAIN);
}

static void append_margin(struct listing *listing, const struct annotated_line *line) {
  struct buffer *out = &listing->out;
  size_t used = 0;
  if (line->inlined || line->unrolled || line->interleave) {
    paint(listing, GREEN);
    size_t start = out->length;
    buffer_append_string(out, line->inlined ? "I " : "");
    if (line->unrolled)
      buffer_format(out, line->unroll_count ? "U%lld " : "U ", (long long)line->unroll_count);
    if (line->vector_width) {
      const char *scaled = text_after(line->vector_width, "vscale x ");
      buffer_append_string(out, scaled ? "Vnx" : "V");
      text_append_printable(out, scaled ? scaled : line->vector_width);
    }
    if (line->interleave) {
      buffer_append_byte(out, 'x');
      text_append_printable(out, line->interleave);
    }
    used = out->length - start;
    paint(listing, PLAIN);
  }
  pad(out, used < MARGIN ? MARGIN - used : 0);
}

// Hundreds of thousands of lines may pass here, which is too many for printf.
static void append_gutter(struct listing *listing, uint32_t number) {
  char text[] = "           | ", *bar = text + sizeof text - sizeof "| ", *start = bar - 1;
  for (; number; number /= 10)
    *--start = (char)('0' + number % 10);
  start = start < bar - 1 - NUMBER_WIDTH ? start : bar - 1 - NUMBER_WIDTH;
  paint(listing, FAINT);
  buffer_append(&listing->out, start, (size_t)(bar + 2 - start));
  paint(listing, PLAIN);
}

// For a line with tabs, control codes or characters beyond ASCII.
static void append_unusual_source(struct listing *listing, struct slice text, uint32_t number) {
  struct buffer *out = &listing->out;
  listing->copy.length = 0;
  buffer_append(&listing->copy, text.bytes, text.length);
  uint32_t cell = 0;
  for (const char *at = buffer_string(&listing->copy), *end = at + text.length; at < end;) {
    const char *start = at;
    char alone[8] = "";
    uint32_t character = text_next_character(&at), width = 0;
    for (ptrdiff_t i = 0; i < (listing->columns_are_characters ? 1 : at - start); i++)
      VECTOR_PUSH(&listing->cells, cell);
    size_t before = out->length;
    if (character == '\t') {
      pad(out, width = TAB - cell % TAB);
    } else if (character != 0xfeff || number != 1) {
      text_append_printable(out, memcpy(alone, start, (size_t)(at - start)));
      bool escaped = out->length == before || out->bytes[before] == '\\';
      width =
          escaped ? (uint32_t)(out->length - before) : (uint32_t)text_character_width(character);
    }
    cell += width;
  }
}

static void append_source(struct listing *listing, const struct annotated_line *line) {
  listing->cells.count = 0;
  if (text_span_plain(line->text.bytes, line->text.length, 0, 0) < line->text.length)
    append_unusual_source(listing, line->text, line->number);
  else
    buffer_append(&listing->out, line->text.bytes, line->text.length);
  buffer_append_byte(&listing->out, '\n');
}

static void append_annotation(struct listing *listing, const struct annotated_line *line,
                              const struct annotation *annotation) {
  static const enum colour colours[] = {GREEN, RED, CYAN, CYAN, CYAN, RED};
  struct buffer *out = &listing->out;
  size_t index = annotation->column ? annotation->column - 1 : 0;
  size_t cell = index < listing->cells.count ? listing->cells.items[index] : index;
  bool points = annotation->column && cell <= FARTHEST_CARET && line->text.bytes;
  append_share(listing, 0);
  pad(out, MARGIN);
  append_gutter(listing, 0);
  pad(out, points ? cell : 0);
  paint(listing, colours[annotation->type]);
  if (points || !annotation->column)
    buffer_append_string(out, points ? "^ " : "");
  else
    buffer_format(out, "column %u, ", annotation->column);
  buffer_append_string(out, remark_type_kind(annotation->type));
  buffer_append(out, ": ", 2);
  text_append_printable(out, annotation->text);
  paint(listing, FAINT);
  buffer_append(out, " [", 2);
  text_append_printable(out, annotation->pass);
  if (annotation->function) {
    buffer_append_string(out, ", in ");
    text_append_printable(out, annotation->function);
  }
  if (annotation->count > 1)
    buffer_format(out, ", %lld times", (long long)annotation->count);
  if (annotation->hotness != UNKNOWN)
    buffer_format(out, ", hotness %lld", (long long)annotation->hotness);
  if (annotation->samples > 0)
    buffer_format(out, ", %lld sample%s", COUNTED(annotation->samples));
  buffer_append_byte(out, ']');
  paint(listing, PLAIN);
  buffer_append_byte(out, '\n');
}

static void print_line(struct line_sink *sink, const struct annotated_line *line) {
  struct listing *listing = (struct listing *)sink;
  if (listing->last_line && line->number != listing->last_line + 1 && line->text.bytes) {
    append_share(listing, 0);
    pad(&listing->out, MARGIN + NUMBER_WIDTH - strlen("..."));
    buffer_append_string(&listing->out, "...\n");
  }
  listing->last_line = line->number;
  append_share(listing, line->samples);
  append_margin(listing, line);
  append_gutter(listing, line->number);
  if (line->number)
    append_source(listing, line);
  else
    buffer_append_string(&listing->out, "(in this file, on no one line)\n");
  for (size_t i = 0; i < line->annotation_count; i++)
    append_annotation(listing, line, &line->annotations[i]);
  if (listing->out.length > 65536)
    buffer_flush(&listing->out, stdout);
}

// A listing has its lines in order, and no gaps but those of --context. So lines that are sorted,
// filtered or paged are shown as a table.
static int run(struct asking *asking) {
  struct request *request = asking->request;
  if (asking->output.format != OUTPUT_TABLE || request_is_arranged(request))
    return asking_print(asking, NULL);
  struct listing listing = {{begin, print_line}, .colour = colour_wanted(request)};
  request->text_form_data = &listing.sink;
  bool answered = asking_answer(asking, NULL);
  request->text_form_data = NULL;
  buffer_flush(&listing.out, stdout);
  buffer_free(&listing.out);
  buffer_free(&listing.copy);
  VECTOR_FREE(&listing.cells);
  asking->output.is_prose = true;
  return asking_finish(asking, answered);
}

const struct text_form text_form_annotate = {
    "annotate", (const struct parameter[]){COLOUR_PARAMETER, {0}}, .run = run};
