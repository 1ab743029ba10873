// The question `annotate`. Its text form gives a `struct line_sink` as the request's
// `text_form_data`, and gets the lines in place of rows.
#include "ask/annotate.h"
#include "ask/question.h"

#include <limits.h>

enum { LINES_AROUND_ONE = 3 };

static const struct column columns[] = {{"file", NULL, COLUMN_TEXT, NEVER_NULL},
                                        {"line", "line", COLUMN_INTEGER, NEVER_NULL},
                                        {"source", "source", COLUMN_PROSE, OR_NULL},
                                        {"inlined", NULL, COLUMN_BOOLEAN, NEVER_NULL},
                                        {"unrolled", NULL, COLUMN_BOOLEAN, NEVER_NULL},
                                        {"unroll_count", NULL, COLUMN_INTEGER, OR_NULL},
                                        {"vectorized", NULL, COLUMN_BOOLEAN, NEVER_NULL},
                                        {"vector_width", NULL, COLUMN_TEXT, OR_NULL},
                                        {"interleave", NULL, COLUMN_TEXT, OR_NULL},
                                        {"remarks", NULL, COLUMN_JSON, NEVER_NULL},
                                        {"samples", "samples", COLUMN_COUNT, OR_NULL}};

struct line_rows {
  struct line_sink lines;
  struct row_sink *sink;
  const char *path;
  struct buffer source, remarks;
};

static void begin_rows(struct line_sink *sink, const struct annotated_file *file) {
  ((struct line_rows *)sink)->path = file->file->path;
}

static void send_row(struct line_sink *sink, const struct annotated_line *line) {
  struct line_rows *rows = (struct line_rows *)sink;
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
    json_append_member(json, "outcome", value_text(outcome_name(annotation->outcome)));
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
  rows->sink->row(rows->sink, values);
}

static bool answer(struct request *request) {
  struct annotate_request annotate = {request_remark_filters(request), .context = UNKNOWN};
  const struct place_filter *place = &annotate.filters.place;
  bool is_one_line = place->first_line && place->first_line == place->last_line;
  annotate.context =
      request_number(request, "context", is_one_line ? LINES_AROUND_ONE : UNKNOWN, UINT32_MAX);
  const char *root = request_text(request, "source-root");
  char absolute[PATH_MAX];
  if (root && !(annotate.source_root =
                    realpath(arena_format(&request->notes.arena, "%s/.", root), absolute)))
    return error_from_errno(request->error, "%s", root);
  request_note_samples(request);
  struct line_rows rows = {{begin_rows, send_row}, .sink = request->sink};
  bool answered = annotate_file(request, &annotate,
                                request->text_form_data ? request->text_form_data : &rows.lines);
  buffer_free(&rows.source);
  buffer_free(&rows.remarks);
  return answered;
}

const struct question question_annotate = {
    .name = "annotate",
    .purpose = "a source file with its remarks",
    .usage = "[OPTIONS] PATH[:LINE[-LAST]]",
    .details =
        "The text is that which was compiled, from the recording. The margin marks the lines\n"
        "where a call was inlined (I), or a loop unrolled (U, and how many times) or vectorized\n"
        "(V, its width and interleave count; \"x4\" alone is a loop that was only interleaved).\n"
        "Remarks are folded and hidden as by `optscope remarks`. After `optscope profile`, each\n"
        "line has its share of the samples.\n"
        "\n"
        "Examples:\n"
        "  optscope annotate image.c\n"
        "  optscope annotate image.c:41                 all that is said of one line\n"
        "  optscope annotate image.c -C 2 --pass loop-vectorize\n"
        "  optscope annotate image.c --color always | less -R\n",
    QUESTION_PARAMETERS({"file", "PATH[:LINE[-LAST]]", "the file, or some of its lines",
                         .is_operand = true, .is_required = true},
                        REMARK_PARAMETERS,
                        {"context", "N", "only lines with remarks, and N around each",
                         .letter = 'C', .is_number = true},
                        {"source-root", "DIR", "where to read the file, if the recording lacks it",
                         .is_local = true}),
    .operand_advice = "give one source file, as in `optscope annotate src/main.c`",
    .warnings = WARNS_OF_REMARKS,
    QUESTION_COLUMNS(columns),
    .check = request_check_place,
    .answer = answer,
};
