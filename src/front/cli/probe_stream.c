#include "front/cli/probe_stream.h"

#include "ask/probes.h"
#include "front/cli/output.h"

enum { GAP = 2, FLUSH_BYTES = 1 << 16 };

// In bytes. A longer cell pushes the rest of its row out of line.
static const size_t widths[PROBES_PEOPLE_COLUMNS] = {8, 34, 13, 36, 5, 28, 0};

static void flush(struct probe_stream *stream) {
  fwrite(buffer_string(&stream->text), 1, stream->text.length, stdout);
  stream->text.length = 0;
}

static void print_row(struct row_sink *sink, const struct value *values) {
  struct probe_stream *stream = (struct probe_stream *)sink;
  struct buffer *out = &stream->text;
  size_t end = out->length; // of the last text
  for (size_t i = 0; i < PROBES_PEOPLE_COLUMNS; i++) {
    if (!stream->columns[i].heading)
      continue;
    const char *cell = values[i].text ? values[i].text : "-";
    size_t length = strlen(cell), size = (length > widths[i] ? length : widths[i]) + GAP;
    char *at = buffer_reserve(out, size);
    memset(mempcpy(at, cell, length), ' ', size - length);
    end = length ? out->length + length : end;
    out->length += size;
  }
  out->length = end;
  buffer_append_byte(out, '\n');
  if (out->length > FLUSH_BYTES)
    flush(stream);
}

static void begin(struct row_sink *sink, const struct column *columns, size_t count) {
  struct probe_stream *stream = (struct probe_stream *)sink;
  output_line(stdout, "%s", stream->notes->title);
  stream->notes->title = NULL;
  stream->columns = columns;
  struct value headings[PROBES_PEOPLE_COLUMNS] = {0};
  for (size_t i = 0; i < count && i < PROBES_PEOPLE_COLUMNS; i++)
    headings[i] = value_text(columns[i].heading);
  print_row(sink, headings);
}

struct row_sink *probe_stream_start(struct probe_stream *stream, struct row_notes *notes) {
  *stream = (struct probe_stream){{begin, print_row}, .notes = notes};
  return &stream->sink;
}

void probe_stream_finish(struct probe_stream *stream) {
  flush(stream);
  buffer_free(&stream->text);
}
