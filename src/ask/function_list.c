#include "ask/function_list.h"

#include "base/sorted.h"
#include "base/text.h"
#include "names/names.h"
#include "names/short.h"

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

static enum closeness compare_name(const char *name, const char *text) {
  if (!strcasestr(name, text))
    return NO_MATCH;
  size_t before = strlen(name) - strlen(text);
  if (strcasecmp(name + before, text) != 0)
    return PART;
  return !before ? WHOLE : strchr(":. ", name[before - 1]) ? LAST_PART : PART;
}

DEFINE_ORDER(by_name, struct named, strcasecmp(a->name, b->name))

void rank_names(named_list *names, struct map *ranks) {
  VECTOR_SORT(names, by_name);
  for (size_t i = 0, rank = 1; i < names->count; i++) {
    rank += i && by_name(&names->items[i - 1], &names->items[i]) != 0;
    map_put(ranks, (uint64_t)names->items[i].id, rank);
  }
  VECTOR_FREE(names);
}

#define SYMBOLS_AND_NAMES "SELECT id, text, name FROM symbol LEFT JOIN given_name ON symbol_id = id"

// The source name for a row that starts as those of SYMBOLS_AND_NAMES do. It may be in `scratch`.
static const char *name_of_symbol(sqlite3_stmt *row, struct buffer *scratch) {
  if (column_text(row, 2)[0])
    return column_text(row, 2);
  scratch->length = 0;
  names_source(scratch, column_text(row, 1));
  return buffer_string(scratch);
}

// Maps the id of each symbol that matches `text` to its enum closeness.
static void match_symbols(struct database *database, const char *text, bool in_symbols,
                          struct map *matches) {
  SCOPED(arena) arena = {0};
  SCOPED(buffer) name = {0}, shown = {0}, shortened = {0};
  const char *word = word_in_symbol(&arena, text);
  SQL_FOR_EACH(row, database, SYMBOLS_AND_NAMES) {
    const char *symbol = column_text(row, 1);
    if (!column_text(row, 2)[0] && !text_after(symbol, "_Q") && !text_after(symbol, "_D") &&
        !strcasestr(symbol, word))
      continue;
    shown.length = shortened.length = 0;
    text_append_utf8(&shown, name_of_symbol(row, &name));
    names_short(&shortened, buffer_string(&shown));
    enum closeness of_name = compare_name(buffer_string(&shown), text),
                   of_short = compare_name(buffer_string(&shortened), text),
                   of_symbol = in_symbols ? compare_name(symbol, text) : NO_MATCH;
    enum closeness best = MAX(of_name, of_short);
    if (best || of_symbol)
      map_put(matches, (uint64_t)column_integer(row, 0), MAX(best, of_symbol));
  }
}

// Maps the id of each symbol, or of each one in `only`, to the alphabetical rank of its short name.
static void rank_symbols(struct database *database, const struct map *only, struct map *ranks) {
  SCOPED(arena) arena = {0};
  SCOPED(buffer) name = {0}, shortened = {0};
  named_list names = {0};
  SQL_FOR_EACH(row, database, SYMBOLS_AND_NAMES) {
    if (only && !map_get(only, (uint64_t)column_integer(row, 0)))
      continue;
    shortened.length = 0;
    names_short(&shortened, name_of_symbol(row, &name));
    VECTOR_PUSH(&names, (struct named){arena_string(&arena, buffer_string(&shortened)),
                                       column_integer(row, 0)});
  }
  rank_names(&names, ranks);
}

static void rank_modules(struct database *database, struct map *ranks) {
  SCOPED(arena) arena = {0};
  named_list names = {0};
  SQL_FOR_EACH(row, database, "SELECT name, id FROM module")
    VECTOR_PUSH(&names,
                (struct named){arena_string(&arena, column_text(row, 0)), column_integer(row, 1)});
  rank_names(&names, ranks);
}

static void match_modules(struct database *database, const char *text, struct map *matches) {
  SQL_FOR_EACH(row, database, "SELECT id, name, phase FROM module") {
    const char *phase = lto_phase(column_text(row, 2));
    if (strcasestr(column_text(row, 1), text) || (phase && strcasestr(phase, text)))
      map_add(matches, (uint64_t)column_integer(row, 0));
  }
}

// ---- Order

enum order { BY_MATCH, BY_NAME, BY_MODULE_NAME };

#define ZERO_IF(flag) "(SELECT 0 FROM module m WHERE m.id = module_id AND " flag ")"
#define ORDER(key, figure)                                                                         \
  {key, "SELECT id, symbol_id, " figure ", module_id FROM function WHERE (cycle_size = 0 OR ?)",   \
   "SELECT id, symbol_id, " figure ", module_id FROM function WHERE (cycle_size = 0 OR ?)"         \
   " AND module_id = ?"}

static const struct {
  const char *key, *of_all, *of_module;
} orders[] = {
    [BY_MATCH] = ORDER("match", "self_ns"),
    [BY_NAME] = ORDER("short_name", "symbol_id"),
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
  const char *text = request->text;
  SCOPED(map) matches = {0}, modules = {0}, instances = {0}, ranks = {0};
  if (text)
    match_symbols(database, text, order == BY_MATCH || text[0] == '_', &matches);
  if (text && order != BY_MATCH)
    match_modules(database, text, &modules);
  if (request->template)
    SQL_FOR_EACH(
        row, database,
        "SELECT id FROM symbol WHERE template_id IN (SELECT id FROM template WHERE text = ?)",
        request->template)
      map_add(&instances, (uint64_t)column_integer(row, 0));
  if (order == BY_NAME)
    rank_symbols(database, text && !modules.count ? &matches : NULL, &ranks);
  if (order == BY_MODULE_NAME)
    rank_modules(database, &ranks);
  SCOPED_VECTOR(struct keyed) all = {0};
  sqlite3_stmt *row =
      request->module
          ? SQL_ROWS(database, orders[order].of_module, request->has_other_work, request->module)
          : SQL_ROWS(database, orders[order].of_all, request->has_other_work);
  while ((!text || matches.count || modules.count) && database_next(database, row)) {
    uint64_t symbol = (uint64_t)column_integer(row, 1), closeness = map_get(&matches, symbol);
    if ((text && !closeness && !map_get(&modules, (uint64_t)column_integer(row, 3))) ||
        (request->template && !map_get(&instances, symbol)))
      continue;
    uint64_t key = (uint64_t)column_integer(row, 2);
    key = order == BY_MATCH                             ? closeness << 56 | key
          : order == BY_NAME || order == BY_MODULE_NAME ? map_get(&ranks, key)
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
    {"samples", NULL, COLUMN_COUNT, OR_NULL},
    {"function_id", NULL, COLUMN_INTEGER, NEVER_NULL},
    {"linkage", NULL, COLUMN_TEXT, OR_NULL},
    {"template", NULL, COLUMN_TEXT, OR_NULL},
    {"clock", NULL, COLUMN_TEXT, NEVER_NULL}};

void function_list_send(struct request *request, const int64_t *ids, size_t count,
                        struct row_sink *sink) {
  sink->begin(sink, function_list_columns, FUNCTION_LIST_COLUMNS);
  for (size_t i = 0; i < count; i++)
    request_send_all(
        request,
        SQL_ROWS(request->database,
                 "SELECT function, symbol, module, module_id, (SELECT phase FROM module WHERE id ="
                 " module_id), self_ns, instructions_before, instructions_after, code_bytes, fate,"
                 " (SELECT sum(count) FROM sample WHERE function_id = ?1), ?1, linkage, template,"
                 " iif(module_id IN wall_clock, 'wall', 'cpu')"
                 " FROM functions WHERE function_id = ?1",
                 ids[i]),
        sink);
}

// ---- One function

enum likeness { UNLIKE, SAME_KEY, SAME_SYMBOL };

struct function_search {
  const char *symbol;
  struct buffer key, scratch;
};

// `row` starts as those of SYMBOLS_AND_NAMES do. A JIT numbers its symbols anew in each run, so a
// function that has a given name is best known by that.
static enum likeness compare_symbol(struct function_search *search, sqlite3_stmt *row,
                                    bool by_key) {
  struct buffer *scratch = &search->scratch;
  for (int column = 1; column <= 2; column++) {
    scratch->length = 0;
    text_append_utf8(scratch, column_text(row, column));
    if (strcmp(buffer_string(scratch), search->symbol) == 0)
      return SAME_SYMBOL;
  }
  if (!by_key)
    return UNLIKE;
  if (strcmp(name_of_symbol(row, scratch), search->symbol) == 0)
    return SAME_KEY;
  scratch->length = 0;
  names_stable_key(scratch, column_text(row, 1), NULL);
  return strcmp(buffer_string(scratch), buffer_string(&search->key)) == 0 ? SAME_KEY : UNLIKE;
}

// The first id in `row` whose symbol is the wanted one. Else the id of the one symbol with its key:
// several instances of a Rust generic may have that, and then none is known to be the right one.
static int64_t find_symbol(struct database *database, struct function_search *search,
                           sqlite3_stmt *row, bool by_key) {
  int64_t found = 0;
  SCOPED(map) alike = {0};
  while (database_next(database, row)) {
    enum likeness likeness = compare_symbol(search, row, by_key);
    if (likeness == SAME_SYMBOL)
      return column_integer(row, 0);
    const char *symbol = column_text(row, 1);
    if (likeness && map_add(&alike, map_hash(symbol, names_length_before_promotion(symbol), 0)))
      found = column_integer(row, 0);
  }
  return alike.count == 1 ? found : 0;
}

static int64_t find_in_module(struct database *database, struct function_search *search,
                              int64_t module, bool by_key) {
  return find_symbol(database, search,
                     SQL_ROWS(database,
                              "SELECT f.id, text, name FROM function f CROSS JOIN symbol s"
                              " ON s.id = f.symbol_id LEFT JOIN given_name g ON g.symbol_id = s.id"
                              " WHERE module_id = ? AND cycle_size = 0",
                              module),
                     by_key);
}

// Another file's static function of the same name is another function. But rustc and JITs choose a
// module for each function freely. An imported copy (linkage 3) is only there to be inlined.
static int64_t find_elsewhere(struct database *database, struct function_search *search,
                              bool takes_static, bool by_key) {
  int64_t symbol = find_symbol(database, search, SQL_ROWS(database, SYMBOLS_AND_NAMES), by_key);
  return SQL_RUN(database,
                 "SELECT f.id FROM function f JOIN module m ON m.id = module_id"
                 " LEFT JOIN process p ON p.id = process_id WHERE symbol_id = ? AND cycle_size = 0"
                 " AND (? OR file_id IS NULL OR host = 'rustc' OR phase = 'jit')"
                 " ORDER BY linkage IS 3, self_ns DESC LIMIT 1",
                 symbol, takes_static);
}

int64_t function_with_symbol(struct database *database, const char *symbol, int64_t module) {
  struct function_search search = {.symbol = symbol};
  names_stable_key(&search.key, symbol, NULL);
  int64_t found = 0;
  for (int by_key = false; by_key <= true && !found; by_key++) {
    found = find_in_module(database, &search, module, by_key);
    found = found ? found : find_elsewhere(database, &search, module == ANY_MODULE, by_key);
  }
  buffer_free(&search.key);
  buffer_free(&search.scratch);
  return found;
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
