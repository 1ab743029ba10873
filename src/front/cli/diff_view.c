#include "front/cli/diff_view.h"

#include "ask/diff.h"
#include "base/text.h"

enum { WARNINGS_SHOWN = 20 };

static const struct column columns[] = {
    {"change", "change", COLUMN_TEXT, OR_NULL},
    {"old", "old", COLUMN_COUNT, OR_NULL},
    {"new", "new", COLUMN_COUNT, OR_NULL},
    {"by", "by", COLUMN_COUNT, OR_NULL},
    {"function", "function", COLUMN_PROSE, OR_NULL},
    {"location", "location", COLUMN_PROSE, OR_NULL},
    {"cause", "cause", COLUMN_PROSE, OR_NULL},
};

static bool is(const struct value *value, const char *text) {
  return value->type == VALUE_TEXT && strcmp(value->text, text) == 0;
}

static struct value show_figure(struct arena *arena, const struct value *unit, const char *sign,
                                int64_t figure) {
  if (is(unit, "ns"))
    return value_text(arena_format(arena, "%s%s", sign, text_duration(figure).text));
  return value_text(arena_format(arena, "%s%s %s", sign, text_count(figure).text,
                                 is(unit, "bytes")     ? "B"
                                 : is(unit, "samples") ? "samples"
                                                       : "ins"));
}

static void note_leader(struct diff_view *view, const struct value *values) {
  if (!view->row_count++ && is(&values[DIFF_DIRECTION], "lost") && values[DIFF_LINE].type &&
      (is(&values[DIFF_OPTIMIZATION], "vectorization") ||
       is(&values[DIFF_OPTIMIZATION], "inlining")))
    view->lost_at = arena_string(view->arena, values[DIFF_LOCATION].text);
  if (view->function || values[DIFF_KEY].type != VALUE_TEXT ||
      values[DIFF_MODULE].type != VALUE_TEXT || !values[DIFF_OLD].type || !values[DIFF_NEW].type ||
      (is(&values[DIFF_CHANGE], "time") && !values[DIFF_OLD].integer))
    return;
  view->function = arena_string(view->arena, values[DIFF_SYMBOL].text);
  if (!is(&values[DIFF_KEY], view->function) && view->function[0] != '_') // static: name its module
    view->module = arena_string(view->arena, values[DIFF_MODULE].text);
}

static void begin(struct row_sink *sink, const struct column *given, size_t count) {
  struct diff_view *view = (struct diff_view *)sink;
  (void)given, (void)count;
  view->next->begin(view->next, columns, COUNT_OF(columns));
}

static void add_row(struct row_sink *sink, const struct value *values) {
  struct diff_view *view = (struct diff_view *)sink;
  SCOPED(arena) arena = {0};
  struct value blank = value_text("");
  struct value shown[] = {
      values[DIFF_CHANGE], blank, blank, blank, values[DIFF_FUNCTION], values[DIFF_LOCATION],
      values[DIFF_CAUSE]};
  note_leader(view, values);
  bool is_optimization = values[DIFF_OPTIMIZATION].type;
  if (is_optimization)
    shown[0] = value_text(
        arena_format(&arena, "%s %s", values[DIFF_DIRECTION].text, values[DIFF_OPTIMIZATION].text));
  // An optimization's figures are the run time of its loop or function.
  const struct value *unit = &values[is_optimization ? DIFF_RUN_UNIT : DIFF_UNIT];
  const struct value *figures = &values[is_optimization ? DIFF_RUN_OLD : DIFF_OLD];
  if (is_optimization && is(&values[DIFF_RUN_OF], "function"))
    shown[4] = value_text(arena_format(&arena, "%s (all of it)", values[DIFF_FUNCTION].text));
  for (int i = 0; unit->type && i < SIDES; i++)
    if (figures[i].type)
      shown[1 + i] = show_figure(&arena, unit, "", figures[i].integer);
  int64_t by = !unit->type       ? 0
               : is_optimization ? figures[NEW].integer - figures[OLD].integer
                                 : values[DIFF_BY].integer;
  if (by && by != INT64_MIN)
    shown[3] = show_figure(&arena, unit, by > 0 ? "+" : "-", by > 0 ? by : -by);
  view->next->row(view->next, shown);
}

struct row_sink *diff_view_start(struct diff_view *view, struct arena *arena,
                                 struct row_sink *next) {
  *view = (struct diff_view){{begin, add_row}, next, .arena = arena};
  return &view->sink;
}

static void append_warnings(struct buffer *out, const string_list *warnings) {
  for (size_t i = 0; i < warnings->count && i < WARNINGS_SHOWN; i++) {
    buffer_append_string(out, i ? "- Warning: " : "\n- Warning: ");
    markdown_append_text(out, warnings->items[i]);
    buffer_append_byte(out, '\n');
  }
  if (warnings->count > WARNINGS_SHOWN)
    buffer_format(out, "- %zu more warnings are not shown.\n", warnings->count - WARNINGS_SHOWN);
}

void diff_view_print_comment(const struct diff_comment *comment) {
  SCOPED(buffer) out = {0};
  size_t failed = 0;
  VECTOR_FOR_EACH(gate, comment->gates)
    failed += gate->result != GATE_PASSED;
  buffer_append_string(&out, "### optscope diff");
  if (failed)
    buffer_format(&out, ": %zu check%s failed", failed, text_plural((int64_t)failed));
  buffer_append_string(&out, "\n\n");
  markdown_append_text(&out, comment->notes->title);
  buffer_append_string(&out, "\n\n");
  if (comment->gates->count)
    diff_gates_append_markdown(&out, comment->gates, comment->comparison);
  if (comment->table->text.length)
    buffer_append(&out, comment->table->text.bytes, comment->table->text.length);
  else
    buffer_append_string(&out, "No changes.\n");
  int64_t omitted = comment->notes->omitted + comment->table->omitted;
  if (omitted)
    buffer_format(&out, "\n%s more row%s not shown.\n", text_count(omitted).text,
                  omitted == 1 ? " is" : "s are");
  if (comment->ir_diff && comment->ir_diff[0]) {
    buffer_append_string(&out, "\nWhere they first differ:\n\n");
    markdown_append_block(&out, "diff", comment->ir_diff);
  }
  append_warnings(&out, &comment->notes->warnings);
  if (comment->next) {
    buffer_append_string(&out, "\nNext:\n\n");
    markdown_append_block(&out, "sh", comment->next);
  }
  fwrite(out.bytes, 1, out.length, stdout);
}
