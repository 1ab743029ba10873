#include "model/selection.h"

#include "base/path.h"
#include "base/text.h"
#include "model/symbol_words.h"
#include "names/names.h"
#include "store/function_rows.h"

#include <strings.h>

// How well a filter matches a name. Only the names with the closest match are selected.
enum closeness { NO_MATCH, PART, NEARLY, EXACT };

struct matcher {
  struct id_set *set;
  enum closeness best;
};

static void consider(struct matcher *matcher, int64_t id, enum closeness closeness) {
  if (closeness > matcher->best) {
    matcher->best = closeness;
    map_free(&matcher->set->ids);
  }
  if (closeness && closeness == matcher->best)
    map_add(&matcher->set->ids, (uint64_t)id);
}

static void select_passes(struct database *database, const char *wanted, struct id_set *passes) {
  struct matcher matcher = {passes, .best = NO_MATCH};
  SQL_FOR_EACH(row, database, "SELECT id, name, pipeline_name FROM pass") {
    const char *name = column_text(row, 1), *pipeline_name = column_text(row, 2);
    bool exact = strcasecmp(name, wanted) == 0 || strcasecmp(pipeline_name, wanted) == 0;
    bool part = strcasestr(name, wanted) || strcasestr(pipeline_name, wanted);
    consider(&matcher, column_integer(row, 0), exact ? EXACT : part ? PART : NO_MATCH);
  }
}

static void select_modules(struct database *database, const char *wanted, struct id_set *modules) {
  struct matcher matcher = {modules, .best = NO_MATCH};
  SCOPED(arena) arena = {0};
  // Compared as they are shown, so that a name that is not UTF-8 can be pasted back.
  SCOPED(buffer) shown = {0}, typed = {0};
  text_append_utf8(&typed, text_after(wanted, "./") ? wanted + 2 : wanted);
  wanted = buffer_string(&typed);
  // Any match has the last part of the path in its name, which spares most of the comparisons.
  const char *last = path_basename(wanted);
  SQL_FOR_EACH(
      row, database,
      "SELECT id, name, '#' || id, root FROM module CROSS JOIN recording WHERE instr(name, ?)",
      last[0] == '#' || last[text_span_plain(last, strlen(last), 0, 0)] ? "" : last) {
    shown.length = 0;
    text_append_utf8(&shown, column_text(row, 1));
    const char *name = buffer_string(&shown);
    enum closeness closeness = strstr(name, wanted) ? PART : NO_MATCH;
    if (strcmp(name, wanted) == 0 || strcmp(column_text(row, 2), wanted) == 0)
      closeness = EXACT;
    else if (path_has_suffix(path_resolve(&arena, column_text(row, 3), name), wanted))
      closeness = NEARLY;
    consider(&matcher, column_integer(row, 0), closeness);
  }
}

static enum closeness compare_function(const char *symbol, const char *name, const char *wanted) {
  const char *rest = text_after(name, wanted);
  if (strcmp(symbol, wanted) == 0 || (rest && !rest[0]))
    return EXACT;
  if (rest && rest[0] == '(') // prefer a function to the JIT's wrapper of the same name
    return text_ends_with(rest, " wrapper]") ? NEARLY : EXACT;
  return strstr(name, wanted) || strstr(symbol, wanted) ? PART : NO_MATCH;
}

static void add_functions(struct database *database, sqlite3_stmt *row,
                          const struct id_set *symbols, struct selection *selection,
                          struct map *modules) {
  while (database_next(database, row)) {
    if (id_set_holds(&selection->modules, column_integer(row, 1)) &&
        (id_set_holds(symbols, column_integer(row, 2)) ||
         id_set_holds(symbols, column_integer(row, 3)))) {
      map_add(&selection->functions.ids, (uint64_t)column_integer(row, 0));
      map_add(modules, (uint64_t)column_integer(row, 1));
    }
  }
}

static void add_functions_of_symbols(struct database *database, const struct id_set *symbols,
                                     struct selection *selection, struct map *modules) {
  // A recording with digests also has the indexes that make the second query quick.
  if (!digests_exist(database)) {
    add_functions(database,
                  SQL_ROWS(database, "SELECT id, module_id, symbol_id, origin_id FROM function"
                                     " WHERE cycle_size = 0"),
                  symbols, selection, modules);
    return;
  }
  MAP_FOR_EACH(symbol, &symbols->ids)
    add_functions(database,
                  SQL_ROWS(database,
                           "SELECT id, module_id, symbol_id, origin_id FROM function"
                           " WHERE (symbol_id = ?1 OR origin_id = ?1) AND cycle_size = 0",
                           symbol->key),
                  symbols, selection, modules);
}

static void add_functions_of_key(struct database *database, const char *wanted,
                                 struct selection *selection, struct map *modules) {
  static const struct id_set any = {0};
  // The key of a row is without the "FILE:" that the key of a static function starts with.
  SCOPED(map) hashes = {0}, cache = {0};
  map_add(&hashes, map_hash_string(wanted, 0) | 1);
  for (const char *at = wanted; (at = strchr(at, ':'));)
    map_add(&hashes, map_hash_string(++at, 0) | 1);
  for (struct function_rows rows = {database, .keys = &cache}; function_rows_next(&rows);)
    if (map_get(&hashes, rows.row.key))
      add_functions(database,
                    SQL_ROWS(database,
                             "SELECT function_id, module_id, 0, 0 FROM functions"
                             " WHERE function_id = ? AND key = ?",
                             rows.row.id, wanted),
                    &any, selection, modules);
}

// Picks the words to search mangled names for, so that most need no demangling: those of `wanted`
// that are not in `made_up` (the words that mangling abbreviates). The longest comes first.
static string_list telling_words(struct arena *arena, const char *wanted) {
  static const char made_up[] =
      "std allocator basic_string basic_istream basic_ostream basic_iostream char_traits operator "
      "const_cast static_cast dynamic_cast reinterpret_cast volatile restrict unsigned short long "
      "double void bool wchar_t char8_t char16_t char32_t __int128 __float128 _Float _BitInt half "
      "decimal complex imaginary vector decltype nullptr_t auto anonymous namespace lambda unnamed "
      "delete co_await true false sizeof alignof typeid typename template noexcept throw requires "
      "this friend non-virtual covariant return thunk thread-local wrapper initialization routine "
      "literal invocation function block-literal enable_if struct union enum class";
  string_list words = {0};
  if (text_after(wanted, "_Z")) { // it is mangled itself, and so nothing in it is made up
    VECTOR_PUSH(&words,
                arena_copy(arena, wanted, strspn(wanted, SYMBOL_WORD_LETTERS "0123456789")));
    return words;
  }
  for (size_t length; *wanted; wanted += length ? length : 1) {
    const char *word = arena_copy(arena, wanted, length = strspn(wanted, SYMBOL_WORD_LETTERS));
    if (length < 4 || strstr(made_up, word))
      continue;
    bool is_longest = words.count && length > strlen(words.items[0]);
    const char *last = is_longest ? words.items[0] : word;
    VECTOR_PUSH(&words, last);
    words.items[0] = is_longest ? word : words.items[0];
  }
  return words;
}

static bool has_words(const char *symbol, const string_list *words) {
  VECTOR_FOR_EACH(word, words)
    if (!strstr(symbol, *word))
      return false;
  return true;
}

// `named` has the symbols that a JIT gave other names.
static void match_symbols(struct database *database, struct matcher *matcher, const char *wanted,
                          const string_list *words, const struct map *named) {
  SCOPED(buffer) name = {0};
  SCOPED_LIST(symbol_ranges) ranges = symbol_words_find(database, words);
  VECTOR_FOR_EACH(range, &ranges)
    SQL_FOR_EACH(row, database, "SELECT id, text FROM symbol WHERE id BETWEEN ? AND ?",
                 range->first, range->last) {
      const char *symbol = column_text(row, 1);
      if ((text_after(symbol, "_Z") && !has_words(symbol, words)) ||
          map_get(named, (uint64_t)column_integer(row, 0)))
        continue;
      name.length = 0;
      names_source(&name, symbol);
      consider(matcher, column_integer(row, 0),
               compare_function(symbol, buffer_string(&name), wanted));
    }
}

static void select_functions(struct database *database, const char *wanted,
                             struct selection *selection) {
  struct id_set symbols = {.restricted = true};
  struct matcher matcher = {&symbols, .best = NO_MATCH};
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) words = telling_words(&arena, wanted);
  SCOPED(map) named = {0};
  SQL_FOR_EACH(row, database,
               "SELECT id, text, name FROM given_name CROSS JOIN symbol ON id = symbol_id"
               " WHERE name <> ''") {
    map_add(&named, (uint64_t)column_integer(row, 0));
    consider(&matcher, column_integer(row, 0),
             compare_function(column_text(row, 1), column_text(row, 2), wanted));
  }
  match_symbols(database, &matcher, wanted, &words, &named);
  if (!matcher.best && words.count > 1) { // the demangler may have made up one that is not listed
    words.count = 1;
    match_symbols(database, &matcher, wanted, &words, &named);
  }
  struct map modules = {0};
  symbols.restricted = matcher.best != NO_MATCH;
  if (symbols.restricted)
    add_functions_of_symbols(database, &symbols, selection, &modules);
  else
    add_functions_of_key(database, wanted, selection, &modules);
  map_free(&selection->modules.ids);
  selection->modules = (struct id_set){true, modules};
  map_free(&symbols.ids);
}

static void select_function_by_id(struct database *database, int64_t id,
                                  struct selection *selection) {
  int64_t module = SQL_RUN(database, "SELECT module_id FROM function WHERE id = ?", id);
  bool is_selected = module && id_set_holds(&selection->modules, module);
  map_free(&selection->modules.ids);
  selection->modules.restricted = true;
  if (is_selected) {
    map_add(&selection->functions.ids, (uint64_t)id);
    map_add(&selection->modules.ids, (uint64_t)module);
  }
}

static void warn_if_empty(const struct id_set *set, const char *what, const char *wanted,
                          struct row_notes *notes) {
  if (!set->ids.count)
    row_notes_warn(notes, "no %s matches '%s'; `optscope top --by %s` lists them", what, wanted,
                   what);
}

void selection_load(struct selection *selection, struct database *database,
                    const struct filters *filters, struct row_notes *notes) {
  *selection = (struct selection){.passes.restricted = filters->pass != NULL,
                                  .functions.restricted = filters->function != NULL,
                                  .modules.restricted = filters->module != NULL};
  if (filters->pass) {
    select_passes(database, filters->pass, &selection->passes);
    warn_if_empty(&selection->passes, "pass", filters->pass, notes);
  }
  if (filters->module) {
    select_modules(database, filters->module, &selection->modules);
    warn_if_empty(&selection->modules, "module", filters->module, notes);
  }
  if (filters->function) {
    const char *id = text_after(filters->function, FUNCTION_BY_ID);
    if (id)
      select_function_by_id(database, strtoll(id, NULL, 10), selection);
    else
      select_functions(database, filters->function, selection);
    warn_if_empty(&selection->functions, "function", filters->function, notes);
  }
}

void selection_free(struct selection *selection) {
  map_free(&selection->passes.ids);
  map_free(&selection->functions.ids);
  map_free(&selection->modules.ids);
}
