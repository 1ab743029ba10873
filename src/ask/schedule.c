// When each compiler ran, and its longest passes.
#include "ask/schedule.h"

#include "ask/question.h"
#include "store/block.h"

static const struct column compiler_columns[] = {{"process_id", NULL, COLUMN_INTEGER, NEVER_NULL},
                                                 {"subject", NULL, COLUMN_TEXT, OR_NULL},
                                                 {"host", NULL, COLUMN_TEXT, NEVER_NULL},
                                                 {"start_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL},
                                                 {"wall_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL},
                                                 {"cpu_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL},
                                                 {"module_id", NULL, COLUMN_INTEGER, OR_NULL}};

static bool answer_compilers(struct request *request) {
  request_send_all(
      request,
      SQL_ROWS(request->database, TIMED_PROCESSES
               "SELECT id, subject, host, start_ns - origin, wall_ns, cpu_ns, " ONLY_MODULE
               " FROM placed ORDER BY 4"),
      request->sink);
  return true;
}

const struct question question_compilers = {
    .name = "compilers",
    .purpose = "when each compiler ran",
    QUESTION_COLUMNS(compiler_columns),
    QUESTION_IN_REPORT(""),
    .answer = answer_compilers,
};

// ---- Long runs of passes

struct long_pass {
  int64_t process, start_ns, cells[SPAN_COLUMNS];
};

struct longest {
  VECTOR(struct long_pass) spans;
  size_t limit;
  int64_t least_ns; // spans shorter than this cannot make the top `limit`
};

DEFINE_ORDER(longest_first, struct long_pass, DOWN(cells[BLOCK_NS]))

static void keep_longest(struct longest *longest) {
  VECTOR_SORT(&longest->spans, longest_first);
  if (longest->spans.count <= longest->limit)
    return;
  longest->least_ns = longest->spans.items[longest->limit].cells[BLOCK_NS];
  longest->spans.count = longest->limit;
}

static void gather(struct database *database, int64_t from_ns, int64_t to_ns,
                   struct longest *longest) {
  SCOPED(map) shown = {0}; // pass ids; not pass managers, whose spans would cover their passes
  SQL_FOR_EACH(row, database,
               "SELECT id FROM pass WHERE kind IN ('pass', 'analysis')"
               " AND name NOT IN ('ModuleInlinerWrapperPass', 'DevirtSCCRepeatedPass')")
    map_add(&shown, (uint64_t)column_integer(row, 0));
  SCOPED(block) block = {.kind = BLOCK_SPANS};
  sqlite3_stmt *row = SQL_ROWS(
      database,
      TIMED_PROCESSES "SELECT b.id, largest_ns, placed.id, -origin FROM placed"
                      " CROSS JOIN module m ON process_id = placed.id"
                      " CROSS JOIN block b ON module_id = m.id AND kind = ?1"
                      " WHERE start_ns - origin + wall_ns >= ?2 AND start_ns - origin <= ?3"
                      " ORDER BY largest_ns DESC",
      BLOCK_SPANS, from_ns, to_ns);
  while (database_next(database, row) && column_integer(row, 1) >= longest->least_ns) {
    block_load(&block, database, column_integer(row, 0));
    for (size_t i = 0; i < block.row_count; i++) {
      struct long_pass span = {column_integer(row, 2), .start_ns = column_integer(row, 3)};
      memcpy(span.cells, block_row(&block, i), sizeof span.cells);
      add_wrapping(&span.start_ns, span.cells[SPAN_START_NS]);
      int64_t end_ns = span.start_ns;
      add_wrapping(&end_ns, span.cells[SPAN_WALL_NS]);
      if (span.cells[BLOCK_NS] >= longest->least_ns && end_ns >= from_ns &&
          span.start_ns <= to_ns && map_get(&shown, (uint64_t)span.cells[BLOCK_PASS]))
        VECTOR_PUSH(&longest->spans, span);
    }
    if (longest->spans.count / 2 > longest->limit)
      keep_longest(longest);
  }
  keep_longest(longest);
}

static const struct column pass_columns[] = {{"process_id", NULL, COLUMN_INTEGER, NEVER_NULL},
                                             {"thread", NULL, COLUMN_INTEGER, NEVER_NULL},
                                             {"start_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL},
                                             {"wall_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL},
                                             {"cpu_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL},
                                             {"pass", NULL, COLUMN_TEXT, NEVER_NULL},
                                             {"stage", NULL, COLUMN_TEXT, NEVER_NULL},
                                             {"function", NULL, COLUMN_TEXT, OR_NULL},
                                             {"symbol", NULL, COLUMN_TEXT, OR_NULL},
                                             {"module_id", NULL, COLUMN_INTEGER, OR_NULL}};

static bool answer_long_passes(struct request *request) {
  enum { MOST_PASSES = 1500 };
  struct database *database = request->database;
  struct longest longest = {.limit = MOST_PASSES};
  int64_t to_ns = request_number(request, "to", 0, INT64_MAX);
  gather(database, request_number(request, "from", 0, INT64_MAX), to_ns ? to_ns : INT64_MAX,
         &longest);
  VECTOR_FOR_EACH(span, &longest.spans)
    request_send_all(request,
                     SQL_ROWS(database,
                              "SELECT ?, ?, ?, ?, ?, name, stage, function, symbol, module_id"
                              " FROM pass, functions WHERE id = ? AND function_id = ?",
                              span->process, span->cells[SPAN_THREAD], span->start_ns,
                              span->cells[SPAN_WALL_NS], span->cells[BLOCK_NS],
                              span->cells[BLOCK_PASS], span->cells[BLOCK_FUNCTION]),
                     request->sink);
  VECTOR_FREE(&longest.spans);
  return true;
}

const struct question question_long_passes = {
    .name = "long-passes",
    .purpose = "the 1,500 longest runs of passes that lie at least partly between two times",
    QUESTION_PARAMETERS({"from", "N", "in nanoseconds", .is_number = true},
                        {"to", "N", "in nanoseconds; 0 stands for the end", .is_number = true}),
    QUESTION_COLUMNS(pass_columns),
    QUESTION_IN_REPORT(""),
    .answer = answer_long_passes,
};
