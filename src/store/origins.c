// Matches the modules and functions of an LTO link with those of the compiles before it, where both
// were recorded. LTO changes their names: a module is known only by its object file; ThinLTO
// exports a static `helper` as `helper.llvm.123`, and copies it into other modules; full LTO merges
// all files, and calls a second `helper` `helper.1`. A match is made only if there is exactly one
// candidate, since a wrong match is worse than none.
#include "store/state.h"

#include "names/names.h"

struct renaming {
  int64_t module;
  const char *name;
};

void store_name_linked_modules(struct store *store) {
  enum { BY_OBJECT, BY_SOURCE };
  struct database *database = &store->database;
  SCOPED(map) candidates = {0}, by_name = {0};
  SCOPED_LIST(string_list) names = {0};
  SQL_FOR_EACH(row, database,
               "SELECT name, product, source FROM module JOIN process"
               " ON process.id = process_id WHERE phase = 'pre-link'") {
    uint64_t name =
        VECTOR_INTERN(&names, &by_name, column_hash(row, 0), column_copy(row, 0, &store->arena));
    map_offer(&candidates, map_hash_string(column_text(row, 1), BY_OBJECT), name);
    map_offer(&candidates, map_hash_string(column_text(row, 2), BY_SOURCE), name);
  }

  SCOPED_VECTOR(struct renaming) renamings = {0};
  sqlite3_stmt *row = SQL_ROWS(database,
                               "SELECT module.id, object, source, name FROM process JOIN module"
                               " ON process.id = process_id WHERE run_id >= ? AND object NOT NULL",
                               store->first_run);
  while (names.count && database_next(database, row)) {
    uint64_t found = map_get_unique(&candidates, map_hash_string(column_text(row, 1), BY_OBJECT));
    if (!found)
      found = map_get_unique(&candidates, map_hash_string(column_text(row, 2), BY_SOURCE));
    if (found)
      VECTOR_PUSH(&renamings, (struct renaming){column_integer(row, 0), names.items[found - 1]});
  }
  VECTOR_FOR_EACH(renaming, &renamings) {
    struct value module = value_integer(renaming->module);
    SQL_RUN(database, "UPDATE module SET name = ? WHERE id = ?", renaming->name, module);
    SQL_RUN(database, "UPDATE function SET file_id = ? WHERE module_id = ? AND file_id NOT NULL",
            store_intern_file(store, renaming->name), module);
  }
}

struct identity {
  int64_t symbol, guid, file;
};

// A function of a link that is static, or was before ThinLTO exported it.
struct linked_function {
  int64_t function;
  struct identity now;
  int64_t earlier_symbols[2]; // what it may have been called, likeliest first; 0 for none
  uint64_t module_name, shape;
  bool imported, promoted;
};

struct matching {
  VECTOR(struct linked_function) linked;
  VECTOR(struct identity) identities;
  struct map wanted;         // the ids of earlier symbols
  struct map identity_index; // from 1, by the identity's hash
  struct map candidates;     // indexes of identities, by match_key()
};

enum match_by { SAME_MODULE, SAME_SHAPE, SAME_SYMBOL, EXPORTED_AS };

static uint64_t match_key(enum match_by by, int64_t symbol, uint64_t detail) {
  uint64_t parts[] = {(uint64_t)symbol, detail};
  return map_hash(parts, sizeof parts, by);
}

static uint64_t index_of(struct matching *matching, struct identity identity) {
  return VECTOR_INTERN(&matching->identities, &matching->identity_index,
                       map_hash(&identity, sizeof identity, 0), identity);
}

#define FUNCTIONS_WITH_IDENTITY(more)                                                              \
  "SELECT symbol_id, guid, file_id, module.name, shape" more " FROM process"                       \
  " JOIN module ON process.id = process_id JOIN function ON module.id = module_id"

static struct identity identity_in(sqlite3_stmt *row) {
  return (struct identity){column_integer(row, 0), column_integer(row, 1), column_integer(row, 2)};
}

static void find_linked_functions(struct store *store, struct matching *matching) {
  // Those that are imported come last, after the functions that they are copies of.
  static const char columns[] = FUNCTIONS_WITH_IDENTITY(", function.id, linkage, text");
  const char *query = arena_format(
      &store->arena,
      "%s JOIN symbol ON symbol.id = symbol_id"
      " WHERE run_id >= ? AND phase IN ('thin-lto', 'full-lto') AND instructions_before NOT NULL"
      " AND origin_id IS NULL AND (file_id NOT NULL OR linkage = ?2 AND instr(text, '.llvm.'))"
      " ORDER BY linkage = ?2",
      columns);
  SQL_FOR_EACH(row, &store->database, query, store->first_run, STORE_IMPORTED) {
    const char *symbol = column_text(row, 7);
    size_t lengths[] = {names_length_before_promotion(symbol),
                        names_length_before_renaming(symbol)};
    struct linked_function function = {.function = column_integer(row, 5),
                                       .now = identity_in(row),
                                       .module_name = column_hash(row, 3),
                                       .shape = (uint64_t)column_integer(row, 4),
                                       .imported = column_integer(row, 6) == STORE_IMPORTED,
                                       .promoted = symbol[lengths[0]] != '\0'};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
      uint64_t earlier = map_get(&store->symbols, map_hash(symbol, lengths[i], 0));
      function.earlier_symbols[i] = (int64_t)earlier;
      map_add(&matching->wanted, earlier);
    }
    VECTOR_PUSH(&matching->linked, function);
  }
}

static void find_candidates(struct store *store, struct matching *matching) {
  SQL_FOR_EACH(row, &store->database,
               FUNCTIONS_WITH_IDENTITY("") " WHERE phase = 'pre-link'"
                                           " AND instructions_after NOT NULL AND linkage <> ?",
               STORE_IMPORTED) {
    int64_t symbol = column_integer(row, 0);
    if (!map_get(&matching->wanted, (uint64_t)symbol))
      continue;
    uint64_t index = index_of(matching, identity_in(row));
    uint64_t module_name = column_hash(row, 3);
    map_offer(&matching->candidates, match_key(SAME_MODULE, symbol, module_name), index);
    map_offer(&matching->candidates,
              match_key(SAME_SHAPE, symbol, (uint64_t)column_integer(row, 4)), index);
    map_offer(&matching->candidates, match_key(SAME_SYMBOL, symbol, 0), index);
  }
}

static uint64_t match(const struct matching *matching, const struct linked_function *function) {
  const struct map *candidates = &matching->candidates;
  const int64_t *symbols = function->earlier_symbols;
  uint64_t found = map_get_unique(
      candidates, function->imported ? match_key(EXPORTED_AS, function->now.symbol, 0)
                                     : match_key(SAME_MODULE, symbols[0], function->module_name));
  for (size_t i = 0; i < 2 && !found; i++)
    found = map_get_unique(candidates, match_key(SAME_SHAPE, symbols[i], function->shape));
  return found ? found : map_get_unique(candidates, match_key(SAME_SYMBOL, symbols[0], 0));
}

void store_resolve_origins(struct store *store) {
  struct matching matching = {0};
  find_linked_functions(store, &matching);
  if (matching.linked.count)
    find_candidates(store, &matching);
  VECTOR_FOR_EACH(function, &matching.linked) {
    uint64_t found = match(&matching, function);
    struct identity origin = found ? matching.identities.items[found - 1] : function->now;
    if (function->promoted && !function->imported)
      map_offer(&matching.candidates, match_key(EXPORTED_AS, function->now.symbol, 0),
                index_of(&matching, origin));
    if (memcmp(&origin, &function->now, sizeof origin) != 0)
      SQL_RUN(&store->database,
              "UPDATE function SET origin_id = ?, guid = ?, file_id = ? WHERE id = ?",
              origin.symbol, origin.guid, value_id(origin.file), function->function);
  }
  VECTOR_FREE(&matching.linked);
  VECTOR_FREE(&matching.identities);
  map_free(&matching.wanted);
  map_free(&matching.identity_index);
  map_free(&matching.candidates);
}
