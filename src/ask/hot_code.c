// Where a sampled program spent its time. The rows, with the unattributed ones, add up to all
// samples.
#include "ask/question.h"
#include "model/hotness.h"
#include "model/places.h"

enum { MOST_COLUMNS = 16 };

#define NAME "coalesce(function, source_name(t.text), '(unattributed: ' || unattributed || ')')"
#define JOINS                                                                                      \
  " JOIN sampled_file b ON b.id = s.file_id LEFT JOIN sample_text t ON t.id = s.symbol_id"         \
  " LEFT JOIN functions f ON f.function_id = s.function_id"
#define FUNCTION_VALUES                                                                            \
  "b.path, t.text, coalesce(key, stable_key(t.text, NULL)), module_id, unattributed"
#define FUNCTION_COLUMNS                                                                           \
  {"binary", "binary", COLUMN_TEXT, NEVER_NULL}, {"symbol", NULL, COLUMN_TEXT, OR_NULL},           \
      {"key", NULL, COLUMN_TEXT, OR_NULL}, {"module_id", NULL, COLUMN_INTEGER, OR_NULL}, {         \
    "unattributed", NULL, COLUMN_TEXT, OR_NULL                                                     \
  }

enum hot_grouping { HOT_FUNCTIONS, HOT_LINES, HOT_BINARIES }; // in the order of the choices of --by

// Each query yields the function's id and the samples, and then its columns.
static const struct {
  const char *query;
  struct column columns[MOST_COLUMNS];
} groupings[] = {
    {"SELECT s.function_id, sum(count), self_ns, code_bytes, " NAME ", module, " FUNCTION_VALUES ","
     " iif(module_id IN wall_clock, 'wall', 'cpu') FROM (SELECT file_id, symbol_id, function_id,"
     "  unattributed, sum(count) AS count FROM sample GROUP BY 1, 2, 3, 4) s" JOINS
     " GROUP BY b.path, s.symbol_id, s.function_id, unattributed ORDER BY 2 DESC, 5",
     {{"self_ns", "compile time", COLUMN_NANOSECONDS, OR_NULL},
      {"code_bytes", "bytes", COLUMN_COUNT, OR_NULL},
      {"function", "function", COLUMN_TEXT, OR_NULL},
      {"module", "module", COLUMN_PROSE, OR_NULL},
      FUNCTION_COLUMNS,
      {"clock", NULL, COLUMN_TEXT, OR_NULL}}},
    {"SELECT s.function_id, sum(count), p.text || ':' || line, " NAME ", " FUNCTION_VALUES ","
     " module, p.text, line FROM (SELECT file_id, sample.symbol_id, function_id, unattributed,"
     "  nullif(line, 0) AS line, iif(line, path_id, NULL) AS path_id, sum(count) AS count FROM "
     "sample"
     "  LEFT JOIN sample_frame ON sample_id = id AND depth = 0 GROUP BY 1, 2, 3, 4, 5, 6) s" JOINS
     " LEFT JOIN sample_text p ON p.id = path_id"
     " GROUP BY b.path, s.symbol_id, s.function_id, unattributed, path_id, line ORDER BY 2 DESC, 3",
     {{"location", "location", COLUMN_TEXT, OR_NULL},
      {"function", "function", COLUMN_TEXT, OR_NULL},
      FUNCTION_COLUMNS,
      {"module", NULL, COLUMN_TEXT, OR_NULL},
      {"file", NULL, COLUMN_TEXT, OR_NULL},
      {"line", NULL, COLUMN_INTEGER, OR_NULL}}},
    {"SELECT NULL, sum(count), sum(count * (unattributed NOT NULL)), path FROM sample"
     " JOIN sampled_file b ON b.id = file_id GROUP BY path ORDER BY 2 DESC, 4",
     {{"unattributed_samples", "unattributed", COLUMN_COUNT, NEVER_NULL},
      {"binary", "binary", COLUMN_TEXT, NEVER_NULL}}},
};

static size_t columns_by(size_t by, struct column columns[MOST_QUESTION_COLUMNS]) {
  size_t count = 0;
  columns[count++] = (struct column){"samples", "samples", COLUMN_COUNT, NEVER_NULL};
  columns[count++] = (struct column){"share", "of samples", COLUMN_SHARE, NEVER_NULL};
  for (const struct column *column = groupings[by].columns; column->key; column++)
    columns[count++] = *column;
  return count;
}

static bool is_selected(struct database *database, const struct selection *selection,
                        int64_t function) {
  return !selection->modules.restricted ||
         (id_set_holds(&selection->functions, function) &&
          id_set_holds(&selection->modules,
                       SQL_RUN(database, "SELECT module_id FROM function WHERE id = ?", function)));
}

static bool check(struct request *request) {
  return request_choice(request, "by", HOT_FUNCTIONS) != HOT_BINARIES ||
         (!request_text(request, "function") && !request_text(request, "module")) ||
         request_misuse(request, "--hot --by binary takes no filter");
}

static bool answer(struct request *request) {
  struct database *database = request->database;
  if (!hotness_require(database, request->error))
    return false;
  size_t by = request_choice(request, "by", HOT_FUNCTIONS);
  struct column columns[MOST_QUESTION_COLUMNS];
  size_t count = columns_by(by, columns);
  struct filters filters = request_filters(request);
  SCOPED(selection) selection;
  request_note_samples(request);
  selection_load(&selection, database, &filters, &request->notes);
  double total = (double)hotness_total(database);
  request->arranger.first.key = by == HOT_LINES ? "location" : "key";
  request->arranger.first.needed_key = "module_id"; // only the recorded build has remarks
  request->sink->begin(request->sink, columns, count);
  SQL_FOR_EACH(row, database, groupings[by].query) {
    if (!is_selected(database, &selection, column_integer(row, 0)))
      continue;
    struct value values[2 + MOST_COLUMNS] = {value_integer(column_integer(row, 1)),
                                             value_real((double)column_integer(row, 1) / total)};
    for (size_t i = 2; i < count; i++)
      values[i] = column_value(row, (int)i, NULL);
    request->sink->row(request->sink, values);
  }
  return true;
}

// `annotate` refuses a file that no remark points to, such as a header with only inlined code.
static bool has_remarks(struct request *request, const char *location) {
  return SQL_RUN(request->database,
                 "SELECT 1 FROM source JOIN file ON id = file_id, recording"
                 " WHERE text IN (?1, root || '/' || ?1)",
                 place_parse(&request->notes.arena, location).path);
}

// Suggests the remarks of the hottest function or line or, without remarks, another grouping.
static void suggest(struct request *request) {
  const char *name = request->arranger.first.text;
  bool is_by_function = request_choice(request, "by", HOT_FUNCTIONS) == HOT_FUNCTIONS;
  if (!name || !SQL_RUN(request->database, "SELECT 1 FROM remark_block LIMIT 1") ||
      (!is_by_function && !has_remarks(request, name)))
    SUGGEST(request, "top", "--hot", is_by_function ? "--by" : NULL, "line");
  else if (is_by_function)
    SUGGEST(request, "remarks", "--function", name);
  else
    SUGGEST(request, "annotate", name);
}

const struct question question_hot = {
    .name = "hot",
    .purpose = "where a profiled program spent its time",
    .command = "top",
    .selected_by = "hot",
    QUESTION_PARAMETERS(
        {"hot", .help = "rank by the samples of `optscope profile`: by function, line or binary"},
        {"by", "KEY", "function (the default), line or binary", .choices = "function line binary"},
        {"function", "NAME", .help = "only this function"},
        {"module", "PATH", .help = "only this module"}),
    .columns_by = columns_by,
    .table_rows = 20,
    .page_omits = "key",
    QUESTION_IN_REPORT("by=function", "by=line"),
    .check = check,
    .answer = answer,
    .suggest = suggest,
};
