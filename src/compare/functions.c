// Pairs the functions of the compared units. A function is identified by its unit and stable key,
// so two programs' `main` stay apart. One that the linker may merge is identified by its key alone.
#include "compare/steps.h"

#include "base/progress.h"
#include "base/reserve.h"

struct loader {
  struct comparison *comparison;
  struct map keys[SIDES];     // by a symbol's id
  struct map homes[SIDES];    // by external key: 1 + the unit that defines it before LTO
  struct map definers[SIDES]; // like `homes`, but also for builds without LTO
  struct map shared[SIDES];   // the keys of functions that the linker may merge
  struct map file_units;      // by a file's id in the side that is loaded: 2 + its unit, or 1
  size_t counts[SIDES];
};

static void survey(void *state, enum side side) {
  struct loader *loader = state;
  const struct comparison *comparison = loader->comparison;
  bool needs_externals = false;
  VECTOR_FOR_EACH(module, &comparison->modules)
    needs_externals |= module->phase == PHASE_FULL_LTO || (module->left_out && module->is_read);
  SCOPED_VECTOR(uint64_t) shared = {0};
  size_t count = 0;
  for (struct function_rows rows = {comparison->databases[side], .keys = &loader->keys[side]};
       function_rows_next(&rows); count++) {
    const struct function_row *row = &rows.row;
    if (row->linkage == STORE_SHARED && !comparison->has_bare_remarks) {
      VECTOR_PUSH(&shared, row->key);
    } else if (row->linkage == STORE_SHARED ||
               (row->linkage == STORE_EXTERNAL && needs_externals)) {
      const struct paired_module *module = units_module(comparison, side, row->module);
      if (module && module->phase == PHASE_PRE_LINK)
        map_offer(&loader->homes[side], row->key, module->unit + 1);
      if (module && module->phase != PHASE_FULL_LTO && row->linkage == STORE_EXTERNAL)
        map_offer(&loader->definers[side], row->key, module->unit + 1);
    }
  }
  loader->counts[side] = count;
  map_reserve(&loader->shared[side], shared.count);
  VECTOR_FOR_EACH(key, &shared)
    map_put(&loader->shared[side], *key, true);
}

// 1 + the unit that has the name of this file, or 0.
static uint64_t unit_of_file(struct loader *loader, enum side side, int64_t file) {
  struct comparison *comparison = loader->comparison;
  uint64_t known = map_get(&loader->file_units, (uint64_t)file);
  if (known)
    return known - 1;
  uint64_t unit = 0;
  SQL_FOR_EACH(row, comparison->databases[side],
               "SELECT text FROM file WHERE id = ? AND text <> ''", file)
    unit = map_get(&comparison->unit_index, column_hash(row, 0));
  map_put(&loader->file_units, (uint64_t)file, unit + 1);
  return unit;
}

// Full LTO merges all sources into one module. Its functions go back to the units they came from.
static uint32_t find_home(struct loader *loader, const struct paired_module *module,
                          const struct function_row *row) {
  struct comparison *comparison = loader->comparison;
  if (module->phase != PHASE_FULL_LTO || comparison->units.items[module->unit].is_pooled ||
      !row->key)
    return module->unit;
  uint64_t home = unit_of_file(loader, module->side, row->file);
  if (!home || home == module->unit + 1)
    home = map_get_unique(&loader->homes[module->side], row->key);
  if (!home)
    return module->unit;
  units_join(comparison, module->unit, (uint32_t)home - 1);
  return (uint32_t)home - 1;
}

static uint64_t identity_of(enum function_role role, uint32_t unit, uint64_t key) {
  return hash_pair(key, role == ROLE_SHARED ? role : (uint64_t)unit << 8 | role);
}

static enum function_role role_of(const struct loader *loader, const struct unit *unit,
                                  uint64_t key, enum store_linkage linkage) {
  if (!key)
    return ROLE_MODULE;
  if (linkage == STORE_IMPORTED && !loader->comparison->has_bare_remarks)
    return ROLE_COPY;
  if (unit->is_pooled || linkage == STORE_LOCAL || loader->comparison->has_bare_remarks)
    return ROLE_OWN;
  return linkage == STORE_SHARED || map_get(&loader->shared[OLD], key) ||
                 map_get(&loader->shared[NEW], key)
             ? ROLE_SHARED
             : ROLE_OWN;
}

static bool takes_space(enum code_fate fate) {
  return fate == FATE_KEPT || fate == FATE_UNLINKED;
}

static void add_figures(struct paired_function *function, const struct paired_module *module,
                        enum code_fate fate, const struct function_row *row) {
  struct function_side *own = &function->on[module->side];
  uint32_t before = (uint32_t)row->ir_before, after = (uint32_t)row->ir_after;
  uint32_t figures[] = {before, (uint32_t)row->blocks_before, after, (uint32_t)row->blocks_after,
                        (uint32_t)row->code_bytes};
  uint32_t bytes = takes_space(fate) ? (uint32_t)row->code_bytes : 0;
  own->copies += bytes != 0;
  own->is_folded |= fate == FATE_FOLDED;
  own->is_discarded |= fate == FATE_UNUSED;
  if (!own->id || bytes > own->bytes)
    own->id = row->id;
  add_wrapping(&own->ns, row->self_ns);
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
                           const struct function_row *row) {
  if (!module || !module->is_counted)
    return;
  add_wrapping(&comparison->unpaired.ns[module->side], row->self_ns);
  add_wrapping(&comparison->unpaired_bytes[module->side], row->code_bytes);
}

// Whether a function of a new or deleted unit is one that the other side has in another unit.
static bool has_other_home(const struct loader *loader, enum side side, uint32_t unit,
                           uint64_t key) {
  return !loader->comparison->units.items[unit].is_pooled &&
         map_get(&loader->definers[side], key) == unit + 1 &&
         map_get_unique(&loader->definers[!side], key);
}

static void load_row(struct loader *loader, enum side side, const struct function_row *row) {
  struct comparison *comparison = loader->comparison;
  struct paired_module *module =
      VECTOR_FIND(&comparison->modules, &comparison->module_of[side], (uint64_t)row->module);
  if (module)
    add_wrapping(&module->function_bytes, row->code_bytes);
  if (!module || !module->is_read) {
    count_unpaired(comparison, module, row);
    return;
  }
  uint64_t key = row->key;
  uint32_t home = find_home(loader, module, row);
  const struct unit *unit = &comparison->units.items[home];
  enum function_role role = role_of(loader, unit, key, row->linkage);
  uint64_t identity = identity_of(role, home, key);
  uint64_t number = map_get(&comparison->function_index, identity);
  bool is_compared = unit->is_compared ||
                     (role == ROLE_SHARED && number && module->phase == PHASE_FULL_LTO) ||
                     (role == ROLE_OWN && has_other_home(loader, side, home, key));
  if (!is_compared) {
    count_unpaired(comparison, module, row);
    return;
  }
  if (!number) {
    VECTOR_PUSH(&comparison->functions,
                (struct paired_function){.key = key,
                                         .unit = home,
                                         .role = role,
                                         .is_external = row->linkage == STORE_EXTERNAL ||
                                                        row->linkage == STORE_UNSEEN,
                                         .is_generic = row->is_generic});
    map_put(&comparison->function_index, identity, number = comparison->functions.count);
  }
  *id_table_slot(&comparison->function_of[side], row->id) = (uint32_t)number;
  add_figures(&comparison->functions.items[number - 1], module,
              links_fate(comparison, side, row->id), row);
}

// In a large build, most of the time would go into waiting for the entries of the maps. So this
// asks early for those that load_row() will most likely read.
static void prefetch(const struct loader *loader, enum side side, const struct function_row *row) {
  const struct paired_module *module = units_any_module(loader->comparison, side, row->module);
  enum function_role role = row->linkage == STORE_SHARED ? ROLE_SHARED : ROLE_OWN;
  map_prefetch(&loader->comparison->function_index,
               identity_of(role, module ? module->unit : 0, row->key));
  for (enum side each = OLD; row->linkage == STORE_EXTERNAL && each < SIDES; each++)
    map_prefetch(&loader->shared[each], row->key);
}

static void load(struct loader *loader, enum side side) {
  enum { AHEAD = 16 };
  struct function_row waiting[AHEAD];
  size_t count = 0;
  for (struct function_rows rows = {loader->comparison->databases[side],
                                    .keys = &loader->keys[side]};
       function_rows_next(&rows); count++) {
    if (count % 1024 == 0)
      progress_show(side == OLD ? "reading the functions of OLD" : "reading the functions of NEW",
                    (int64_t)count, (int64_t)loader->counts[side]);
    prefetch(loader, side, &rows.row);
    if (count >= AHEAD)
      load_row(loader, side, &waiting[count % AHEAD]);
    waiting[count % AHEAD] = rows.row;
  }
  for (size_t i = count - MIN(count, AHEAD); i < count; i++)
    load_row(loader, side, &waiting[i % AHEAD]);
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
  MAP_FOR_EACH(page, &comparison->function_of[OLD].pages) {
    uint32_t *numbers = (uint32_t *)(uintptr_t)page->value;
    for (size_t i = 0; moves.count && i < ID_TABLE_PAGE; i++)
      if (map_get(&moves, numbers[i]))
        numbers[i] = (uint32_t)map_get(&moves, numbers[i]);
  }
  map_free(&lonely[OLD]);
  map_free(&lonely[NEW]);
  map_free(&moves);
}

void functions_pair(struct comparison *comparison) {
  struct loader loader = {.comparison = comparison};
  on_both_sides(survey, &loader);
  // Room that is not used takes no memory in the vector, but does in the map.
  VECTOR_RESERVE(&comparison->functions, loader.counts[OLD] + loader.counts[NEW]);
  map_reserve(&comparison->function_index, MAX(loader.counts[OLD], loader.counts[NEW]));
  for (enum side side = OLD; side < SIDES; side++) {
    load(&loader, side);
    map_free(&loader.keys[side]);
    map_free(&loader.homes[side]);
    map_free(&loader.file_units);
  }
  follow_moves(comparison);
  for (enum side side = OLD; side < SIDES; side++) {
    map_free(&loader.definers[side]);
    map_free(&loader.shared[side]);
  }
}

struct paired_function *functions_by_id(const struct comparison *comparison, enum side side,
                                        int64_t id) {
  uint32_t number = id_table_get(&comparison->function_of[side], id);
  return number ? &comparison->functions.items[number - 1] : NULL;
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
