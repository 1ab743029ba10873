// The viewer's list of all functions, and its search.
#include "ask/files.h"
#include "ask/function_list.h"
#include "ask/question.h"
#include "base/file.h"

#include <unistd.h>

// The path of the file that caches the sorted ids, so that only the first page has to sort. NULL if
// there is no scratch folder.
static const char *order_file(struct request *request, const struct function_list_request *list) {
  struct arena *arena = &request->notes.arena;
  const char *key = arena_format(arena, "%d %d %d %lld %s %s\n%s", list->has_other_work,
                                 request->database == request->databases[OLD], list->ascending,
                                 (long long)list->module, list->order, list->text ? list->text : "",
                                 list->template ? list->template : "");
  return request->scratch ? arena_format(arena, "%s/%016llx.order", request->scratch,
                                         (unsigned long long)map_hash_string(key, 0))
                          : NULL;
}

static void keep_order(struct arena *arena, const char *path, struct slice order) {
  const char *fresh = arena_format(arena, "%s.%ld", path, (long)getpid());
  struct error ignored; // without the cache file, the next request sorts again
  if (!file_write(fresh, order, 0600, &ignored) || rename(fresh, path) != 0)
    unlink(fresh);
}

// Describing a million functions only to sort them would take seconds. So where it can, this
// question sorts and pages their ids itself, and the arranger is left with nothing to do. Returns
// the page that it is then to send.
static struct arrangement take_over_paging(struct request *request,
                                           struct function_list_request *list) {
  struct arrangement *wanted = &request->arranger.wanted, page = *wanted;
  if (page.sort && !function_list_can_order_by(page.sort))
    return (struct arrangement){0};
  list->text = page.filter;
  if (page.sort) {
    bool is_text = strcmp(page.sort, "short_name") == 0 || strcmp(page.sort, "module") == 0;
    list->order = page.sort;
    list->ascending = page.direction == SORT_BY_TYPE ? is_text : page.direction == SORT_ASCENDING;
  }
  *wanted = (struct arrangement){0};
  return page;
}

static bool answer_functions(struct request *request) {
  struct function_list_request list = {
      request_id(request, "module"), .template = request_text(request, "template"),
      .has_other_work = request_text(request, "all") != NULL, .order = "self_ns"};
  struct arrangement page = take_over_paging(request, &list);
  const char *path = order_file(request, &list);
  SCOPED_MAPPING kept = {0};
  SCOPED_LIST(id_list) found = {0};
  bool is_kept = path && file_map(path, &kept, IGNORE_ERROR);
  bool answered = is_kept || function_list_find(request->database, &list, &found, request->error);
  if (answered && path && !is_kept)
    keep_order(&request->notes.arena, path,
               (struct slice){found.count ? (const char *)found.items : "",
                              found.count * sizeof *found.items});
  const int64_t *ids = is_kept ? (const void *)kept.bytes : found.items;
  size_t total = is_kept ? kept.length / sizeof *ids : found.count;
  size_t left = page.offset < total ? total - page.offset : 0;
  size_t count = page.limit && page.limit < left ? page.limit : left;
  request->notes.omitted = (int64_t)(total - count);
  function_list_send(request, count ? ids + page.offset : NULL, count, request->sink);
  return answered;
}

const struct question question_functions = {
    .name = "functions",
    .purpose = "all functions, the slowest to compile first",
    QUESTION_PARAMETERS(
        {"module", "ID", .help = "only this module"},
        {"template", "NAME", .help = "only the instances of this template"},
        {"all", .help = "also the rows for whole modules, and for cycles of the call graph"}),
    QUESTION_COLUMNS(function_list_columns),
    .table_rows = 20,
    QUESTION_IN_REPORT("all=1"),
    .answer = answer_functions,
};

// ---- Search

enum { HITS = 12 };

static void put_matches(struct request *request, const char *key, sqlite3_stmt *row) {
  static const struct column columns[] = {{.key = "id"}, {.key = "name"}, {.key = "self_ns"}};
  struct row_sink *sink = request_table(request, key);
  sink->begin(sink, columns, COUNT_OF(columns));
  request_send_all(request, row, sink);
}

static bool answer_search(struct request *request) {
  struct database *database = request->database;
  const char *text = request_text(request, "q");
  id_list found = {0};
  bool answered =
      function_list_find(database, &(struct function_list_request){.text = text, .order = "match"},
                         &found, request->error);
  function_list_send(request, found.items, MIN(found.count, HITS),
                     request_table(request, "functions"));
  request_put(request, "function_count", value_unsigned(found.count));
  VECTOR_FREE(&found);
  put_matches(request, "passes",
              SQL_ROWS(database,
                       "SELECT min(id), name, sum(self_ns) FROM pass WHERE instr(lower(name || ' '"
                       " || coalesce(pipeline_name, '')), lower(?)) GROUP BY name ORDER BY 3 DESC"
                       " LIMIT ?",
                       text, HITS));
  put_matches(request, "modules",
              SQL_ROWS(database,
                       "SELECT id, name, optimizer_ns + codegen_ns FROM module"
                       " WHERE instr(lower(name), lower(?)) ORDER BY 3 DESC LIMIT ?",
                       text, HITS));
  request->notes.omitted = query_files(database, text, HITS, request_table(request, "files"));
  return answered;
}

const struct question question_search = {
    .name = "search",
    .purpose = "the functions, passes, modules and files that best match a text",
    QUESTION_PARAMETERS({"q", "TEXT", "a part of a name, in any case", .is_required = true}),
    .has_no_rows = true,
    .members = "functions: Row<'functions'>[]; function_count: number; files: Row<'files'>[]; "
               "passes: { id: number; name: string; self_ns: number }[]; "
               "modules: { id: number; name: string; self_ns: number }[]",
    .answer = answer_search,
};
