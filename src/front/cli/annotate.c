#include "base/json.h"
#include "front/cli/colour.h"
#include "front/cli/input.h"
#include "front/cli/listing.h"
#include "front/cli/output.h"
#include "front/cli/remark_options.h"
#include "front/cli/sample_notes.h"
#include "model/warnings.h"

// Lines as rows, for JSON and CSV.
struct line_rows {
  struct line_sink lines;
  struct output *output;
  const char *path;
  size_t count;
  struct buffer source, remarks;
};

static void begin_rows(struct line_sink *sink, const struct annotated_file *file) {
  static const struct column columns[] = {
      {.key = "file"},       {.key = "line"},         {.key = "source"},
      {.key = "inlined"},    {.key = "unrolled"},     {.key = "unroll_count"},
      {.key = "vectorized"}, {.key = "vector_width"}, {.key = "interleave"},
      {.key = "remarks"},    {.key = "samples"}};
  struct line_rows *rows = (struct line_rows *)sink;
  rows->path = file->file->path;
  rows->output->sink->begin(rows->output->sink, columns, COUNT_OF(columns));
}

static void send_row(struct line_sink *sink, const struct annotated_line *line) {
  struct line_rows *rows = (struct line_rows *)sink;
  if (rows->output->limit && ++rows->count > rows->output->limit) {
    rows->output->notes.omitted++;
    return;
  }
  struct buffer *json = &rows->remarks;
  rows->source.length = json->length = 0;
  buffer_append(&rows->source, line->text.bytes, line->text.length);
  buffer_append_byte(json, '[');
  for (size_t i = 0; i < line->annotation_count; i++) {
    const struct annotation *annotation = &line->annotations[i];
    buffer_append_string(json, i ? ", {" : "{");
    json_append_member(json, "column", value_integer(annotation->column));
    json_append_member(json, "kind", value_text(remark_type_kind(annotation->type)));
    json_append_member(json, "pass", value_text(annotation->pass));
    json_append_member(json, "name", value_text(annotation->name));
    json_append_member(json, "text", value_text(annotation->text));
    json_append_member(json, "count", value_integer(annotation->count));
    json_append_member(json, "hotness", value_count(annotation->hotness));
    json_append_member(json, "samples", value_count(annotation->samples));
    buffer_append_byte(json, '}');
  }
  buffer_append_byte(json, ']');
  struct value values[] = {value_text(rows->path),
                           value_integer(line->number),
                           value_text(line->text.bytes ? buffer_string(&rows->source) : NULL),
                           value_boolean(line->inlined),
                           value_boolean(line->unrolled),
                           value_id(line->unroll_count),
                           value_boolean(line->vector_width != NULL),
                           value_text(line->vector_width),
                           value_text(line->interleave),
                           value_json(buffer_string(json)),
                           value_count(line->samples)};
  rows->output->sink->row(rows->output->sink, values);
}

static int answer(struct invocation *invocation, const char *input,
                  const struct annotate_request *request, struct output *output, bool colour) {
  struct database database;
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;
  struct listing listing;
  struct line_rows rows = {{begin_rows, send_row}, .output = output};
  listing_start(&listing, colour);
  output->is_prose = output->format == OUTPUT_TABLE;
  query_remark_warnings(&database, true, &output->notes);
  size_t general_warnings = output->notes.warnings.count;
  sample_notes_add(output, &database);
  bool answered = query_annotate(&database, request, output->is_prose ? &listing.sink : &rows.lines,
                                 &output->notes, &invocation->error);
  if (!answered) // they may be why
    output_warnings(stderr, "", &(string_list){output->notes.warnings.items, general_warnings, 0});
  listing_finish(&listing);
  buffer_free(&rows.source);
  buffer_free(&rows.remarks);
  database_close(&database);
  return output_finish(output, answered, NULL);
}

static int run(struct invocation *invocation) {
  enum { AROUND_A_LINE = 3 };
  const char *input = DEFAULT_RECORDING, *context = NULL, *source_root = NULL, *when = NULL;
  struct remark_options chosen = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      REMARK_OPTIONS(&chosen),
      {"context", 'C', "N", "only lines with remarks, and N around each", &context},
      {"source-root", 0, "DIR", "where to read the file, if the recording lacks it", &source_root},
      COLOUR_OPTION(&when),
      INPUT_OPTION(&input),
      OUTPUT_OPTIONS(&format),
      {0},
  };
  struct output output;
  uint64_t lines = AROUND_A_LINE;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &format, 0) ||
      !options_number(invocation, "--context", context, &lines) ||
      !remark_options_finish(&chosen, invocation, invocation->arguments[0]))
    return options_status(invocation);
  if (!invocation->arguments[0] || invocation->arguments[1])
    return options_misuse(invocation, "give one source file, as in `optscope annotate src/main.c`");
  const struct place_filter *place = &chosen.filters.place;
  bool is_cut = context || (place->first_line && place->first_line == place->last_line);
  struct annotate_request request = {
      chosen.filters, source_root ? options_folder(invocation, source_root) : NULL,
      is_cut ? (int64_t)(lines < UINT32_MAX ? lines : UINT32_MAX) : UNKNOWN};
  bool colour = colour_wanted(invocation, when);
  return options_status(invocation) ? STATUS_ERROR
                                    : answer(invocation, input, &request, &output, colour);
}

const struct command command_annotate = {
    "annotate",
    "a source file with its remarks",
    "[OPTIONS] PATH[:LINE[-LAST]]",
    "The text is that which was compiled, from the recording. The margin marks the lines where a\n"
    "call was inlined (I), or a loop unrolled (U, and how many times) or vectorized (V, its width\n"
    "and interleave count). Remarks are folded and hidden as by `optscope remarks`. After\n"
    "`optscope profile`, each line has its share of the samples.\n"
    "\n"
    "Examples:\n"
    "  optscope annotate image.c\n"
    "  optscope annotate image.c:41                 all that is said of one line\n"
    "  optscope annotate image.c -C 2 --pass loop-vectorize\n"
    "  optscope annotate image.c --color always | less -R\n",
    run,
};
