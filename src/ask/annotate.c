#include "ask/annotate.h"

#include "ask/question.h"
#include "base/file.h"
#include "base/path.h"
#include "model/remark_rank.h"
#include "store/source_lines.h"

#include <limits.h>

struct annotator {
  struct remark_visitor visitor;
  const struct annotate_request *request;
  struct line_sink *sink;
  struct remark_scan *scan;
  VECTOR(struct annotation) annotations;
  struct map names; // interned strings: hash to the copy in the arena
  struct buffer text;
  struct arena arena;

  struct source_lines source;
  int64_t trailing; // the last line of context after the latest remark
};

static const char *intern(struct annotator *annotator, struct slice name) {
  return MAP_CACHED_POINTER(&annotator->names, map_hash(name.bytes, name.length, 0),
                            arena_copy(&annotator->arena, name.bytes, name.length));
}

// Sets `annotation->related` from the last argument that has a source location, such as
// "ClobberedBy". "Caller" is skipped: it is only the function that the remark is in.
static void find_related(struct annotator *annotator, const struct remark *remark,
                         struct annotation *annotation) {
  for (size_t i = remark->argument_count; i-- && !annotation->related.path;) {
    const struct remark_argument *argument = &remark->arguments[i];
    if (!argument->place.file.bytes || !argument->place.line || slice_is(argument->key, "Caller"))
      continue;
    annotation->related.role = intern(annotator, argument->key);
    annotation->related.path = argument->place.file.bytes; // the remark_reader owns this string
    annotation->related.line = argument->place.line;
    annotation->related.column = argument->place.column;
  }
}

static void gather(struct remark_visitor *visitor, struct listed_remark *listed) {
  struct annotator *annotator = (struct annotator *)visitor;
  const struct remark *remark = &listed->remark;
  annotator->text.length = 0;
  remark_append_text(&annotator->text, listed);
  struct value hotness = remark_hotness_value(remark->has_hotness, remark->hotness);
  struct annotation annotation = {
      listed->line,
      listed->column,
      (uint32_t)listed->fold,
      listed->weight,
      remark->type,
      listed->reported,
      listed->copy,
      intern(annotator,
             slice_of(remark_pass_of(remark->pass.bytes, buffer_string(&annotator->text)))),
      intern(annotator, remark->name),
      intern(annotator, buffer_slice(&annotator->text)),
      .function_id = listed->function,
      .samples = listed->samples,
      .hotness = hotness.type == VALUE_NULL ? UNKNOWN : hotness.integer};
  for (size_t i = 0; remark->type == REMARK_PASSED && i < remark->argument_count; i++) {
    struct slice key = remark->arguments[i].key;
    if (slice_is(key, "UnrollCount") || slice_is(key, "VectorizationFactor"))
      annotation.factor = intern(annotator, remark->arguments[i].value);
    else if (slice_is(key, "InterleaveCount"))
      annotation.interleave = intern(annotator, remark->arguments[i].value);
  }
  find_related(annotator, remark, &annotation);
  if (listed->fold == annotator->annotations.count)
    VECTOR_PUSH(&annotator->annotations, annotation);
  else
    annotator->annotations.items[listed->fold] = annotation;
}

// Sorting these is faster than sorting the annotations, which are large.
struct sort_key {
  uint64_t place, rank;
};

DEFINE_ORDER(by_place, struct sort_key, UP(place), UP(rank))

static void mark_line(struct annotated_line *line, const struct annotation *annotation) {
  if (annotation->type != REMARK_PASSED)
    return;
  line->inlined |= annotation->outcome == OUTCOME_INLINED;
  // Partial unrolling has no `enum outcome` but gets the margin's U too, so test the pass's name.
  if (remark_pass_is(annotation->pass, "loop-unroll") && strcmp(annotation->name, "Peeled") != 0) {
    line->unrolled = true;
    line->unroll_count = annotation->factor ? strtol(annotation->factor, NULL, 10) : 0;
  } else if (annotation->outcome == OUTCOME_VECTORIZED && annotation->factor) {
    line->vector_width = annotation->factor;
    line->interleave = annotation->interleave ? annotation->interleave : "1";
  } else if (annotation->outcome == OUTCOME_INTERLEAVED && !line->vector_width) {
    line->interleave = annotation->interleave;
  }
}

static void send_line(struct annotator *annotator, struct annotated_line *line) {
  line->samples = hotness_of_line(&annotator->scan->hotness, annotator->scan->file, line->number);
  annotator->sink->line(annotator->sink, line);
}

// Sends the lines before line `next` that are within the requested range or context. These lines
// have no remarks.
static void pass_lines(struct annotator *annotator, int64_t next) {
  const struct annotate_request *request = annotator->request;
  const struct place_filter *place = &request->filters.place;
  int64_t context = request->context;
  struct annotated_line line = {0};
  while (annotator->source.count + INT64_C(1) < next &&
         (line.text = source_lines_next(&annotator->source)).bytes) {
    int64_t number = line.number = annotator->source.count;
    if (context == UNKNOWN ? place_has_line(place, line.number)
                           : number <= annotator->trailing || number + context >= next ||
                                 (place->first_line && number + context >= place->first_line &&
                                  number - context <= place->last_line))
      send_line(annotator, &line);
  }
}

// If any of a line's loops was not vectorized, names the function in each loop-vectorize remark
// there: a template's loop may be vectorized for one type and not for another.
static void tell_functions_apart(struct remark_reader *reader, struct annotation *first,
                                 size_t count) {
  bool has_miss = false;
  for (size_t i = 0; i < count; i++)
    has_miss |=
        first[i].outcome == OUTCOME_NOT_VECTORIZED || first[i].outcome == OUTCOME_INTERLEAVED;
  for (size_t i = 0; has_miss && i < count; i++)
    if (remark_pass_is(first[i].pass, "loop-vectorize"))
      first[i].function = remark_reader_function(reader, first[i].function_id)->name;
}

static void send_lines(struct annotator *annotator, struct remark_reader *reader,
                       const int64_t *counts) {
  size_t count = annotator->annotations.count;
  SCOPED_MEMORY struct sort_key *keys = memory_resize(NULL, count + 1, sizeof *keys);
  VECTOR_FOR_EACH(each, &annotator->annotations)
    keys[each->fold] = (struct sort_key){(uint64_t)each->line << 32 | each->column,
                                         (uint64_t)~each->weight << 32 | each->fold};
  qsort(keys, count, sizeof *keys, by_place);
  SCOPED_VECTOR(struct annotation) of_line = {0};
  for (size_t i = 0; i < count; of_line.count = 0) {
    struct annotated_line line = {.number = (uint32_t)(keys[i].place >> 32)};
    for (; i < count && keys[i].place >> 32 == line.number; i++) {
      struct annotation *annotation = &annotator->annotations.items[(uint32_t)keys[i].rank];
      annotation->count = counts[annotation->fold];
      annotation->outcome =
          sites_outcome(&annotator->scan->sites, annotation->copy, annotation->outcome);
      VECTOR_PUSH(&of_line, *annotation);
      mark_line(&line, annotation);
    }
    if (line.vector_width)
      tell_functions_apart(reader, of_line.items, of_line.count);
    pass_lines(annotator, line.number);
    line.text = line.number ? source_lines_next(&annotator->source) : (struct slice){0};
    line.annotations = of_line.items;
    line.annotation_count = of_line.count;
    send_line(annotator, &line);
    annotator->trailing = line.number ? line.number + annotator->request->context : 0;
  }
  const struct place_filter *place = &annotator->request->filters.place;
  bool ends_early = annotator->request->context == UNKNOWN && place->first_line && place->last_line;
  pass_lines(annotator, ends_early ? place->last_line + INT64_C(1) : INT64_MAX);
}

// For /a/b/c.c, tries FOLDER/a/b/c.c, FOLDER/b/c.c and FOLDER/c.c. No ".." leads out of the folder.
static bool read_under(struct arena *arena, const char *folder, const char *path,
                       struct buffer *text) {
  for (const char *tail = path_resolve(arena, "/", path); tail; tail = strchr(tail + 1, '/'))
    if (file_read(arena_format(arena, "%s%s", folder, tail), SOURCE_MAX_BYTES, text, IGNORE_ERROR))
      return true;
  return false;
}

static void open_source(struct remark_scan *scan, const struct annotate_request *request,
                        struct source_lines *source, struct row_notes *notes) {
  const struct stored_file *file = remark_reader_file(&scan->reader, scan->file);
  if (source_lines_open(source, scan->reader.database, file->id) ||
      (request->source_root &&
       read_under(&notes->arena, request->source_root, file->path, &source->text)))
    return;
  if (request->source_root)
    row_notes_warn(notes, "%s is not under %s", file->shown, request->source_root);
  else
    row_notes_warn(notes,
                   "the recording lacks the text of %s; --source-root DIR reads it from there",
                   file->shown);
}

bool annotate_file(struct request *request, const struct annotate_request *wanted,
                   struct line_sink *sink) {
  struct row_notes *notes = &request->notes;
  struct remark_scan scan;
  bool started =
      remark_scan_start(&scan, request->database, &wanted->filters, notes, request->error) &&
      (scan.file ||
       error_set(request->error,
                 "no remark points to a file '%s'; `optscope remarks --by file` lists them",
                 wanted->filters.place.path));
  struct annotator annotator = {{gather}, wanted, .sink = sink, .scan = &scan};
  if (started)
    open_source(&scan, wanted, &annotator.source, notes);
  int64_t *counts = started ? remark_list_folding(&scan, &annotator.visitor) : NULL;
  if (started && !request->database->failed) {
    sink->begin(sink, &(struct annotated_file){
                          remark_reader_file(&scan.reader, scan.file), scan.hotness.total,
                          hotness_hottest_lines(&scan.hotness, scan.file, &notes->arena)});
    send_lines(&annotator, &scan.reader, counts);
  }
  if (annotator.source.count && annotator.source.count < wanted->filters.place.first_line)
    row_notes_warn(notes, "the file has only %u lines", annotator.source.count);
  remark_scan_end(&scan, notes);
  free(counts);
  source_lines_free(&annotator.source);
  VECTOR_FREE(&annotator.annotations);
  map_free(&annotator.names);
  buffer_free(&annotator.text);
  arena_free(&annotator.arena);
  return database_check(request->database, request->error) && started;
}

// ---- The question
//
// Its text form gives a `struct line_sink` as the request's
// `text_form_data`, and gets the lines in place of rows.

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
