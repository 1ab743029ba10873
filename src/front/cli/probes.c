// The text form of `probes`, and `probes --rewrite`.
#include "ask/probes.h"

#include "base/text.h"
#include "binary/probe_writer.h"
#include "front/cli/asking.h"

// ---- A long list is printed as it comes, in columns of fixed widths. A table that fits its
// columns to its cells would have to hold them first, in several times the memory of the probes
// themselves.

enum { MOST_HELD = 10000, GAP = 2, FLUSH_BYTES = 1 << 16 };

struct probe_stream {
  struct row_sink sink;
  struct output *output;
  size_t probe_count;
  const struct column *columns;
  struct buffer text;
};

// In bytes. A longer cell pushes the rest of its row out of line.
static const size_t widths[PROBES_PEOPLE_COLUMNS] = {8, 34, 13, 36, 5, 28, 0};

static void print_row(struct row_sink *sink, const struct value *values) {
  struct probe_stream *stream = (struct probe_stream *)sink;
  if (!stream->columns) {
    stream->output->sink->row(stream->output->sink, values);
    return;
  }
  struct buffer *out = &stream->text;
  size_t end = out->length; // where the last non-empty cell ends
  for (size_t i = 0; i < PROBES_PEOPLE_COLUMNS; i++) {
    if (!stream->columns[i].heading)
      continue;
    const char *cell = values[i].text ? values[i].text : "-";
    size_t length = strlen(cell), size = MAX(length, widths[i]) + GAP;
    char *at = buffer_reserve(out, size);
    memset(mempcpy(at, cell, length), ' ', size - length);
    end = length ? out->length + length : end;
    out->length += size;
  }
  out->length = end;
  buffer_append_byte(out, '\n');
  if (out->length > FLUSH_BYTES)
    buffer_flush(&stream->text, stdout);
}

static void begin(struct row_sink *sink, const struct column *columns, size_t count) {
  struct probe_stream *stream = (struct probe_stream *)sink;
  struct output *output = stream->output;
  if (stream->probe_count <= MOST_HELD) {
    output->is_prose = false;
    output->sink->begin(output->sink, columns, count);
    return;
  }
  output_line(stdout, "%s", output->request->notes.title);
  output->request->notes.title = NULL;
  stream->columns = columns;
  struct value headings[PROBES_PEOPLE_COLUMNS] = {0};
  for (size_t i = 0; i < count && i < PROBES_PEOPLE_COLUMNS; i++)
    headings[i] = value_text(columns[i].heading);
  print_row(sink, headings);
}

static int print_all_probes(struct asking *asking) {
  struct request *request = asking->request;
  struct probe_stream stream = {{begin, print_row}, .output = &asking->output};
  request->text_form_data = &stream.probe_count;
  bool answered = asking_answer(asking, &stream.sink);
  request->text_form_data = NULL;
  buffer_flush(&stream.text, stdout);
  buffer_free(&stream.text);
  return asking_finish(asking, answered);
}

// ---- --rewrite

static const char *suggest(struct request *request, const char *path, const char *option) {
  return output_next_command(&request->notes.arena, DEFAULT_RECORDING,
                             (const char *[]){"probes", path, option, NULL});
}

static bool write_copy(struct request *request, const struct probe_set *set) {
  const char *encoding = request_text(request, "rewrite"), *path = request_text(request, "output");
  bool is_absolute = strcmp(encoding, "absolute") == 0;
  struct probe_rewrite result = {.encoding = is_absolute ? PROBES_ABSOLUTE : PROBES_RELATIVE,
                                 .drops_discriminators =
                                     request_text(request, "no-discriminators") != NULL};
  if (!probe_writer_copy(set, &result, path, request_text(request, "force") != NULL,
                         request->error))
    return false;
  output_line(stdout, "Wrote %s: %s probe%s, with %s addresses", path,
              text_count((int64_t)result.written).text, text_plural((int64_t)result.written),
              encoding);
  fflush(stdout);
  if (result.left_out)
    output_line(stderr, "warning: left out %zu stale or doubtful probe%s; `%s` tells why",
                result.left_out, text_plural((int64_t)result.left_out),
                suggest(request, set->file->path, "--check"));
  if (is_absolute && result.discriminators)
    output_line(stderr, "warning: it has discriminators, which LLVM 14's tools cannot read; for "
                        "those, add --no-discriminators");
  putchar('\n');
  output_line(stdout, "Next: %s", suggest(request, path, NULL));
  return true;
}

static int rewrite(struct request *request) {
  SCOPED_BY(elf_file_close) struct elf_file file;
  if (!elf_file_open(&file, request_text(request, "binary"), request->error))
    return STATUS_ERROR;
  SCOPED_BY(probes_free) struct probe_set set;
  bool written = probes_read(&set, &file, request->error) && write_copy(request, &set);
  return written ? STATUS_DONE : STATUS_ERROR;
}

static const struct parameter rewrite_options[] = {
    {"rewrite", "ENCODING", "write a copy with absolute or relative addresses",
     .choices = "absolute relative"},
    {"output", "FILE", "where that copy goes", .letter = 'o'},
    FORCE_PARAMETER,
    {"no-discriminators", .help = "leave them out of the copy, for LLVM 14"},
    {0},
};

static bool check(struct request *request) {
  if (!request_text(request, "rewrite"))
    return (!request_text(request, "output") && !request_text(request, "no-discriminators")) ||
           request_misuse(request, "-o and --no-discriminators go with --rewrite");
  VECTOR_FOR_EACH(argument, &request->arguments)
    if (!parameter_find(rewrite_options, argument->name) && strcmp(argument->name, "binary") != 0)
      return request_misuse(request, "--%s does not go with --rewrite", argument->name);
  return request_text(request, "output") || request_misuse(request, "--rewrite needs -o FILE");
}

static int run(struct asking *asking) {
  struct request *request = asking->request;
  if (request_text(request, "rewrite"))
    return rewrite(request);
  if (!request->question->selected_by && !request_number(request, "limit", 1, 1) &&
      !request_text(request, "function") && !request_text(request, "address") &&
      !request_is_arranged(request))
    return print_all_probes(asking);
  bool answered = asking_answer(asking, NULL);
  asking->output.is_prose =
      request_text(request, "check") && !request->check_failed; // the title says that all is well
  return asking_finish(asking, answered);
}

const struct text_form text_form_probes = {"probes", rewrite_options, check, run};
