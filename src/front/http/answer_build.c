// Questions about the build as a whole.
#include "ask/breakdown.h"
#include "ask/files.h"
#include "ask/function_list.h"
#include "ask/hot_code.h"
#include "ask/schedule.h"
#include "ask/size.h"
#include "ask/slow.h"
#include "ask/sql_rows.h"
#include "ask/summary.h"
#include "ask/top.h"
#include "base/file.h"
#include "front/http/question.h"
#include "model/hotness.h"
#include "store/block.h"

#include <stdio.h>
#include <unistd.h>

enum { LONG_PASSES = 1500, FINDINGS = 20, HITS = 12 };

static const char *grouping_of(const struct question *question) {
  const char *by = question_text(question, "by");
  return by ? by : "function";
}

static bool refuse_grouping(struct question *question) {
  return error_set(&question->error, "there is no such table by '%s'", grouping_of(question));
}

// What tells the page which views have anything to show.
static void put_holdings(struct question *question) {
  struct database *database = question->database, *old = question->exhibition->databases[OLD];
  const char *root = "/";
  for (sqlite3_stmt *row = SQL_ROWS(database, "SELECT root FROM recording");
       database_next(database, row);)
    root = arena_string(&question->notes.arena, column_text(row, 0));
  question_put(question, "root", value_text(root));
  question_put(question, "recording", value_text(database->name));
  question_put(question, "old_recording", value_text(old ? old->name : NULL));
  question_put(question, "samples", value_integer(hotness_total(database)));
  question_put(question, "pairs",
               value_integer(SQL_RUN(database, "SELECT total(row_count) FROM block WHERE kind = ?",
                                     value_integer(BLOCK_PAIRS))));
  question_put(question, "has_byte_origins",
               value_boolean(SQL_RUN(database, "SELECT 1 FROM code_block LIMIT 1")));
}

bool answer_summary(struct question *question) {
  struct summary summary;
  bool answered = query_summary(question->database, &summary, &question->error);
  const struct {
    const char *key;
    int64_t figure;
  } figures[] = {{"modules", summary.modules},
                 {"functions", summary.functions},
                 {"remarks", summary.remarks},
                 {"wall_ns", summary.wall_ns},
                 {"cpu_ns", summary.cpu_ns},
                 {"llvm_ns", summary.llvm_ns},
                 {"frontend_ns", summary.frontend_ns},
                 {"optimizer_ns", summary.optimizer_ns},
                 {"codegen_ns", summary.codegen_ns},
                 {"peak_bytes", summary.peak_bytes},
                 {"traced_modules", summary.traced_modules}};
  for (size_t i = 0; i < COUNT_OF(figures); i++)
    question_put(question, figures[i].key, value_integer(figures[i].figure));
  question_put(question, "command", value_text(summary.command));
  put_holdings(question);
  struct row_sink *sink = question_table(question, "hosts", NULL);
  sink->begin(sink, (struct column[]){{.key = "host"}, {.key = "llvm_version"}}, 2);
  VECTOR_FOR_EACH(host, &summary.hosts)
    sink->row(sink, (struct value[]){value_text(host->host), value_text(host->llvm_version)});
  VECTOR_FOR_EACH(warning, &summary.notes.warnings)
    VECTOR_PUSH(&question->notes.warnings, arena_string(&question->notes.arena, *warning));
  summary_free(&summary);
  hotness_warnings(question->database, &question->notes);
  return answered;
}

bool answer_top(struct question *question) {
  struct top_request request = {
      .filters = {.pass = question_text(question, "pass"), .module = question_module(question)},
      .limit = question_limit(question)};
  if (!top_parse_grouping(grouping_of(question), &request.grouping))
    return refuse_grouping(question);
  return query_top(question->database, &request,
                   question_table(question, "rows", " key guid wrapper directory command clock "),
                   &question->notes, &question->error);
}

bool answer_size(struct question *question) {
  struct size_request request = {.filters.module = question_module(question),
                                 .place.path = question_text(question, "file"),
                                 .limit = question_limit(question)};
  if (!size_parse_grouping(grouping_of(question), &request.grouping))
    return refuse_grouping(question);
  return query_size(
      question->database, &request,
      question_table(question, "rows", request.place.path ? " share location file " : " key "),
      &question->notes, &question->error);
}

bool answer_hot(struct question *question) {
  if (!hot_code_groups_by(grouping_of(question)))
    return refuse_grouping(question);
  return query_hot_code(question->database, grouping_of(question),
                        &(struct filters){.module = question_module(question)},
                        question_limit(question), question_table(question, "rows", " key "),
                        &question->notes, &question->error);
}

bool answer_slow(struct question *question) {
  return query_slow(question->database, &(struct filters){0}, FINDINGS,
                    question_table(question, "rows", " key "), &question->notes, &question->error);
}

bool answer_breakdown(struct question *question) {
  struct breakdown_request request = {
      strcmp(grouping_of(question), "bytes") == 0, question_number(question, "module", 0),
      question_number(question, "function", 0), (size_t)question_number(question, "skip", 0)};
  sqlite3_stmt *row = SQL_ROWS(question->database, "SELECT name FROM module WHERE id = ?",
                               value_integer(request.module));
  while (database_next(question->database, row))
    question_put(question, "module", column_value(row, 0, NULL));
  function_list_send(question->database, &request.function, request.function != 0,
                     question_table(question, "function", NULL));
  return query_breakdown(question->database, &request, question_table(question, "rows", NULL),
                         &question->error);
}

bool answer_compilers(struct question *question) {
  return query_compilers(question->database, question_table(question, "rows", NULL),
                         &question->error);
}

bool answer_long_passes(struct question *question) {
  return query_long_passes(question->database, question_number(question, "from", 0),
                           question_number(question, "to", 0), LONG_PASSES,
                           question_table(question, "rows", NULL), &question->error);
}

// ---- Functions, a page at a time. Their order is kept in a file, so that only the first page of
// an order waits for it.

static const char *order_file(struct question *question,
                              const struct function_list_request *request) {
  const char *scratch = question->exhibition->scratch;
  struct arena *arena = &question->notes.arena;
  const char *key =
      arena_format(arena, "%d %d %lld %s %s",
                   question->database == question->exhibition->databases[OLD], request->ascending,
                   (long long)request->module, request->order, request->text ? request->text : "");
  return scratch ? arena_format(arena, "%s/%016llx.order", scratch,
                                (unsigned long long)map_hash_string(key, 0))
                 : NULL;
}

static void keep_order(struct arena *arena, const char *path, struct slice order) {
  const char *fresh = arena_format(arena, "%s.%ld", path, (long)getpid());
  struct error ignored; // the order is then found again
  if (!file_write(fresh, order, 0600, &ignored) || rename(fresh, path) != 0)
    unlink(fresh);
}

bool answer_functions(struct question *question) {
  const char *order = question_text(question, "sort");
  struct function_list_request request = {question_number(question, "module", 0),
                                          question_text(question, "q"), order ? order : "self_ns",
                                          question_text(question, "up") != NULL};
  const char *path = order_file(question, &request);
  struct slice kept = {0};
  struct error absent;
  id_list found = {0};
  bool is_kept = path && file_map(path, &kept, &absent);
  bool answered =
      is_kept || function_list_find(question->database, &request, &found, &question->error);
  if (answered && path && !is_kept)
    keep_order(&question->notes.arena, path,
               (struct slice){found.count ? (const char *)found.items : "",
                              found.count * sizeof *found.items});
  const int64_t *ids = is_kept ? (const void *)kept.bytes : found.items;
  size_t total = is_kept ? kept.length / sizeof *ids : found.count;
  size_t first = (size_t)question_number(question, "first", 0), limit = question_limit(question);
  size_t left = first < total ? total - first : 0, count = limit && limit < left ? limit : left;
  question->notes.omitted = (int64_t)(total - count);
  function_list_send(question->database, count ? ids + first : NULL, count,
                     question_table(question, "rows", NULL));
  file_unmap(kept);
  VECTOR_FREE(&found);
  return answered;
}

static void put_matches(struct question *question, const char *key, sqlite3_stmt *row) {
  static const struct column columns[] = {{.key = "id"}, {.key = "name"}, {.key = "self_ns"}};
  struct row_sink *sink = question_table(question, key, NULL);
  sink->begin(sink, columns, COUNT_OF(columns));
  rows_send_all(question->database, row, sink);
}

bool answer_search(struct question *question) {
  struct database *database = question->database;
  const char *text = question_text(question, "q");
  id_list found = {0};
  bool answered =
      function_list_find(database, &(struct function_list_request){.text = text, .order = "match"},
                         &found, &question->error);
  function_list_send(database, found.items, found.count < HITS ? found.count : HITS,
                     question_table(question, "functions", NULL));
  question_put(question, "function_count", value_unsigned(found.count));
  VECTOR_FREE(&found);
  put_matches(question, "passes",
              SQL_ROWS(database,
                       "SELECT min(id), name, sum(self_ns) FROM pass WHERE instr(lower(name || ' '"
                       " || coalesce(pipeline_name, '')), lower(?)) GROUP BY name ORDER BY 3 DESC"
                       " LIMIT ?",
                       value_text(text), value_integer(HITS)));
  put_matches(question, "modules",
              SQL_ROWS(database,
                       "SELECT id, name, optimizer_ns + codegen_ns FROM module"
                       " WHERE instr(lower(name), lower(?)) ORDER BY 3 DESC LIMIT ?",
                       value_text(text), value_integer(HITS)));
  return answered && query_files(database, text, HITS, question_table(question, "files", NULL),
                                 &question->notes, &question->error);
}
