// Where the front end's time went.
#include "ask/top.h"
#include "base/text.h"
#include "model/frontend_ranking.h"

enum { FRONTEND_COLUMN_COUNT = 8 };

static struct value name_of(struct database *database, struct arena *arena, int64_t id) {
  return value_text(SQL_TEXT(arena, database, "SELECT text FROM frontend_name WHERE id = ?", id));
}

size_t frontend_columns(enum grouping grouping, struct column *out) {
  enum frontend_kind kind = (enum frontend_kind)(grouping - BY_HEADER);
  static const char *const keys[] = {"header", "instantiation", "template"};
  const struct column columns[FRONTEND_COLUMN_COUNT] = {
      {"total_ns", "time", COLUMN_NANOSECONDS, NEVER_NULL},
      SHARE_OF_BUILD_COLUMN,
      {"self_ns", "self", COLUMN_NANOSECONDS, NEVER_NULL},
      {"count", "count", COLUMN_COUNT, NEVER_NULL},
      {"modules", NULL, COLUMN_COUNT, NEVER_NULL},
      {keys[kind], keys[kind], COLUMN_TEXT, OR_NULL},
      {"parent", kind == FRONTEND_HEADERS ? "mostly through" : NULL, COLUMN_PROSE, OR_NULL},
      {"clock", NULL, COLUMN_TEXT, NEVER_NULL},
  };
  memcpy(out, columns, sizeof columns);
  return COUNT_OF(columns);
}

static void send_rows(const struct top_query *query, const struct frontend_ranking *ranking) {
  struct database *database = query->database;
  struct row_sink *sink = query->sink;
  struct column columns[FRONTEND_COLUMN_COUNT];
  sink->begin(sink, columns, frontend_columns(query->request->grouping, columns));
  VECTOR_FOR_EACH(total, &ranking->rows) {
    SCOPED(arena) arena = {0};
    struct value values[COUNT_OF(columns)] = {
        value_integer(total->total_ns),
        value_real(cost_share(query->cost, total->total_ns)),
        value_integer(total->self_ns),
        value_integer(total->count),
        value_integer(total->modules),
        name_of(database, &arena, total->name),
        name_of(database, &arena, total->parent),
        value_text(query->cost->clock),
    };
    sink->row(sink, values);
  }
}

static void warn_of_gaps(struct database *database, struct row_notes *notes) {
  long long missing = SQL_RUN(
      database,
      "SELECT count(*) FROM (SELECT process_id, min(id) AS first FROM module GROUP BY 1)"
      " CROSS JOIN process ON id = process_id AND first NOT IN (SELECT module_id FROM frontend)"
      " WHERE host = 'clang'");
  if (!SQL_RUN(database, "SELECT 1 FROM frontend LIMIT 1"))
    row_notes_warn(
        notes, "the recording has no times of clang's front end; record with --collect +frontend, "
               "or import the files of -ftime-trace");
  else if (missing)
    row_notes_warn(notes, "the front end of %lld compile%s is not in these times", missing,
                   text_plural(missing));
}

void query_frontend(const struct top_query *query) {
  struct database *database = query->database;
  const struct top_request *request = query->request;
  struct frontend_request wanted = {database,
                                    query->cost,
                                    (enum frontend_kind)(request->grouping - BY_HEADER),
                                    query->selection->modules,
                                    {.restricted = request->name != NULL},
                                    request->limit};
  if (!request->skips_warnings)
    warn_of_gaps(database, query->notes);
  sqlite3_stmt *row =
      SQL_ROWS(database, "SELECT id FROM frontend_name WHERE instr(text, ?)", request->name);
  while (request->name && database_next(database, row))
    map_add(&wanted.names.ids, (uint64_t)column_integer(row, 0));
  struct frontend_ranking ranking = frontend_ranking_compute(&wanted);
  query->notes->omitted = ranking.omitted;
  if (!database->failed)
    send_rows(query, &ranking);
  VECTOR_FREE(&ranking.rows);
  map_free(&wanted.names.ids);
}
