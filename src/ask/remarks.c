// Which optimizations worked and which failed.
#include "ask/remark_groups.h"
#include "model/catalogue.h"
#include "model/remark_list.h"

// The columns that a table leaves out when the recording has no values for them.
enum { SAMPLES = 0, HOTNESS = 1, PHASE = 4 };

static const struct column columns[] = {
    [SAMPLES] = {"samples", "samples", COLUMN_COUNT, OR_NULL},
    [HOTNESS] = {"hotness", "hotness", COLUMN_COUNT, OR_NULL},
    {"count", "count", COLUMN_COUNT, NEVER_NULL},
    {"kind", "kind", COLUMN_TEXT, NEVER_NULL},
    [PHASE] = {"phase", "phase", COLUMN_TEXT, NEVER_NULL},
    {"pass", "pass", COLUMN_TEXT, NEVER_NULL},
    {"location", "location", COLUMN_TEXT, OR_NULL},
    {"function", "function", COLUMN_TEXT, OR_NULL},
    {"text", "remark", COLUMN_TEXT, NEVER_NULL},
    {"name", NULL, COLUMN_TEXT, NEVER_NULL},
    {"symbol", NULL, COLUMN_TEXT, OR_NULL},
    {"key", NULL, COLUMN_TEXT, OR_NULL},
    {"file", NULL, COLUMN_TEXT, OR_NULL},
    {"line", NULL, COLUMN_INTEGER, OR_NULL},
    {"column", NULL, COLUMN_INTEGER, OR_NULL},
    {"message", NULL, COLUMN_TEXT, NEVER_NULL},
    {"samples_of", NULL, COLUMN_TEXT, OR_NULL},
    {"module", NULL, COLUMN_TEXT, NEVER_NULL},
    {"module_id", NULL, COLUMN_INTEGER, NEVER_NULL},
    {"args", NULL, COLUMN_JSON, NEVER_NULL},
    {"inline_stack", NULL, COLUMN_JSON, NEVER_NULL},
    {"worth", NULL, COLUMN_TEXT, OR_NULL},
    {"meaning", NULL, COLUMN_TEXT, OR_NULL},
    {"advice", NULL, COLUMN_TEXT, OR_NULL},
    {"outcome", NULL, COLUMN_TEXT, OR_NULL},
};

struct rows {
  struct remark_visitor visitor;
  struct remark_reader *reader;
  struct request *request;
  struct column columns[COUNT_OF(columns)];
  struct buffer location, text, message, arguments, frames;
};

static void begin(struct rows *rows, bool has_samples, bool has_hotness) {
  memcpy(rows->columns, columns, sizeof columns);
  if (!has_samples)
    rows->columns[SAMPLES].heading = NULL;
  if (!has_hotness)
    rows->columns[HOTNESS].heading = NULL;
  if (!SQL_RUN(rows->reader->database,
               "SELECT 1 FROM module WHERE phase NOT IN ('compile', 'jit') LIMIT 1"))
    rows->columns[PHASE].heading = NULL;
  rows->request->sink->begin(rows->request->sink, rows->columns, COUNT_OF(columns));
}

static void send_row(struct remark_visitor *visitor, struct listed_remark *listed) {
  struct rows *rows = (struct rows *)visitor;
  const struct remark *remark = &listed->remark;
  const struct stored_file *file = listed->file;
  const struct stored_function *function = remark_reader_function(rows->reader, listed->function);
  if (!rows->request->arranger.has_begun)
    begin(rows, listed->samples != UNKNOWN, remark->has_hotness);
  rows->location.length = rows->text.length = rows->message.length = 0;
  rows->arguments.length = rows->frames.length = 0;
  if (file)
    buffer_format(&rows->location, "%s:%u:%u", file->shown, listed->line, listed->column);
  remark_append_text(&rows->text, listed);
  if (rows->request->audience != FOR_THE_PAGE) { // these are in `page_omits`
    remark_append_message(&rows->message, remark, false);
    remark_append_arguments(&rows->arguments, remark);
    remark_append_frames(&rows->frames, remark);
  }
  const struct catalogue_entry *entry = catalogue_find(remark->pass.bytes, remark->name.bytes);
  struct value values[COUNT_OF(columns)] = {
      value_count(listed->samples),
      remark_hotness_value(remark->has_hotness, remark->hotness),
      value_integer(listed->count),
      value_text(remark_type_kind(remark->type)),
      value_text(listed->module->phase),
      value_text(remark->pass.bytes),
      value_text(file ? buffer_string(&rows->location) : NULL),
      value_text(function->name),
      value_text(buffer_string(&rows->text)),
      value_text(remark->name.bytes),
      value_text(function->symbol),
      value_text(function->key),
      value_text(file ? file->path : NULL),
      value_count(file ? listed->line : UNKNOWN),
      value_count(file ? listed->column : UNKNOWN),
      value_text(buffer_string(&rows->message)),
      value_text(listed->samples_of),
      value_text(listed->module->name),
      value_integer(listed->module->id),
      value_json(buffer_string(&rows->arguments)),
      value_json(buffer_string(&rows->frames)),
      value_text(entry ? catalogue_worth(entry->worth) : NULL),
      value_text(entry ? entry->meaning : NULL),
      value_text(catalogue_advice(entry, file ? language_of_path(file->path) : LANGUAGE_OTHER)),
      value_text(outcome_name(listed->outcome)),
  };
  request_send(rows->request, values);
}

static bool is_by_place(const char *by) {
  return !by || strcmp(by, "file") == 0;
}

// With --all, each remark is a row. Else copies are folded, and the rows are ranked.
static bool answer(struct request *request) {
  const char *by = request_text(request, "by");
  request->arranger.first.key = is_by_place(by) ? "location" : by;
  if (by)
    return remark_groups_answer(request);
  request_note_samples(request);
  struct remark_filters filters = request_remark_filters(request);
  struct remark_scan scan;
  struct rows rows = {{send_row}, &scan.reader, .request = request};
  bool started =
      remark_scan_start(&scan, request->database, &filters, &request->notes, request->error);
  if (started)
    request->notes.omitted = remark_list(&scan, request->limit, &rows.visitor);
  remark_scan_end(&scan, &request->notes);
  struct buffer *buffers[] = {&rows.location, &rows.text, &rows.message, &rows.arguments,
                              &rows.frames};
  for (size_t i = 0; i < COUNT_OF(buffers); i++)
    buffer_free(buffers[i]);
  return started;
}

// Suggests listing the first group's remarks, or annotating the first remark's source line.
static void suggest(struct request *request) {
  struct arena *arena = &request->notes.arena;
  const char *by = request_text(request, "by"), *first = request->arranger.first.text;
  if (first && is_by_place(by)) {
    struct place_filter place = place_parse(arena, first);
    SUGGEST(request, "annotate",
            place.first_line ? arena_format(arena, "%s:%u", place.path, place.first_line)
                             : place.path);
  } else if (first) {
    SUGGEST(request, "remarks", arena_format(arena, "--%s", by), first);
  }
}

const struct question question_remarks = {
    .name = "remarks",
    .purpose = "which optimizations worked and which failed",
    .usage = "[OPTIONS] [PATH[:LINE]]",
    .details =
        "The hottest come first, by the samples of `optscope profile` or the profile that the\n"
        "build used, and then misses before successes. Copies of a remark, from other modules or\n"
        "from inlining, are folded into its count. System headers, dependencies and routine\n"
        "remarks are hidden unless you name them: by PATH, or by LINE, --pass or --name. A PATH\n"
        "is a file, any end of its path that is unique, or a folder.\n"
        "\n"
        "Examples:\n"
        "  optscope remarks\n"
        "  optscope remarks src/image.c:41\n"
        "  optscope remarks --pass loop-vectorize --kind missed,analysis\n"
        "  optscope remarks --by name --function parse\n"
        "  optscope remarks --all --json\n",
    QUESTION_PARAMETERS(
        {"file", "PATH[:LINE]", "only in this file or folder", .is_operand = true},
        REMARK_PARAMETERS,
        {"all", .help = "one row for each remark, in LLVM's order, with none hidden"},
        {"by", "KEY", "count by pass, name, kind, file, function or module",
         .choices = REMARK_GROUPINGS}),
    .operand_advice = "give one PATH, or a folder",
    .warnings = WARNS_OF_REMARKS,
    QUESTION_COLUMNS(columns),
    .columns_by = remark_group_columns,
    .table_rows = 20,
    .page_omits = "key message samples_of args inline_stack worth",
    QUESTION_IN_REPORT("", "by=name", "by=file"),
    .check = request_check_place,
    .answer = answer,
    .suggest = suggest,
};
