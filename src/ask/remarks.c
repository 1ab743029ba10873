#include "ask/remarks.h"

#include "model/catalogue.h"

// The columns that a table leaves out when the recording has no values for them.
enum { SAMPLES = 0, HOTNESS = 1, PHASE = 4 };

static const struct column columns[] = {
    [SAMPLES] = {"samples", "samples", COLUMN_COUNT},
    [HOTNESS] = {"hotness", "hotness", COLUMN_COUNT},
    {"count", "count", COLUMN_COUNT},
    {"kind", "kind", COLUMN_PLAIN},
    [PHASE] = {"phase", "phase", COLUMN_PLAIN},
    {"pass", "pass", COLUMN_PLAIN},
    {"location", "location", COLUMN_PLAIN},
    {"function", "function", COLUMN_PLAIN},
    {"text", "remark", COLUMN_PLAIN},
    {.key = "name"},
    {.key = "symbol"},
    {.key = "key"},
    {.key = "file"},
    {.key = "line"},
    {.key = "column"},
    {.key = "message"},
    {.key = "samples_of"},
    {.key = "module"},
    {.key = "module_id"},
    {.key = "args"},
    {.key = "inline_stack"},
    {.key = "worth"},
    {.key = "meaning"},
    {.key = "advice"},
    {.key = "outcome"},
};

struct rows {
  struct remark_visitor visitor;
  struct remark_reader *reader;
  struct row_sink *sink;
  bool begun;
  struct column columns[COUNT_OF(columns)];
  struct buffer location, text, message, arguments, frames;
};

// Enough to tell "std/Io/Reader.zig" from another Reader.zig.
static const char *last_components(struct slice path) {
  size_t start = path.length;
  for (int slashes = 0; start && (path.bytes[start - 1] != '/' || ++slashes < 3);)
    start--;
  return path.bytes + start;
}

void remark_append_text(struct buffer *out, const struct listed_remark *listed) {
  const struct remark *remark = &listed->remark;
  size_t start = out->length;
  remark_append_message(out, remark, true);
  if (out->length == start)
    buffer_append(out, remark->name.bytes, remark->name.length);
  for (char *at = out->bytes + start;
       at && (at = memchr(at, '\n', out->length - (size_t)(at - out->bytes)));)
    *at = ' ';
  while (out->bytes && out->length > start && out->bytes[out->length - 1] == ' ')
    out->length--;
  if (listed->is_moved)
    buffer_format(out, " (inlined from %s:%u)", last_components(remark->place.file),
                  remark->place.line);
}

static void begin(struct rows *rows, bool has_samples, bool has_hotness) {
  memcpy(rows->columns, columns, sizeof columns);
  if (!has_samples)
    rows->columns[SAMPLES].heading = NULL;
  if (!has_hotness)
    rows->columns[HOTNESS].heading = NULL;
  if (!SQL_RUN(rows->reader->database,
               "SELECT 1 FROM module WHERE phase NOT IN ('compile', 'jit') LIMIT 1"))
    rows->columns[PHASE].heading = NULL;
  rows->sink->begin(rows->sink, rows->columns, COUNT_OF(columns));
  rows->begun = true;
}

static void send_row(struct remark_visitor *visitor, struct listed_remark *listed) {
  struct rows *rows = (struct rows *)visitor;
  const struct remark *remark = &listed->remark;
  const struct stored_file *file = listed->file;
  const struct stored_function *function = remark_reader_function(rows->reader, listed->function);
  if (!rows->begun)
    begin(rows, listed->samples != UNKNOWN, remark->has_hotness);
  rows->location.length = rows->text.length = rows->message.length = 0;
  rows->arguments.length = rows->frames.length = 0;
  if (file)
    buffer_format(&rows->location, "%s:%u:%u", file->shown, listed->line, listed->column);
  remark_append_text(&rows->text, listed);
  remark_append_message(&rows->message, remark, false);
  remark_append_arguments(&rows->arguments, remark);
  remark_append_frames(&rows->frames, remark);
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
      value_text(entry ? entry->advice : NULL),
      value_text(outcome_name(listed->outcome)),
  };
  rows->sink->row(rows->sink, values);
}

bool query_remarks(struct database *database, const struct remark_filters *filters, size_t limit,
                   struct row_sink *sink, struct row_notes *notes, struct error *error) {
  struct remark_scan scan;
  struct rows rows = {{send_row}, &scan.reader, .sink = sink};
  bool started = remark_scan_start(&scan, database, filters, notes, error);
  if (started)
    notes->omitted = remark_list(&scan, limit, &rows.visitor);
  if (started && !rows.begun)
    begin(&rows, false, false);
  remark_scan_end(&scan, notes);
  struct buffer *buffers[] = {&rows.location, &rows.text, &rows.message, &rows.arguments,
                              &rows.frames};
  for (size_t i = 0; i < COUNT_OF(buffers); i++)
    buffer_free(buffers[i]);
  return started && database_check(database, error);
}
