// The tree of modules, functions and passes, for the viewer's treemap.
#include "ask/function_list.h"
#include "ask/question.h"
#include "model/ranking.h"

enum tier { MODULES, FUNCTIONS, PASSES, TIERS };

enum {
  MOST_PARTS = 150,
  INNER_PARTS = 400, // divided among the outer parts, in proportion to their size
};

enum { LEVEL, KIND, ID, VALUE, COUNT, NAME, SYMBOL, MODULE_ID, STAGE, FUNCTION, COLUMNS };

// `parts_by_*` select (id, amount), largest first. `describe` selects the columns from NAME on.
static const struct {
  const char *kind, *describe, *parts_by_time, *parts_by_bytes;
} tiers[TIERS] = {
    {"module",
     "SELECT name || iif(phase IN ('compile', 'jit'), '', ' (' || phase || ')'), NULL, id, NULL"
     " FROM module WHERE id = ?",
     NULL,
     "SELECT module_id, sum(code_bytes), ? FROM function WHERE code_bytes > 0 GROUP BY 1"
     " ORDER BY 2 DESC"},
    {"function", "SELECT function, symbol, module_id, NULL FROM functions WHERE function_id = ?",
     "SELECT id, self_ns FROM function WHERE module_id = ? AND self_ns > 0 ORDER BY 2 DESC",
     "SELECT id, code_bytes FROM function WHERE module_id = ? AND code_bytes > 0 ORDER BY 2 DESC"},
    {"pass", .describe = "SELECT name, NULL, NULL, stage FROM pass WHERE id = ?"},
};

enum { FRONT_END = 0 }; // the id of a part that is no function

struct part {
  int64_t id, amount;
};

struct level {
  enum tier tier;
  int64_t depth;
  size_t skipped, most;
  VECTOR(struct part) parts; // those that are shown
  int64_t total, rest, rest_count;
};

struct breakdown {
  struct database *database;
  bool by_bytes;
  struct build_cost cost;
  struct ranking pairs; // pass times of the functions shown, read in one scan of their module
  struct row_sink *sink;
};

static void offer(struct level *level, struct part part) {
  if (level->skipped) {
    level->skipped--;
    return;
  }
  add_wrapping(&level->total, part.amount);
  if (level->parts.count < level->most) {
    VECTOR_PUSH(&level->parts, part);
  } else {
    add_wrapping(&level->rest, part.amount);
    level->rest_count++;
  }
}

static void read_level(struct breakdown *breakdown, int64_t parent, struct level *level) {
  if (level->tier == PASSES) {
    VECTOR_FOR_EACH(pair, &breakdown->pairs.rows)
      if (pair->id == parent && pair->self_ns > 0)
        offer(level, (struct part){pair->pass, pair->self_ns});
    return;
  }
  if (level->tier == MODULES && !breakdown->by_bytes) {
    struct ranking modules =
        ranking_of_modules(breakdown->database, &breakdown->cost, &(struct selection){0}, 0);
    VECTOR_FOR_EACH(module, &modules.rows)
      if (module->cpu_ns > 0)
        offer(level, (struct part){module->id, module->cpu_ns});
    VECTOR_FREE(&modules.rows);
    return;
  }
  // A module's front end stands among its functions, by its size.
  struct part front_end = {FRONT_END, cost_of_module(&breakdown->cost, parent)->frontend_ns};
  SQL_FOR_EACH(row, breakdown->database,
               breakdown->by_bytes ? tiers[level->tier].parts_by_bytes
                                   : tiers[level->tier].parts_by_time,
               parent) {
    if (front_end.amount > column_integer(row, 1)) {
      offer(level, front_end);
      front_end.amount = 0;
    }
    offer(level, (struct part){column_integer(row, 0), column_integer(row, 1)});
  }
  if (front_end.amount)
    offer(level, front_end);
}

static void read_pairs(struct breakdown *breakdown, int64_t module, const struct part *functions,
                       size_t count) {
  SCOPED(selection) selection = {.functions.restricted = true, .modules.restricted = true};
  map_add(&selection.modules.ids, (uint64_t)module);
  for (size_t i = 0; i < count; i++)
    map_add(&selection.functions.ids, (uint64_t)functions[i].id);
  if (!breakdown->by_bytes)
    breakdown->pairs = ranking_compute(breakdown->database, BY_PAIR, &selection, 0);
}

static void send_part(struct breakdown *breakdown, const struct level *level,
                      const struct part *part) {
  struct value values[COLUMNS] = {value_integer(level->depth), value_text(tiers[level->tier].kind),
                                  value_integer(part->id), value_integer(part->amount),
                                  value_integer(1)};
  if (part->id == FRONT_END) {
    values[KIND] = values[STAGE] = value_text("frontend");
    values[NAME] = value_text("(front end)");
    breakdown->sink->row(breakdown->sink, values);
    return;
  }
  SQL_FOR_EACH(row, breakdown->database, tiers[level->tier].describe, part->id) {
    for (int i = NAME; i <= STAGE; i++)
      values[i] = column_value(row, i - NAME, NULL);
    if (level->tier == FUNCTIONS)
      values[FUNCTION] = values[NAME];
    breakdown->sink->row(breakdown->sink, values);
  }
}

static void finish_level(struct level *level, struct row_sink *sink) {
  if (level->rest_count)
    sink->row(sink, (struct value[COLUMNS]){value_integer(level->depth), value_text("rest"),
                                            value_integer(0), value_integer(level->rest),
                                            value_integer(level->rest_count),
                                            value_text(tiers[level->tier].kind)});
  VECTOR_FREE(&level->parts);
}

static void send_inner(struct breakdown *breakdown, const struct level *outer,
                       const struct part *part) {
  double room = outer->total > 0 ? INNER_PARTS * (double)part->amount / (double)outer->total : 0;
  if (outer->tier == PASSES || room < 2)
    return;
  struct level inner = {outer->tier == MODULES ? FUNCTIONS : PASSES, 1,
                        .most = room < MOST_PARTS ? (size_t)room : MOST_PARTS};
  read_level(breakdown, part->id, &inner);
  VECTOR_FOR_EACH(piece, &inner.parts)
    send_part(breakdown, &inner, piece);
  finish_level(&inner, breakdown->sink);
}

static const struct column columns[COLUMNS] = {
    {"level", NULL, COLUMN_INTEGER, NEVER_NULL}, {"kind", NULL, COLUMN_TEXT, NEVER_NULL},
    {"id", NULL, COLUMN_INTEGER, NEVER_NULL},    {"value", NULL, COLUMN_INTEGER, NEVER_NULL},
    {"count", NULL, COLUMN_COUNT, NEVER_NULL},   {"name", NULL, COLUMN_TEXT, NEVER_NULL},
    {"symbol", NULL, COLUMN_TEXT, OR_NULL},      {"module_id", NULL, COLUMN_INTEGER, OR_NULL},
    {"stage", NULL, COLUMN_TEXT, OR_NULL},       {"function", NULL, COLUMN_TEXT, OR_NULL}};

// Each row of level 0 is followed by its own parts, of level 1. What is too small to show is a row
// of the kind "rest", so the rows of a level add up.
static bool answer(struct request *request) {
  struct database *database = request->database;
  int64_t module = request_id(request, "module"), function = request_id(request, "function");
  if (function)
    module = SQL_RUN(database, "SELECT module_id FROM function WHERE id = ?", function);
  SQL_FOR_EACH(row, database, "SELECT name FROM module WHERE id = ?", module)
    request_put(request, "module", column_value(row, 0, NULL));
  function_list_send(request, &function, function != 0, request_table(request, "function"));

  struct breakdown breakdown = {database,
                                strcmp(request_text_or(request, "by", "time"), "bytes") == 0,
                                .sink = request->sink};
  struct level outer = {.skipped = (size_t)request_number(request, "skip", 0, INT64_MAX),
                        .most = MOST_PARTS};
  if (!breakdown.by_bytes)
    build_cost_read(&breakdown.cost, database);
  outer.tier = function ? PASSES : module ? FUNCTIONS : MODULES;
  if (outer.tier == PASSES)
    read_pairs(&breakdown, module, &(struct part){.id = function}, 1);
  read_level(&breakdown, function ? function : module, &outer);
  if (outer.tier == FUNCTIONS)
    read_pairs(&breakdown, module, outer.parts.items, outer.parts.count);
  VECTOR_FOR_EACH(part, &outer.parts) {
    send_part(&breakdown, &outer, part);
    send_inner(&breakdown, &outer, part);
  }
  finish_level(&outer, request->sink);
  build_cost_free(&breakdown.cost);
  VECTOR_FREE(&breakdown.pairs.rows);
  return true;
}

const struct question question_breakdown = {
    .name = "breakdown",
    .purpose = "two levels of the tree of modules, functions and passes",
    QUESTION_PARAMETERS(
        {"by", "KEY", "time, or bytes: then the tree ends at functions", .choices = "time bytes"},
        {"module", "ID", .help = "the parts of this module"},
        {"function", "ID", .help = "the parts of this function"},
        {"skip", "N", "leave out the N largest parts, to see into the rest", .is_number = true}),
    QUESTION_COLUMNS(columns),
    .members = "module?: string; function: Row<'functions'>[]",
    QUESTION_IN_REPORT("by=time", "by=bytes"),
    .answer = answer,
};

// ---- One function

static void put_passes(struct request *request, int64_t module, int64_t function) {
  static const struct column pass_columns[] = {{"pass", NULL, COLUMN_TEXT, OR_NULL},
                                               {"stage", NULL, COLUMN_TEXT, OR_NULL},
                                               {"kind", NULL, COLUMN_TEXT, NEVER_NULL},
                                               {"self_ns", NULL, COLUMN_NANOSECONDS, OR_NULL},
                                               {"runs", NULL, COLUMN_COUNT, OR_NULL}};
  struct database *database = request->database;
  struct row_sink *sink = request_table(request, "passes");
  struct breakdown breakdown = {.database = database};
  read_pairs(&breakdown, module, &(struct part){.id = function}, 1);
  sink->begin(sink, pass_columns, COUNT_OF(pass_columns));
  VECTOR_FOR_EACH(pair, &breakdown.pairs.rows)
    request_send_all(request,
                     SQL_ROWS(database, "SELECT name, stage, kind, ?, ? FROM pass WHERE id = ?",
                              pair->self_ns, pair->count, pair->pass),
                     sink);
  VECTOR_FREE(&breakdown.pairs.rows);
}

static bool answer_function(struct request *request) {
  struct database *database = request->database;
  int64_t id = request_id(request, "function");
  int64_t module = SQL_RUN(database, "SELECT module_id FROM function WHERE id = ?", id);
  function_list_send(request, &id, 1, request_table(request, "function"));
  request_put(request, "replay_ns",
              value_integer(SQL_RUN(
                  database, "SELECT optimizer_ns + codegen_ns FROM module WHERE id = ?", module)));
  put_passes(request, module, id);
  return true;
}

const struct question question_function = {
    .name = "function",
    .purpose = "one function, with the time of each pass on it, the longest first",
    QUESTION_PARAMETERS({"function", "ID", "the function", .is_required = true}),
    .has_no_rows = true,
    .members =
        "function: Row<'functions'>[]; replay_ns: number; "
        "passes: { pass: string; stage: string; kind: string; self_ns: number; runs: number }[]",
    .answer = answer_function,
};
