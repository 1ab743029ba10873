// Where the front end's time went.
#include "ask/top.h"
#include "base/progress.h"
#include "base/sorted.h"
#include "base/text.h"
#include "store/block.h"

enum { FRONTEND_COLUMN_COUNT = 8 };

struct total {
  int64_t name, total_ns, self_ns, count, modules;
  int64_t last_module;
  int64_t parent,
      parent_ns; // the including header or enclosing instantiation with most of its time
};

// A row of a block, kept until it is known whose parents are wanted.
struct occurrence {
  uint32_t name, parent;
  int64_t ns;
};

struct sums {
  VECTOR(struct total) totals;
  VECTOR(struct occurrence) occurrences;
  struct map total_numbers; // from 1
  struct id_set names;
};

static void add_block(struct sums *sums, const struct block *block,
                      const struct compile_cost *module) {
  for (size_t i = 0; i < block->row_count; i++) {
    const int64_t *row = block_row(block, i);
    if (!id_set_holds(&sums->names, row[FRONTEND_NAME]))
      continue;
    struct total *total =
        VECTOR_FIND_OR_PUSH(&sums->totals, &sums->total_numbers, (uint64_t)row[FRONTEND_NAME],
                            (struct total){.name = row[FRONTEND_NAME]});
    int64_t ns = cost_of_traced(module, row[BLOCK_NS]);
    add_wrapping(&total->total_ns, ns);
    add_wrapping(&total->self_ns, cost_of_traced(module, row[FRONTEND_SELF_NS]));
    add_wrapping(&total->count, row[FRONTEND_COUNT]);
    total->modules += total->last_module != module->id;
    total->last_module = module->id;
    VECTOR_PUSH(&sums->occurrences, (struct occurrence){(uint32_t)row[FRONTEND_NAME],
                                                        (uint32_t)row[FRONTEND_PARENT], ns});
  }
}

static void find_parents(struct sums *sums) {
  SCOPED(map) kept = {0}, times = {0}; // `times` is by name and parent, plus one
  VECTOR_FOR_EACH(total, &sums->totals)
    map_put(&kept, (uint64_t)total->name, (uintptr_t)total);
  VECTOR_FOR_EACH(occurrence, &sums->occurrences) {
    struct total *total = map_pointer(&kept, occurrence->name);
    if (!total)
      continue;
    uint64_t key = (uint64_t)occurrence->parent << 32 | occurrence->name;
    uint64_t ns = MAX(map_get(&times, key), 1) - 1 + (uint64_t)MAX(occurrence->ns, 0);
    map_put(&times, key, ns % INT64_MAX + 1);
    if ((int64_t)ns > total->parent_ns) {
      total->parent = occurrence->parent;
      total->parent_ns = (int64_t)ns;
    }
  }
}

DEFINE_ORDER(largest_first, struct total, DOWN(total_ns), UP(name))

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

static void send_rows(const struct top_query *query, const struct sums *sums) {
  struct database *database = query->database;
  struct row_sink *sink = query->sink;
  struct column columns[FRONTEND_COLUMN_COUNT];
  sink->begin(sink, columns, frontend_columns(query->request->grouping, columns));
  VECTOR_FOR_EACH(total, &sums->totals) {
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
  struct row_notes *notes = query->notes;
  enum frontend_kind kind = (enum frontend_kind)(request->grouping - BY_HEADER);
  struct sums sums = {.names.restricted = request->name != NULL};
  SCOPED(block) block = {.kind = block_kind_of(kind)};
  warn_of_gaps(database, notes);
  sqlite3_stmt *row =
      SQL_ROWS(database, "SELECT id FROM frontend_name WHERE instr(text, ?)", request->name);
  while (request->name && database_next(database, row))
    map_add(&sums.names.ids, (uint64_t)column_integer(row, 0));
  int64_t last = SQL_RUN(database, "SELECT max(module_id) FROM frontend");
  row = SQL_ROWS(database,
                 "SELECT id, module_id FROM block WHERE kind = ? AND module_id IN"
                 " (SELECT module_id FROM frontend) ORDER BY module_id",
                 block.kind);
  while (database_next(database, row)) {
    if (!id_set_holds(&query->selection->modules, column_integer(row, 1)))
      continue;
    progress_show("reading the front end's times", column_integer(row, 1), last);
    block_load(&block, database, column_integer(row, 0));
    add_block(&sums, &block, cost_of_module(query->cost, column_integer(row, 1)));
  }
  progress_clear();
  size_t count = sums.totals.count;
  notes->omitted =
      (int64_t)(count - VECTOR_KEEP_FIRST(&sums.totals, request->limit, largest_first));
  find_parents(&sums);
  if (!database->failed)
    send_rows(query, &sums);
  VECTOR_FREE(&sums.totals);
  VECTOR_FREE(&sums.occurrences);
  map_free(&sums.total_numbers);
  map_free(&sums.names.ids);
}
