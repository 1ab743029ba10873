// The passes that changed a function.
#include "ask/question.h"
#include "base/text.h"
#include "names/names.h"

enum { PHASE = 1, MOST_NAMED = 4 };

static const struct column all_columns[] = {
    {"step", "step", COLUMN_COUNT, NEVER_NULL},
    [PHASE] = {"phase", "phase", COLUMN_TEXT, NEVER_NULL},
    {"form", "form", COLUMN_TEXT, NEVER_NULL},
    {"instructions", "instructions", COLUMN_COUNT, NEVER_NULL},
    {"change", "change", COLUMN_CHANGE, NEVER_NULL},
    {"blocks", "blocks", COLUMN_COUNT, NEVER_NULL},
    {"run", "run", COLUMN_COUNT, OR_NULL},
    {"pass", "pass", COLUMN_TEXT, NEVER_NULL},
    {"note", "", COLUMN_PROSE, OR_NULL},
    {"pipeline_name", NULL, COLUMN_TEXT, OR_NULL},
    {"stage", NULL, COLUMN_TEXT, NEVER_NULL},
    {"inlined", NULL, COLUMN_JSON, NEVER_NULL},
    {"exact", NULL, COLUMN_BOOLEAN, NEVER_NULL},
    {"function", NULL, COLUMN_TEXT, NEVER_NULL},
    {"symbol", NULL, COLUMN_TEXT, NEVER_NULL},
    {"key", NULL, COLUMN_TEXT, OR_NULL},
    {"module", NULL, COLUMN_TEXT, NEVER_NULL},
    {"module_id", NULL, COLUMN_INTEGER, NEVER_NULL},
};

// `symbols` has one inlined callee per line. `json` gets all; `note` the first few distinct ones.
static void describe_inlined(const char *symbols, struct buffer *json, struct buffer *note) {
  SCOPED(arena) arena = {0};
  SCOPED(buffer) name = {0};
  SCOPED(map) seen = {0};
  buffer_append_byte(json, '[');
  for (size_t length; *symbols; symbols += length + (symbols[length] != '\0')) {
    length = strcspn(symbols, "\n");
    name.length = 0;
    names_source(&name, arena_copy(&arena, symbols, length));
    buffer_append_string(json, seen.count ? ", " : "");
    json_append_string(json, buffer_string(&name));
    uint64_t key = map_hash(symbols, length, 0);
    if (!map_get(&seen, key) && seen.count < MOST_NAMED)
      buffer_format(note, "%s%.*s", seen.count ? ", " : "inlined ",
                    (int)names_length_before_parameters(name.bytes), name.bytes);
    map_add(&seen, key);
  }
  buffer_append_byte(json, ']');
  if (seen.count > MOST_NAMED)
    buffer_format(note, " and %zu more", seen.count - MOST_NAMED);
}

static void send_step(const struct function_history *history, const struct moment *moment,
                      const struct history_entry *previous, struct row_sink *sink) {
  const struct history_source *source = timeline_source(&history->timeline, moment);
  const struct history_entry *entry = &moment->entry;
  SCOPED(buffer) inlined = {0}, note = {0};
  describe_inlined(entry->inlined, &inlined, &note);
  if (entry->form == LOG_FORM_GONE && strstr(moment->pass, "Inliner"))
    buffer_append_string(&note, "its last call was inlined");
  struct value values[COUNT_OF(all_columns)] = {
      value_integer(moment->step),
      value_text(source->where.phase),
      value_text(history_form_name(entry->form)),
      value_integer(entry->instructions),
      value_integer((int64_t)entry->instructions - previous->instructions),
      value_integer(entry->blocks),
      value_id(moment->run),
      value_text(moment->pass),
      value_text(note.length ? buffer_string(&note) : NULL),
      value_text(moment->pipeline_name),
      value_text(history->timeline.stages.items[moment->stage].is_codegen ? "codegen"
                                                                          : "optimizer"),
      value_json(buffer_string(&inlined)),
      value_boolean(!source->doubt),
      value_text(history->subject.name),
      value_text(source->where.symbol),
      value_text(history->subject.key),
      value_text(source->where.module_name),
      value_integer(source->where.module),
  };
  sink->row(sink, values);
}

static bool answer(struct request *request) {
  struct database *database = request->database;
  struct row_notes *notes = &request->notes;
  struct row_sink *sink = request->sink;
  struct history_request wanted = request_history(request);
  struct function_history history;
  bool opened = function_history_open(&history, database, &wanted, notes, request->error);
  const struct moment *moments = history.timeline.moments.items;
  struct column columns[COUNT_OF(all_columns)];
  memcpy(columns, all_columns, sizeof columns);
  if (opened) {
    columns[PHASE].heading = history.source_count > 1 ? columns[PHASE].heading : NULL;
    bool is_live = history.sources[0].database == database;
    bool is_exact = !history.sources[0].doubt && !history.sources[1].doubt;
    notes->title = arena_format(&notes->arena, "%s in %s, from %u instructions in %u block%s (%s)",
                                history.subject.name, history.subject.parts[0].module_name,
                                moments[0].entry.instructions, moments[0].entry.blocks,
                                text_plural(moments[0].entry.blocks),
                                !is_exact ? "approximate"
                                : is_live ? "exact: recorded live"
                                          : "exact");
    sink->begin(sink, columns, COUNT_OF(columns));
  }
  for (size_t i = 1; opened && i < history.timeline.moments.count; i++)
    if (moments[i].is_change)
      send_step(&history, &moments[i], &moments[moments[i - 1].state].entry, sink);
  return function_history_close(&history, request->error) && opened;
}

static void suggest(struct request *request) {
  SUGGEST(request, "ir", request_text(request, "function"));
  if (request->arranger.matched) // a function that no pass changed has no step 1
    SUGGEST(request, "--step", "1", "--diff");
  request_suggest_again(request, "module");
  request_suggest_again(request, "phase");
}

const struct question question_history = {
    .name = "history",
    .purpose = "the passes that changed a function, from the front end to machine code",
    .effect = COMPILES,
    .usage = "[OPTIONS] FUNCTION",
    .details =
        "It replays the function's module from the recording, unless that has live IR, and caches\n"
        "the result. The replay is exact if all the module's functions come out as they did in\n"
        "the build. Under LTO, the history runs on through the link.\n"
        "\n"
        "Examples:\n"
        "  optscope history parse_header\n"
        "  optscope history 'Image::resize' --module src/image.cpp --json\n",
    QUESTION_PARAMETERS(FUNCTION_OPERAND, HISTORY_PARAMETERS),
    .operand_advice = FUNCTION_OPERAND_ADVICE,
    QUESTION_COLUMNS(all_columns),
    .page_omits = "inlined function symbol key module",
    .answer = answer,
    .suggest = suggest,
};
