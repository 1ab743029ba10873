#include "query/annotate.h"

#include "base/file.h"
#include "base/path.h"
#include "query/remark_rank.h"

struct annotator {
  struct remark_visitor visitor;
  const struct annotate_request *request;
  struct line_sink *sink;
  const char *at, *end; // the source that is not yet passed; both NULL if there is none
  uint32_t passed;      // the number of the last line that is
  int64_t trailing;     // the last line of context after the latest remark

  struct annotated_line line; // being gathered
  VECTOR(struct annotation) annotations;
  struct buffer texts;
};

static struct slice take_line(struct annotator *annotator) {
  const char *start = annotator->at;
  if (start == annotator->end)
    return (struct slice){0};
  const char *stop = memchr(start, '\n', (size_t)(annotator->end - start));
  annotator->at = stop ? stop + 1 : annotator->end;
  stop = stop ? stop : annotator->end;
  annotator->passed++;
  return (struct slice){start, (size_t)(stop - start) - (stop > start && stop[-1] == '\r')};
}

// Sends those of the lines before `next` that are wanted, which have no remarks.
static void pass_lines(struct annotator *annotator, int64_t next) {
  const struct annotate_request *request = annotator->request;
  const struct place_filter *place = &request->filters.place;
  while (annotator->at != annotator->end && annotator->passed + INT64_C(1) < next) {
    struct annotated_line line = {.text = take_line(annotator)};
    line.number = annotator->passed;
    if (request->context == UNKNOWN
            ? place_has_line(place, line.number)
            : line.number <= annotator->trailing || line.number + request->context >= next ||
                  (place->first_line && line.number + request->context >= place->first_line &&
                   line.number - request->context <= place->last_line))
      annotator->sink->line(annotator->sink, &line);
  }
}

static void send_gathered(struct annotator *annotator) {
  struct annotated_line *line = &annotator->line;
  if (!annotator->annotations.count)
    return;
  pass_lines(annotator, line->number);
  line->text = line->number ? take_line(annotator) : (struct slice){0};
  line->annotations = annotator->annotations.items;
  line->annotation_count = annotator->annotations.count;
  line->texts = annotator->texts.bytes;
  annotator->sink->line(annotator->sink, line);
  annotator->trailing = line->number ? line->number + annotator->request->context : 0;
  annotator->annotations.count = annotator->texts.length = 0;
  *line = (struct annotated_line){0};
}

static const char *argument(const struct remark *remark, const char *key, const char *otherwise) {
  for (size_t i = 0; i < remark->argument_count; i++)
    if (slice_is(remark->arguments[i].key, key))
      return remark->arguments[i].value.bytes;
  return otherwise;
}

static void mark_success(struct annotated_line *line, const struct remark *remark) {
  const char *pass = remark->pass.bytes;
  if (strstr(pass, "inline")) {
    line->inlined = true;
  } else if (remark_pass_is(pass, "loop-unroll") && !slice_is(remark->name, "Peeled")) {
    line->unrolled = true;
    line->unroll_count = strtol(argument(remark, "UnrollCount", "0"), NULL, 10);
  } else if (remark_pass_is(pass, "loop-vectorize")) {
    line->vector_width = argument(remark, "VectorizationFactor", "1");
    line->interleave = argument(remark, "InterleaveCount", "1");
  }
}

static void gather(struct remark_visitor *visitor, struct listed_remark *listed) {
  struct annotator *annotator = (struct annotator *)visitor;
  const struct remark *remark = &listed->remark;
  if (listed->line != annotator->line.number)
    send_gathered(annotator);
  annotator->line.number = listed->line;
  if (remark->type == REMARK_PASSED)
    mark_success(&annotator->line, remark);
  // The scan keeps its blocks, so their texts last.
  VECTOR_PUSH(&annotator->annotations,
              (struct annotation){listed->column, remark->type, remark->pass.bytes,
                                  remark->name.bytes, annotator->texts.length, listed->count,
                                  remark_hotness_value(remark->has_hotness, remark->hotness)});
  remark_append_text(&annotator->texts, listed);
  buffer_append_byte(&annotator->texts, '\0');
}

// Tries ever shorter ends of the path, and never leaves the folder.
static bool read_under(struct arena *arena, const char *folder, const char *path,
                       struct buffer *text) {
  struct error unread;
  for (const char *tail = path_resolve(arena, "/", path); tail; tail = strchr(tail + 1, '/'))
    if (file_read(arena_format(arena, "%s%s", folder, tail), SOURCE_MAX_BYTES, text, &unread))
      return true;
  return false;
}

static bool load_source(struct remark_scan *scan, const struct annotate_request *request,
                        struct buffer *text, struct row_notes *notes) {
  const struct stored_file *file = remark_reader_file(&scan->reader, scan->file);
  if (remark_reader_source(&scan->reader, file->id, text) ||
      (request->source_root && read_under(&notes->arena, request->source_root, file->path, text)))
    return true;
  VECTOR_PUSH(
      &notes->warnings,
      request->source_root
          ? arena_format(&notes->arena, "%s is not under %s", file->shown, request->source_root)
          : arena_format(&notes->arena,
                         "the recording lacks the text of %s; --source-root DIR reads it "
                         "from there",
                         file->shown));
  return false;
}

bool query_annotate(struct database *database, const struct annotate_request *request,
                    struct line_sink *sink, struct row_notes *notes, struct error *error) {
  struct remark_scan scan;
  bool started = remark_scan_start(&scan, database, &request->filters, notes, error);
  if (started && !scan.file)
    started =
        error_set(error, "no remark points to a file '%s'; `optscope remarks --by file` lists them",
                  request->filters.place.path);
  struct annotator annotator = {{gather}, request, .sink = sink};
  struct buffer text = {0};
  if (started && load_source(&scan, request, &text, notes)) {
    annotator.at = buffer_string(&text);
    annotator.end = annotator.at + text.length;
  }
  if (started && !database->failed) {
    sink->begin(sink, remark_reader_file(&scan.reader, scan.file));
    remark_list(&scan, REMARKS_BY_LINE, 0, &annotator.visitor);
    send_gathered(&annotator);
    pass_lines(&annotator, INT64_MAX);
  }
  remark_scan_end(&scan, notes);
  buffer_free(&text);
  buffer_free(&annotator.texts);
  VECTOR_FREE(&annotator.annotations);
  return database_check(database, error) && started;
}
