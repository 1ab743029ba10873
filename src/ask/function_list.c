#include "ask/function_list.h"

#include "base/sorted.h"
#include "base/text.h"
#include "names/names.h"

#include <ctype.h>
#include <strings.h>

// ---- Names

enum closeness { NO_MATCH, PART, LAST_PART, WHOLE };

// Returns the longest word of `text` that must appear literally in a matching mangled name, so that
// most symbols need no demangling; or "". Mangling abbreviates the words in `coded`.
static const char *word_in_symbol(struct arena *arena, const char *text) {
  static const char coded[] =
      "allocator basic_string basic_istream basic_ostream basic_iostream char_traits operator "
      "unsigned const volatile restrict void bool char short long float double wchar_t nullptr_t "
      "decltype auto noexcept throw delete anonymous namespace lambda unnamed virtual covariant "
      "return thunk vtable typeinfo guard variable wrapper thread local initialization routine "
      "function closure impl shim usize isize unsafe extern true false sizeof alignof typename "
      "template requires complex imaginary vector static_cast dynamic_cast reinterpret_cast "
      "const_cast typeid enable_if co_await invocation block decimal half this friend";
  const char *best = "";
  for (size_t length; *text; text += length ? length : 1) {
    for (length = 0; isalpha((unsigned char)text[length]);)
      length++;
    const char *word = length > 3 && length > strlen(best) ? arena_copy(arena, text, length) : NULL;
    best = word && !strcasestr(coded, word) ? word : best;
  }
  return best;
}

static enum closeness compare_name(const char *name, const char *symbol, const char *text) {
  size_t length = strlen(text), plain = names_length_before_parameters(name);
  if (!strcasestr(name, text))
    return strcasecmp(symbol, text) == 0 ? WHOLE : strcasestr(symbol, text) ? PART : NO_MATCH;
  if (plain < length || strncasecmp(name + plain - length, text, length) != 0)
    return name[length] ? PART : WHOLE;
  return plain == length ? WHOLE : strchr(":. ", name[plain - length - 1]) ? LAST_PART : PART;
}

struct named {
  const char *name;
  int64_t id;
};

typedef VECTOR(struct named) named_list;

DEFINE_ORDER(by_name, struct named, strcasecmp(a->name, b->name))

// Sorts `names`, maps each id to its position (from 1) in `ranks`, and frees the list.
static void rank_names(named_list *names, struct map *ranks) {
  VECTOR_SORT(names, by_name);
  for (size_t i = 0; i < names->count; i++)
    map_put(ranks, (uint64_t)names->items[i].id, i + 1);
  VECTOR_FREE(names);
}

// Maps the id of each symbol matching `text` to its enum closeness, or to its alphabetical rank.
static void judge_symbols(struct database *database, const char *text, bool by_alphabet,
                          struct map *verdicts) {
  enum { SORTED_BYTES = 200 };
  SCOPED(arena) arena = {0};
  SCOPED(buffer) name = {0}, shown = {0};
  named_list names = {0};
  const char *word = word_in_symbol(&arena, text ? text : "");
  SQL_FOR_EACH(row, database,
               "SELECT id, text, name FROM symbol LEFT JOIN given_name ON symbol_id = id") {
    const char *symbol = column_text(row, 1), *given = column_text(row, 2);
    if (!given[0] && !text_after(symbol, "_Q") && !text_after(symbol, "_D") &&
        !strcasestr(symbol, word))
      continue;
    name.length = shown.length = 0;
    if (!given[0])
      names_source(&name, symbol);
    text_append_utf8(&shown, given[0] ? given : buffer_string(&name));
    enum closeness closeness = text ? compare_name(buffer_string(&shown), symbol, text) : PART;
    size_t kept = MIN(shown.length, SORTED_BYTES);
    if (closeness && by_alphabet)
      VECTOR_PUSH(&names, (struct named){arena_copy(&arena, buffer_string(&shown), kept),
                                         column_integer(row, 0)});
    else if (closeness)
      map_put(verdicts, (uint64_t)column_integer(row, 0), closeness);
  }
  rank_names(&names, verdicts);
}

static void rank_modules(struct database *database, struct map *ranks) {
  SQL_FOR_EACH(row, database, "SELECT id FROM module ORDER BY name COLLATE NOCASE")
    map_put(ranks, (uint64_t)column_integer(row, 0), ranks->count + 1);
}

// ---- Order

enum order { BY_MATCH, BY_NAME, BY_MODULE_NAME };

#define ZERO_IF(flag) "(SELECT 0 FROM module m WHERE m.id = module_id AND " flag ")"
#define ORDER(key, figure)                                                                         \
  {key, "SELECT id, symbol_id, " figure " FROM function WHERE cycle_size = 0",                     \
   "SELECT id, symbol_id, " figure " FROM function WHERE cycle_size = 0 AND module_id = ?"}

static const struct {
  const char *key, *of_all, *of_module;
} orders[] = {
    [BY_MATCH] = ORDER("match", "self_ns"),
    [BY_NAME] = ORDER("function", "0"),
    [BY_MODULE_NAME] = ORDER("module", "module_id"),
    ORDER("self_ns", "self_ns"),
    // Treat a null size as 0 in the same cases as the SQL view `functions` does.
    ORDER("instructions_before", "coalesce(instructions_before, iif(linkage NOT NULL, " ZERO_IF(
                                     "(sized_after OR NOT complete)") ", NULL))"),
    ORDER("instructions_after", "coalesce(instructions_after, " ZERO_IF("sized_after") ")"),
    ORDER("code_bytes", "coalesce(code_bytes, " ZERO_IF("sized_code") ")"),
    ORDER("samples", "(SELECT sum(count) FROM sample WHERE function_id = function.id)"),
};

struct keyed {
  uint64_t key;
  int64_t id;
};

bool function_list_find(struct database *database, const struct function_list_request *request,
                        id_list *ids, struct error *error) {
  size_t order = 0;
  while (order < COUNT_OF(orders) && strcmp(orders[order].key, request->order) != 0)
    order++;
  if (order == COUNT_OF(orders))
    return error_set(error, "functions cannot be ordered by '%s'", request->order);
  SCOPED(map) symbols = {0}, modules = {0};
  if (request->text || order == BY_NAME)
    judge_symbols(database, request->text, order == BY_NAME, &symbols);
  if (order == BY_MODULE_NAME)
    rank_modules(database, &modules);
  SCOPED_VECTOR(struct keyed) all = {0};
  sqlite3_stmt *row = request->module ? SQL_ROWS(database, orders[order].of_module, request->module)
                                      : SQL_ROWS(database, orders[order].of_all);
  while ((!request->text || symbols.count) && database_next(database, row)) {
    uint64_t verdict = map_get(&symbols, (uint64_t)column_integer(row, 1));
    if (request->text && !verdict)
      continue;
    uint64_t key = (uint64_t)column_integer(row, 2);
    key = order == BY_MATCH         ? verdict << 56 | key
          : order == BY_NAME        ? verdict
          : order == BY_MODULE_NAME ? map_get(&modules, key)
                                    : key;
    if (order != BY_MATCH && sqlite3_column_type(row, 2) == SQLITE_NULL)
      key = UINT64_MAX; // nulls come last
    else if (!request->ascending)
      key = UINT64_MAX - 1 - key;
    VECTOR_PUSH(&all, (struct keyed){key, column_integer(row, 0)});
  }
  VECTOR_SORT_BY_KEY(&all);
  VECTOR_FOR_EACH(item, &all)
    VECTOR_PUSH(ids, item->id);
  return database_check(database, error);
}

bool function_list_can_order_by(const char *key) {
  for (size_t i = BY_NAME; i < COUNT_OF(orders); i++)
    if (strcmp(orders[i].key, key) == 0)
      return true;
  return false;
}

const struct column function_list_columns[FUNCTION_LIST_COLUMNS] = {
    {"function", "function", COLUMN_TEXT, OR_NULL},
    {"symbol", NULL, COLUMN_TEXT, OR_NULL},
    {"module", "module", COLUMN_TEXT, NEVER_NULL},
    {"module_id", NULL, COLUMN_INTEGER, NEVER_NULL},
    {"phase", NULL, COLUMN_TEXT, NEVER_NULL},
    {"self_ns", NULL, COLUMN_NANOSECONDS, OR_NULL},
    {"instructions_before", NULL, COLUMN_COUNT, OR_NULL},
    {"instructions_after", NULL, COLUMN_COUNT, OR_NULL},
    {"code_bytes", NULL, COLUMN_COUNT, OR_NULL},
    {"fate", NULL, COLUMN_TEXT, OR_NULL},
    {"samples", NULL, COLUMN_COUNT, OR_NULL}};

void function_list_send(struct request *request, const int64_t *ids, size_t count,
                        struct row_sink *sink) {
  sink->begin(sink, function_list_columns, FUNCTION_LIST_COLUMNS);
  for (size_t i = 0; i < count; i++)
    request_send_all(
        request,
        SQL_ROWS(request->database,
                 "SELECT function, symbol, module, module_id, (SELECT phase FROM module WHERE id ="
                 " module_id), self_ns, instructions_before, instructions_after, code_bytes, fate,"
                 " (SELECT sum(count) FROM sample WHERE function_id = ?1)"
                 " FROM functions WHERE function_id = ?1",
                 ids[i]),
        sink);
}

// ---- One function

// `row` yields an id and a symbol. Returns the first id whose symbol, as UTF-8, is `symbol`; or 0.
static int64_t first_shown_as(struct database *database, sqlite3_stmt *row, const char *symbol) {
  SCOPED(buffer) shown = {0};
  int64_t found = 0;
  while (!found && database_next(database, row)) {
    shown.length = 0;
    text_append_utf8(&shown, column_text(row, 1));
    found = strcmp(buffer_string(&shown), symbol) == 0 ? column_integer(row, 0) : 0;
  }
  return found;
}

int64_t function_with_symbol(struct database *database, const char *symbol, int64_t module) {
  int64_t found = first_shown_as(
      database,
      SQL_ROWS(database,
               "SELECT f.id, text FROM function f CROSS JOIN symbol s ON s.id = symbol_id"
               " WHERE module_id = ? AND cycle_size = 0",
               module),
      symbol);
  if (found)
    return found;
  found = first_shown_as(database, SQL_ROWS(database, "SELECT id, text FROM symbol"), symbol);
  return SQL_RUN(database,
                 "SELECT id FROM function WHERE symbol_id = ? AND cycle_size = 0"
                 " ORDER BY self_ns DESC LIMIT 1",
                 found);
}

struct subject_request function_as_subject(struct database *database, int64_t id,
                                           struct arena *arena) {
  struct subject_request alone = {.function =
                                      arena_format(arena, FUNCTION_BY_ID "%lld", (long long)id)};
  struct subject_request by_key = {
      .function = SQL_TEXT(arena, database,
                           "SELECT key FROM functions JOIN module ON id = module_id"
                           " WHERE function_id = ? AND phase NOT IN ('compile', 'jit')",
                           id)};
  struct subject subject = {0};
  SCOPED(row_notes) ignored = {0};
  bool has_it = by_key.function &&
                subject_find(&subject, database, &by_key, &ignored, IGNORE_ERROR) &&
                (subject.parts[0].function == id || subject.parts[1].function == id);
  return has_it ? by_key : alone;
}
