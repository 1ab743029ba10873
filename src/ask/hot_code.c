#include "ask/hot_code.h"

#include "model/hotness.h"

enum { MOST_COLUMNS = 16 };

#define NAME(function)                                                                             \
  "coalesce(" function ", source_name(t.text), '(unattributed: ' || unattributed || ')')"
#define JOINS                                                                                      \
  " JOIN sampled_file b ON b.id = s.file_id LEFT JOIN sample_text t ON t.id = s.symbol_id"         \
  " LEFT JOIN functions f ON f.function_id = s.function_id"
#define FUNCTION_VALUES                                                                            \
  "b.path, t.text, coalesce(key, stable_key(t.text, NULL)), module_id, unattributed"
#define FUNCTION_COLUMNS                                                                           \
  {"binary", "binary", COLUMN_PLAIN}, {.key = "symbol"}, {.key = "key"}, {.key = "module_id"},     \
      {.key = "unattributed"}

// Each query yields the function's id and the samples, and then its columns.
static const struct hot_grouping {
  const char *name, *query;
  struct column columns[MOST_COLUMNS];
} groupings[] = {
    {"function",
     "SELECT s.function_id, sum(count), self_ns, code_bytes, " NAME(
         "function") ", module, " FUNCTION_VALUES ", iif(module_id IN wall_clock, 'wall', 'cpu')"
                     " FROM (SELECT file_id, symbol_id, function_id, unattributed, sum(count) AS "
                     "count FROM sample"
                     "  GROUP BY 1, 2, 3, 4) s" JOINS
                     " GROUP BY b.path, s.symbol_id, s.function_id, unattributed ORDER BY 2 DESC, "
                     "5",
     {{"self_ns", "compile time", COLUMN_NANOSECONDS},
      {"code_bytes", "bytes", COLUMN_COUNT},
      {"function", "function", COLUMN_PLAIN},
      {"module", "module", COLUMN_PROSE},
      FUNCTION_COLUMNS,
      {.key = "clock"}}},
    {"line",
     "SELECT s.function_id, sum(count), p.text || ':' || line, " NAME(
         "function") ", " FUNCTION_VALUES ", module, p.text, line"
                     " FROM (SELECT file_id, sample.symbol_id, function_id, unattributed, "
                     "nullif(line, 0) AS line,"
                     "  iif(line, path_id, NULL) AS path_id, sum(count) AS count FROM sample LEFT "
                     "JOIN sample_frame"
                     "  ON sample_id = id AND depth = 0 GROUP BY 1, 2, 3, 4, 5, 6) s" JOINS
                     " LEFT JOIN sample_text p ON p.id = path_id"
                     " GROUP BY b.path, s.symbol_id, s.function_id, unattributed, path_id, line "
                     "ORDER BY 2 DESC, 3",
     {{"location", "location", COLUMN_PLAIN},
      {"function", "function", COLUMN_PLAIN},
      FUNCTION_COLUMNS,
      {.key = "module"},
      {.key = "file"},
      {.key = "line"}}},
    {"binary",
     "SELECT NULL, sum(count), sum(count * (unattributed NOT NULL)), path FROM sample"
     " JOIN sampled_file b ON b.id = file_id GROUP BY path ORDER BY 2 DESC, 4",
     {{"unattributed_samples", "unattributed", COLUMN_COUNT}, {"binary", "binary", COLUMN_PLAIN}}},
};

static const struct hot_grouping *find_grouping(const char *by) {
  for (size_t i = 0; i < COUNT_OF(groupings); i++)
    if (strcmp(by, groupings[i].name) == 0)
      return &groupings[i];
  return NULL;
}

bool hot_code_groups_by(const char *by) {
  return find_grouping(by) != NULL;
}

static bool is_selected(struct database *database, const struct selection *selection,
                        int64_t function) {
  return !selection->modules.restricted ||
         (id_set_holds(&selection->functions, function) &&
          id_set_holds(&selection->modules,
                       SQL_RUN(database, "SELECT module_id FROM function WHERE id = ?",
                               value_integer(function))));
}

bool query_hot_code(struct database *database, const char *by, const struct filters *filters,
                    size_t limit, struct row_sink *sink, struct row_notes *notes,
                    struct error *error) {
  if (!hotness_require(database, error))
    return false;
  const struct hot_grouping *grouping = find_grouping(by);
  struct column columns[2 + MOST_COLUMNS] = {{"samples", "samples", COLUMN_COUNT},
                                             {"share", "share", COLUMN_SHARE}};
  size_t count = 2, sent = 0;
  for (; grouping->columns[count - 2].key; count++)
    columns[count] = grouping->columns[count - 2];
  struct selection selection;
  selection_load(&selection, database, filters, notes);
  double total = (double)hotness_total(database);
  sink->begin(sink, columns, count);
  for (sqlite3_stmt *row = SQL_ROWS(database, grouping->query); database_next(database, row);) {
    if (!is_selected(database, &selection, column_integer(row, 0)))
      continue;
    if (limit && sent == limit) {
      notes->omitted++;
      continue;
    }
    struct value values[COUNT_OF(columns)] = {value_integer(column_integer(row, 1)),
                                              value_real((double)column_integer(row, 1) / total)};
    for (size_t i = 2; i < count; i++)
      values[i] = column_value(row, (int)i, NULL);
    sink->row(sink, values);
    sent++;
  }
  selection_free(&selection);
  return database_check(database, error);
}
