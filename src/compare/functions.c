// Pairs the functions of the compared units. A function is identified by its unit and stable key,
// so two programs' `main` stay apart. One that the linker may merge is identified by its key alone.
#include "compare/steps.h"

#include "base/progress.h"
#include "names/names.h"

enum {
  ID,
  MODULE,
  SYMBOL_ID,
  SYMBOL,
  GIVEN_NAME,
  LINKAGE,
  FILE_NAME,
  TEMPLATE,
  SELF_NS,
  IR_BEFORE,
  BLOCKS_BEFORE,
  IR_AFTER,
  BLOCKS_AFTER,
  BYTES,
};

// The symbol is NULL in the rows that stand for a whole module or a call graph cycle (SCC).
#define FUNCTION_ROWS                                                                              \
  "SELECT f.id, module_id, s.id, s.text, g.name, linkage, file.text, template_id, self_ns,"        \
  " instructions_before, blocks_before, instructions_after, blocks_after, code_bytes"              \
  " FROM function f LEFT JOIN symbol s ON s.id = coalesce(origin_id, f.symbol_id)"                 \
  " AND cycle_size = 0 LEFT JOIN given_name g ON g.symbol_id = f.symbol_id"                        \
  " LEFT JOIN file ON file.id = file_id"

struct loader {
  struct comparison *comparison;
  struct map keys[SIDES];     // by a symbol's id
  struct map homes[SIDES];    // by external key: 1 + the unit that defines it before LTO
  struct map definers[SIDES]; // like `homes`, but also for builds without LTO
  struct map shared;          // the keys of functions that the linker may merge
  struct buffer scratch;
};

uint64_t functions_key(struct buffer *scratch, const char *symbol) {
  scratch->length = 0;
  names_stable_key(scratch, symbol, NULL);
  return map_hash_string(buffer_string(scratch), 0) | 1;
}

static uint64_t key_in(struct loader *loader, enum side side, sqlite3_stmt *row) {
  uint64_t symbol = (uint64_t)column_integer(row, SYMBOL_ID);
  uint64_t key = map_get(&loader->keys[side], symbol);
  if (key || !symbol)
    return key;
  const char *given = column_text(row, GIVEN_NAME);
  key = functions_key(&loader->scratch, given[0] ? given : column_text(row, SYMBOL));
  map_put(&loader->keys[side], symbol, key);
  return key;
}

static void survey(struct loader *loader, enum side side) {
  struct comparison *comparison = loader->comparison;
  struct database *database = comparison->databases[side];
  bool needs_externals = false;
  VECTOR_FOR_EACH(module, &comparison->modules)
    needs_externals |= module->phase == PHASE_FULL_LTO || (module->left_out && module->is_read);
  SQL_FOR_EACH(row, database, FUNCTION_ROWS " WHERE linkage = ? OR linkage = ? AND ?", STORE_SHARED,
               STORE_EXTERNAL, needs_externals) {
    uint64_t key = key_in(loader, side, row);
    const struct paired_module *module =
        units_module(comparison, side, column_integer(row, MODULE));
    if (column_integer(row, LINKAGE) == STORE_SHARED && !comparison->has_bare_remarks)
      map_add(&loader->shared, key);
    else if (module && module->phase == PHASE_PRE_LINK)
      map_offer(&loader->homes[side], key, module->unit + 1);
    if (module && module->phase != PHASE_FULL_LTO && column_integer(row, LINKAGE) == STORE_EXTERNAL)
      map_offer(&loader->definers[side], key, module->unit + 1);
  }
}

// Full LTO merges all sources into one module. Its functions go back to the units they came from.
static uint32_t find_home(struct loader *loader, const struct paired_module *module, uint64_t key,
                          const char *file) {
  struct comparison *comparison = loader->comparison;
  if (module->phase != PHASE_FULL_LTO || comparison->units.items[module->unit].is_pooled || !key)
    return module->unit;
  uint64_t home = file[0] ? map_get(&comparison->unit_index, map_hash_string(file, 0)) : 0;
  if (!home || home == module->unit + 1)
    home = map_get_unique(&loader->homes[module->side], key);
  if (!home)
    return module->unit;
  units_join(comparison, module->unit, (uint32_t)home - 1);
  return (uint32_t)home - 1;
}

static uint64_t identity_of(enum function_role role, uint32_t unit, uint64_t key) {
  return hash_pair(key, role == ROLE_SHARED ? role : (uint64_t)unit << 8 | role);
}

static enum function_role role_of(const struct loader *loader, const struct unit *unit,
                                  uint64_t key, int64_t linkage) {
  if (!key)
    return ROLE_MODULE;
  if (linkage == STORE_IMPORTED && !loader->comparison->has_bare_remarks)
    return ROLE_COPY;
  return !unit->is_pooled && linkage != STORE_LOCAL && map_get(&loader->shared, key) ? ROLE_SHARED
                                                                                     : ROLE_OWN;
}

static bool takes_space(enum code_fate fate) {
  return fate == FATE_KEPT || fate == FATE_UNLINKED;
}

static void add_figures(struct paired_function *function, const struct paired_module *module,
                        enum code_fate fate, sqlite3_stmt *row) {
  struct function_side *own = &function->on[module->side];
  uint32_t figures[BYTES - IR_BEFORE + 1];
  for (int column = IR_BEFORE; column <= BYTES; column++)
    figures[column - IR_BEFORE] = (uint32_t)column_integer(row, column);
  uint32_t before = figures[0], after = figures[IR_AFTER - IR_BEFORE];
  uint32_t bytes = takes_space(fate) ? figures[BYTES - IR_BEFORE] : 0;
  own->copies += bytes != 0;
  own->is_folded |= fate == FATE_FOLDED;
  own->is_discarded |= fate == FATE_UNUSED;
  if (!own->id || bytes > own->bytes)
    own->id = column_integer(row, ID);
  add_wrapping(&own->ns, column_integer(row, SELF_NS));
  if (function->role == ROLE_MODULE)
    return;
  own->work += map_hash(figures, sizeof figures, module->phase);
  function_add_copy(function, &own->bytes, bytes);
  if (module->phase != PHASE_THIN_LTO && module->phase != PHASE_FULL_LTO)
    function_add_copy(function, &own->ir_before, before);
  if (module->phase != PHASE_PRE_LINK)
    function_add_copy(function, &own->ir_after, after);
}

// A function of a new or deleted module has no row in the comparison, but counts in its totals.
static void count_unpaired(struct comparison *comparison, const struct paired_module *module,
                           sqlite3_stmt *row) {
  if (!module || !module->is_counted)
    return;
  add_wrapping(&comparison->unpaired.ns[module->side], column_integer(row, SELF_NS));
  add_wrapping(&comparison->unpaired_bytes[module->side], column_integer(row, BYTES));
}

// Whether a function of a new or deleted unit is one that the other side has in another unit.
static bool has_other_home(const struct loader *loader, enum side side, uint32_t unit,
                           uint64_t key) {
  return !loader->comparison->units.items[unit].is_pooled &&
         map_get(&loader->definers[side], key) == unit + 1 &&
         map_get_unique(&loader->definers[!side], key);
}

static void load(struct loader *loader, enum side side) {
  struct comparison *comparison = loader->comparison;
  struct database *database = comparison->databases[side];
  int64_t last = SQL_RUN(database, "SELECT max(id) FROM function");
  SQL_FOR_EACH(row, database, FUNCTION_ROWS) {
    progress_show(side == OLD ? "reading the functions of OLD" : "reading the functions of NEW",
                  column_integer(row, ID), last);
    const struct paired_module *module =
        units_any_module(comparison, side, column_integer(row, MODULE));
    if (!module || !module->is_read) {
      count_unpaired(comparison, module, row);
      continue;
    }
    uint64_t key = key_in(loader, side, row);
    int64_t linkage = column_integer(row, LINKAGE);
    uint32_t home = find_home(loader, module, key, column_text(row, FILE_NAME));
    const struct unit *unit = &comparison->units.items[home];
    enum function_role role = role_of(loader, unit, key, linkage);
    uint64_t identity = identity_of(role, home, key);
    uint64_t number = map_get(&comparison->function_index, identity);
    bool is_compared = unit->is_compared ||
                       (role == ROLE_SHARED && number && module->phase == PHASE_FULL_LTO) ||
                       (role == ROLE_OWN && has_other_home(loader, side, home, key));
    if (!is_compared) {
      count_unpaired(comparison, module, row);
      continue;
    }
    if (!number) {
      VECTOR_PUSH(&comparison->functions,
                  (struct paired_function){.key = key,
                                           .unit = home,
                                           .role = role,
                                           .is_external = linkage == STORE_EXTERNAL,
                                           .is_generic = column_integer(row, TEMPLATE) != 0});
      map_put(&comparison->function_index, identity, number = comparison->functions.count);
    }
    map_put(&comparison->function_of[side], (uint64_t)column_integer(row, ID), number);
    add_figures(&comparison->functions.items[number - 1], module,
                links_fate(comparison, side, column_integer(row, ID)), row);
  }
}

static bool may_have_moved(const struct comparison *comparison,
                           const struct paired_function *function) {
  return function->role == ROLE_OWN && function->is_external && !function_is_on_both(function) &&
         !comparison->units.items[function->unit].is_pooled;
}

// An external function that one unit has lost and one other has gained is the same function.
static void follow_moves(struct comparison *comparison) {
  struct paired_function *functions = comparison->functions.items;
  struct map lonely[SIDES] = {0}, moves = {0};
  VECTOR_FOR_EACH(function, &comparison->functions)
    if (may_have_moved(comparison, function))
      map_offer(&lonely[function->on[NEW].id ? NEW : OLD], function->key,
                function_number(comparison, function) + 1);
  VECTOR_FOR_EACH(function, &comparison->functions) {
    uint64_t number = function_number(comparison, function) + 1;
    uint64_t target = map_get_unique(&lonely[NEW], function->key);
    if (map_get(&lonely[OLD], function->key) != number || !target)
      continue;
    functions[target - 1].on[OLD] = function->on[OLD];
    functions[target - 1].has_moved = true;
    units_join(comparison, function->unit, functions[target - 1].unit);
    *function = (struct paired_function){.unit = function->unit, .role = ROLE_MERGED};
    map_put(&moves, number, target);
  }
  struct map *ids = &comparison->function_of[OLD];
  for (size_t i = 0; moves.count && i < ids->capacity; i++)
    if (map_get(&moves, ids->entries[i].value))
      ids->entries[i].value = map_get(&moves, ids->entries[i].value);
  map_free(&lonely[OLD]);
  map_free(&lonely[NEW]);
  map_free(&moves);
}

void functions_pair(struct comparison *comparison) {
  struct loader loader = {.comparison = comparison};
  survey(&loader, OLD);
  survey(&loader, NEW);
  for (enum side side = OLD; side < SIDES; side++) {
    load(&loader, side);
    map_free(&loader.keys[side]);
    map_free(&loader.homes[side]);
  }
  follow_moves(comparison);
  map_free(&loader.definers[OLD]);
  map_free(&loader.definers[NEW]);
  map_free(&loader.shared);
  buffer_free(&loader.scratch);
}

struct paired_function *functions_by_id(const struct comparison *comparison, enum side side,
                                        int64_t id) {
  return VECTOR_FIND(&comparison->functions, &comparison->function_of[side], (uint64_t)id);
}

struct paired_function *functions_callee(const struct comparison *comparison, uint32_t unit,
                                         uint64_t key) {
  for (enum function_role role = ROLE_OWN; role <= ROLE_COPY; role++) {
    uint64_t number = map_get(&comparison->function_index, identity_of(role, unit, key));
    if (number)
      return &comparison->functions.items[number - 1];
  }
  return NULL;
}
