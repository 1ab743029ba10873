#include "ask/blame.h"

#include "ask/question.h"
#include "base/path.h"
#include "model/line_fate.h"
#include "model/line_modules.h"

static const struct column columns[] = {
    {"step", NULL, COLUMN_INTEGER, NEVER_NULL},       {"event", NULL, COLUMN_TEXT, NEVER_NULL},
    {"instructions", NULL, COLUMN_COUNT, NEVER_NULL}, {"left", NULL, COLUMN_COUNT, NEVER_NULL},
    {"pass", NULL, COLUMN_TEXT, NEVER_NULL},          {"run", NULL, COLUMN_INTEGER, OR_NULL},
    {"diff", NULL, COLUMN_TEXT, NEVER_NULL},          {"function", NULL, COLUMN_TEXT, NEVER_NULL},
    {"module", NULL, COLUMN_TEXT, NEVER_NULL},        {"phase", NULL, COLUMN_TEXT, NEVER_NULL},
    {"symbol", NULL, COLUMN_TEXT, NEVER_NULL},        {"key", NULL, COLUMN_TEXT, OR_NULL},
    {"module_id", NULL, COLUMN_INTEGER, NEVER_NULL},  {"form", NULL, COLUMN_TEXT, NEVER_NULL},
    {"exact", NULL, COLUMN_BOOLEAN, NEVER_NULL}};

struct blaming {
  struct request *request;
  struct replay_options replay;
  const char *path;
  uint32_t line;
  struct id_set functions; // in the recording
  bool saw_line, saw_event;
};

struct function_names {
  const char *name, *symbol, *key;
};

// Returns the numbers of the files in `list` that stand for `path`. The compiler may have spelled
// the folder differently, so take those with the same basename and the longest common suffix.
static struct map find_files(const struct history_list *list, const char *path) {
  struct map numbers = {0};
  SCOPED(arena) arena = {0};
  size_t best = 0;
  for (size_t i = 0; i < list->files.count; i++) {
    const char *file = path_resolve(&arena, "/", list->files.items[i]);
    size_t shared = path_shared_ending(file, path);
    if (strcmp(path_basename(file), path_basename(path)) != 0 || shared < best)
      continue;
    if (shared > best)
      map_free(&numbers);
    best = shared;
    map_add(&numbers, i + 1);
  }
  return numbers;
}

static void send_fate(struct blaming *blaming, const struct history_source *source,
                      const struct function_names *names, const struct moment *moment,
                      struct line_fate *fate, size_t left) {
  static const char *const events[] = {"inlined", "removed", "moved", "copied", "changed"};
  for (int event = 0; event < LINE_EVENTS; event++) {
    if (!fate->counts[event])
      continue;
    blaming->saw_event = true;
    struct value values[COUNT_OF(columns)] = {value_integer(moment->step),
                                              value_text(events[event]),
                                              value_integer(fate->counts[event]),
                                              value_unsigned(left),
                                              value_text(moment->pass),
                                              value_id(moment->run),
                                              value_text(buffer_string(&fate->diffs[event])),
                                              value_text(names->name),
                                              value_text(source->where.module_name),
                                              value_text(source->where.phase),
                                              value_text(names->symbol),
                                              value_text(names->key),
                                              value_integer(source->where.module),
                                              value_text(history_form_name(moment->entry.form)),
                                              value_boolean(!source->doubt)};
    request_send(blaming->request, values);
  }
}

static void follow_line(struct blaming *blaming, const struct history_source *source,
                        int64_t function, const struct function_names *names) {
  SCOPED(timeline) timeline = {0};
  struct line_state states[2] = {0}, *before = &states[0], *after = &states[1];
  SCOPED(line_fate) fate = {0};
  SCOPED(map) files = {0};
  timeline_extend(&timeline, source, function);
  for (size_t i = 0; i < timeline.moments.count && !source->database->failed; i++) {
    const struct moment *moment = &timeline.moments.items[i];
    const struct stage_history *stage = &timeline.stages.items[moment->stage];
    if (i == stage->first_moment) {
      map_free(&files);
      map_free(&before->by_number); // each stage numbers its instructions anew
      files = find_files(&stage->list, blaming->path);
    }
    if (!moment->entry.has_text || !files.count)
      continue;
    timeline_read(&timeline, i, IR_LITERAL, &after->text);
    after->form = moment->entry.form;
    line_state_mark(after, before, &files, blaming->line);
    blaming->saw_line |= after->own.count > 0;
    if (moment->entry.pass) {
      line_fate_find(&fate, before, after, moment->entry.inlined[0] != '\0');
      send_fate(blaming, source, names, moment, &fate, after->own.count);
    }
    before = after;
    after = &states[before == states];
  }
  line_state_free(&states[0]);
  line_state_free(&states[1]);
}

// Looks up the name and key of `symbol`. False if the request's function filter excludes it.
static bool name_function(struct blaming *blaming, int64_t module, const char *symbol,
                          struct function_names *names) {
  struct arena *arena = &blaming->request->notes.arena;
  int64_t id = 0;
  symbol = arena_string(arena, symbol);
  *names = (struct function_names){symbol, symbol, NULL};
  SQL_FOR_EACH(row, blaming->request->database,
               "SELECT function_id, function, key FROM functions"
               " WHERE module_id = ? AND symbol = ?",
               module, symbol) {
    id = column_integer(row, 0);
    names->name = column_copy(row, 1, arena);
    names->key = column_copy(row, 2, arena);
  }
  return id_set_holds(&blaming->functions, id);
}

static bool blame_in(struct blaming *blaming, const struct function_instance *where,
                     struct error *error) {
  struct database *recording = blaming->request->database;
  // Use the IR from `--collect +ir` if it covers every function of the module. If --ir-filter left
  // some out, use it only when there is no bitcode to replay.
  bool is_live =
      SQL_RUN(recording,
              "SELECT count(DISTINCT function_id) >= iif(EXISTS(SELECT 1 FROM input WHERE"
              "  module_id = ?1), (SELECT count(instructions_before) FROM function"
              "  WHERE module_id = ?1), 1) FROM history WHERE module_id = ?1",
              where->module);
  struct ir_settings wanted = {.file_name = map_hash_string(path_basename(blaming->path), 0),
                               .line = blaming->line};
  struct history_source source;
  if (!history_source_open(&source, recording, where, is_live, &wanted, &blaming->replay,
                           &blaming->request->notes, error))
    return false;
  SQL_FOR_EACH(row, source.database,
               "SELECT function_id, text FROM history h JOIN function f ON f.id ="
               " function_id JOIN symbol s ON s.id = symbol_id WHERE h.module_id = ?1"
               " OR NOT ?1 GROUP BY 1 ORDER BY 1",
               source.module) {
    struct function_names names;
    if (name_function(blaming, where->module, column_text(row, 1), &names))
      follow_line(blaming, &source, column_integer(row, 0), &names);
  }
  bool whole = database_check(source.database, error);
  history_source_close(&source);
  return whole;
}

static const char *explain_silence(struct blaming *blaming, int64_t module) {
  struct arena *arena = &blaming->request->notes.arena;
  if (blaming->saw_line)
    return "no pass changed the instructions of that line";
  const char *advice = SQL_TEXT(arena, blaming->request->database,
                                "SELECT advice FROM unlocated WHERE module_id = ?", module);
  return advice ? arena_format(arena, "its instructions have no source locations. %s", advice)
                : "the line has no instructions: it is no line of code, or its function was not "
                  "compiled";
}

#define ONE_LINE "give one line, as in `optscope blame src/auth.c:88`"

static bool check(struct request *request) {
  struct place_filter place = request_place(request);
  return (place.first_line && place.first_line == place.last_line) ||
         request_misuse(request, ONE_LINE);
}

static bool answer(struct request *request) {
  struct database *database = request->database;
  struct place_filter place = request_place(request);
  struct history_request history = request_history(request);
  struct line_modules found;
  SCOPED(selection) selection;
  SCOPED(row_notes) said_already = {0};
  bool going = line_modules_find(&found, database, &place, &history.subject, &request->notes,
                                 request->error);
  selection_load(&selection, database, &(struct filters){.function = history.subject.function},
                 &said_already);
  struct blaming blaming = {request, history.replay, found.path, place.first_line,
                            .functions = selection.functions};
  for (size_t i = 0; going && i < found.modules.count; i++)
    going = blame_in(&blaming, &found.modules.items[i], request->error);
  if (going && !blaming.saw_event)
    VECTOR_PUSH(&request->notes.warnings, explain_silence(&blaming, found.modules.items[0].module));
  VECTOR_FREE(&found.modules);
  return going;
}

const struct question question_blame = {
    .name = "blame",
    .purpose = "which passes removed, moved, copied or inlined a source line",
    .effect = COMPILES,
    .usage = "[OPTIONS] PATH:LINE",
    .details =
        "It follows the line's instructions through every function that has them, to machine\n"
        "code, and shows the piece of diff for each pass that did something to them. Code that "
        "was\n"
        "inlined at the line counts as the line's.\n"
        "\n"
        "Examples:\n"
        "  optscope blame src/auth.c:88\n"
        "  optscope blame util.h:12 --function parse --json\n",
    QUESTION_PARAMETERS({"file", "PATH:LINE", "the line", .is_operand = true, .is_required = true},
                        {"function", "NAME", .help = "only in this function"}, HISTORY_PARAMETERS),
    .operand_advice = ONE_LINE,
    QUESTION_COLUMNS(columns),
    .table_rows = 40,
    .check = check,
    .answer = answer,
};
