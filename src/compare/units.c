// Pairs the modules of two recordings. A module that has no partner is left out of the comparison:
// an incremental build or a cache hit must not look like deleted code. gaps.c tells those apart.
#include "compare/steps.h"

#include "base/path.h"
#include "base/text.h"

// What is needed of a module only while it is paired.
struct facts {
  const char *unit_name;
  uint64_t product;
  struct build_settings settings;
  bool is_pooled, is_bare, is_sized, is_unlocated, is_complete, is_partly_cached;
  bool has_object, has_functions, has_remarks;
};

struct loaded_module {
  struct paired_module module;
  struct facts facts;
};

struct pairing {
  struct comparison *comparison;
  VECTOR(struct facts) facts; // in step with the comparison's modules
  VECTOR(struct loaded_module) loaded[SIDES];
  struct map names[SIDES]; // of units
  bool has_full_lto[SIDES], has_times[SIDES], has_wall_clock[SIDES];
};

static enum phase parse_phase(const char *text) {
  static const char *const names[] = {"compile", "pre-link", "thin-lto", "full-lto", "jit"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (strcmp(text, names[i]) == 0)
      return (enum phase)i;
  return PHASE_COMPILE;
}

// Pools rustc's codegen units, link tasks and JIT modules, whose numbers change with each build.
static void name_unit(struct arena *arena, const struct paired_module *module, const char *host,
                      const char *subject, struct facts *facts) {
  const char *name = module->name, *base = path_basename(name), *task = strstr(base, ".thin.");
  facts->is_pooled = true;
  if (module->phase == PHASE_JIT)
    facts->unit_name = "(JIT)";
  else if (strcmp(host, "rustc") == 0)
    facts->unit_name = arena_format(arena, "crate %s", subject);
  else if (strstr(base, "-cgu."))
    facts->unit_name = arena_format(arena, "crate %.*s", (int)strcspn(base, "."), base);
  else if (facts->is_bare && task)
    facts->unit_name = arena_copy(arena, name, (size_t)(task - name));
  else
    facts->unit_name = name, facts->is_pooled = false;
}

// The crates of which an incremental rustc compiled only some codegen units, by their products.
static struct map find_partly_cached(struct database *database) {
  struct map products = {0};
  SQL_FOR_EACH(
      row, database,
      "SELECT product, max(p.id), cacheable_modules > count(DISTINCT iif(instr(all_modules,"
      " char(10) || name || char(10)), name, NULL)) FROM process p JOIN module"
      " ON process_id = p.id WHERE all_modules NOT NULL GROUP BY product")
    if (column_integer(row, 2))
      map_add(&products, column_hash(row, 0));
  return products;
}

static void load_modules(void *state, enum side side) {
  struct pairing *pairing = state;
  struct comparison *comparison = pairing->comparison;
  struct database *database = comparison->databases[side];
  struct arena *arena = &comparison->readers[side].arena;
  SCOPED(map) partly_cached = find_partly_cached(database);
  SQL_FOR_EACH(
      row, database,
      "SELECT m.id, name, phase, host, subject, product, llvm_version, opt_level, target, command,"
      " optimizer_ns OR codegen_ns, sized_code OR generates_code AND EXISTS (SELECT 1 FROM function"
      " WHERE module_id = m.id AND code_bytes), m.id IN (SELECT module_id FROM unlocated),"
      " complete, m.id IN wall_clock, coalesce(frontend_command, command),"
      " m.id IN (SELECT module_id FROM object_size),"
      " EXISTS (SELECT 1 FROM function WHERE module_id = m.id AND code_bytes),"
      " EXISTS (SELECT 1 FROM remark_block WHERE module_id = m.id)"
      " FROM module m LEFT JOIN process p ON p.id = process_id ORDER BY m.id") {
    struct paired_module module = {column_integer(row, 0), side, parse_phase(column_text(row, 2)),
                                   .name = column_copy(row, 1, arena),
                                   .product = column_copy(row, 5, arena)};
    const char *host = column_text(row, 3);
    bool is_timed = column_integer(row, 10);
    struct facts facts = {.product = column_hash(row, 5),
                          .settings = {column_copy(row, 6, arena), column_copy(row, 7, arena),
                                       column_copy(row, 8, arena),
                                       strstr(column_text(row, 9), " -cc1 ")
                                           ? NULL
                                           : settings_flags(arena, column_text(row, 9)),
                                       settings_flags(arena, column_text(row, 15))},
                          .is_bare = !is_timed && strcmp(host, "import") == 0,
                          .is_sized = column_integer(row, 11),
                          .is_unlocated = column_integer(row, 12),
                          .is_complete = column_integer(row, 13),
                          .has_object = column_integer(row, 16),
                          .has_functions = column_integer(row, 17),
                          .has_remarks = column_integer(row, 18)};
    facts.is_partly_cached = map_get(&partly_cached, facts.product);
    name_unit(arena, &module, host, column_text(row, 4), &facts);
    pairing->has_times[side] |= is_timed;
    pairing->has_wall_clock[side] |= column_integer(row, 14) != 0;
    pairing->has_full_lto[side] |= module.phase == PHASE_FULL_LTO && facts.is_sized;
    map_add(&pairing->names[side], map_hash_string(facts.unit_name, 0));
    VECTOR_PUSH(&pairing->loaded[side], (struct loaded_module){module, facts});
  }
}

static uint64_t hash_stem(const char *name) {
  const char *base = path_basename(name);
  return map_hash(base, strcspn(base, "."), 0);
}

// Names can differ between builds: a remarks file is named after its object, and a source outside
// the root has an absolute path. Pair such modules by file stem, if that is unique on both sides.
static void pair_by_stems(struct pairing *pairing) {
  const struct paired_module *modules = pairing->comparison->modules.items;
  struct facts *facts = pairing->facts.items;
  struct map stems[SIDES] = {0};
  for (size_t i = 0; i < pairing->facts.count; i++) {
    const char *name = facts[i].unit_name;
    struct map *own = &stems[modules[i].side];
    if (map_get(&pairing->names[!modules[i].side], map_hash_string(name, 0)))
      continue;
    uint64_t earlier = map_get(own, hash_stem(name));
    if (earlier != MAP_AMBIGUOUS)
      map_put(own, hash_stem(name),
              !earlier || strcmp(facts[earlier - 1].unit_name, name) == 0 ? i + 1 : MAP_AMBIGUOUS);
  }
  for (size_t i = 0; i < pairing->facts.count && modules[i].side == OLD; i++) {
    const char *name = facts[i].unit_name;
    uint64_t own = map_get_unique(&stems[OLD], hash_stem(name));
    uint64_t other = map_get_unique(&stems[NEW], hash_stem(name));
    if (!own || !other || map_get(&pairing->names[NEW], map_hash_string(name, 0)))
      continue;
    const struct facts *partner = &facts[other - 1];
    if (facts[i].is_bare || partner->is_bare || name[0] == '/' || partner->unit_name[0] == '/')
      facts[i].unit_name = partner->unit_name;
  }
  map_free(&stems[OLD]);
  map_free(&stems[NEW]);
}

static void add_to_unit(struct comparison *comparison, struct paired_module *module,
                        const struct facts *facts) {
  uint64_t hash = map_hash_string(facts->unit_name, 0);
  struct unit fresh = {facts->unit_name, .group = (uint32_t)comparison->units.count,
                       .is_pooled = facts->is_pooled};
  module->unit =
      (uint32_t)VECTOR_INTERN(&comparison->units, &comparison->unit_index, hash, fresh) - 1;
  struct unit_side *unit = &comparison->units.items[module->unit].on[module->side];
  unit->phases |= 1U << module->phase;
  unit->is_incomplete |= !facts->is_complete;
  unit->is_partly_cached |= facts->is_partly_cached;
  unit->has_code_bytes |= facts->is_sized;
  unit->has_object |= facts->has_object;
  unit->has_functions |= facts->has_functions;
  unit->has_remarks |= facts->has_remarks;
}

// If a source is compiled several times and some outputs are on both sides, leave out the others.
static void leave_out_variants(struct pairing *pairing) {
  struct comparison *comparison = pairing->comparison;
  struct map products[SIDES] = {0}, sharing = {0};
  for (int round = 0; round < 3; round++) {
    for (size_t i = 0; i < pairing->facts.count; i++) {
      struct paired_module *module = &comparison->modules.items[i];
      uint64_t product = hash_pair(pairing->facts.items[i].product, module->unit);
      if (pairing->facts.items[i].is_pooled || phase_is_linked(module->phase))
        continue;
      bool is_shared = map_get(&products[!module->side], product);
      if (round == 0)
        map_add(&products[module->side], product);
      else if (round == 1 && is_shared)
        map_add(&sharing, module->unit);
      else if (round == 2 && !is_shared && map_get(&sharing, module->unit))
        module->left_out = module->side == OLD ? "only OLD has this second build of it"
                                               : "only NEW has this second build of it";
    }
  }
  map_free(&products[OLD]);
  map_free(&products[NEW]);
  map_free(&sharing);
}

static const char *why_left_out(const struct pairing *pairing, const struct paired_module *module) {
  const struct unit *unit = &pairing->comparison->units.items[module->unit];
  const struct unit_side *other = &unit->on[!module->side];
  if (!other->phases)
    return module->side == OLD ? "only OLD has it" : "only NEW has it";
  if (unit->on[OLD].is_incomplete || unit->on[NEW].is_incomplete)
    return unit->on[NEW].is_incomplete ? "NEW did not finish it" : "OLD did not finish it";
  if (unit->on[OLD].is_partly_cached || unit->on[NEW].is_partly_cached)
    return "rustc took a part of it from its incremental cache";
  if (module->phase == PHASE_THIN_LTO && other->phases == 1U << PHASE_PRE_LINK &&
      !pairing->has_full_lto[!module->side])
    return module->side == OLD ? "only OLD has its link" : "only NEW has its link";
  if (module->phase == PHASE_PRE_LINK && other->phases == 1U << PHASE_THIN_LTO && !unit->is_pooled)
    return module->side == OLD ? "only OLD has its compile" : "only NEW has its compile";
  return module->left_out;
}

// A full LTO module is read even without a partner: it holds the code of compared sources.
static bool is_read(const struct paired_module *module) {
  return !module->left_out || module->phase == PHASE_FULL_LTO;
}

static void settle(struct pairing *pairing, size_t index) {
  struct comparison *comparison = pairing->comparison;
  struct paired_module *module = &comparison->modules.items[index];
  const struct facts *facts = &pairing->facts.items[index];
  struct unit *unit = &comparison->units.items[module->unit];
  struct unit_side *own = &unit->on[module->side];
  module->left_out = why_left_out(pairing, module);
  module->is_read = is_read(module) && facts->is_complete;
  map_put(&comparison->module_of[module->side], (uint64_t)module->id, index + 1);
  if (module->left_out)
    return;
  unit->is_compared = true;
  comparison->compared_modules += module->side == NEW;
  own->is_located |= !facts->is_unlocated;
  own->is_sized |=
      facts->is_sized || (module->phase == PHASE_PRE_LINK && pairing->has_full_lto[module->side]);
  // If a unit was built several times, pick its settings by string order, so both sides agree.
  bool has_compile = own->phases & ~(1U << PHASE_THIN_LTO | 1U << PHASE_FULL_LTO);
  if (phase_is_linked(module->phase) && has_compile && !unit->is_pooled)
    return;
  const struct build_settings *chosen = &own->settings;
  int order =
      chosen->opt_level ? strcmp(facts->settings.frontend_flags, chosen->frontend_flags) : 1;
  if (order > 0 || (!order && strcmp(facts->settings.opt_level, chosen->opt_level) > 0))
    own->settings = facts->settings;
}

void units_pair(struct comparison *comparison) {
  struct pairing pairing = {.comparison = comparison};
  on_both_sides(load_modules, &pairing);
  for (enum side side = OLD; side < SIDES; side++) {
    VECTOR_FOR_EACH(loaded, &pairing.loaded[side]) {
      VECTOR_PUSH(&comparison->modules, loaded->module);
      VECTOR_PUSH(&pairing.facts, loaded->facts);
      comparison->has_bare_remarks |= loaded->facts.is_bare;
    }
    VECTOR_FREE(&pairing.loaded[side]);
  }
  pair_by_stems(&pairing);
  for (size_t i = 0; i < pairing.facts.count; i++)
    add_to_unit(comparison, &comparison->modules.items[i], &pairing.facts.items[i]);
  leave_out_variants(&pairing);
  for (size_t i = 0; i < pairing.facts.count; i++)
    settle(&pairing, i);
  VECTOR_FOR_EACH(unit, &comparison->units) {
    const struct build_settings *old = &unit->on[OLD].settings, *new = &unit->on[NEW].settings;
    if (old->opt_level && new->opt_level)
      unit->difference = settings_difference(&comparison->arena, old, new);
    if (unit->on[OLD].is_sized && unit->on[NEW].is_sized)
      comparison->measure = SIZE_BYTES;
  }
  if (pairing.has_times[OLD] && pairing.has_times[NEW] &&
      pairing.has_wall_clock[OLD] == pairing.has_wall_clock[NEW])
    comparison->clock = pairing.has_wall_clock[NEW] ? "wall" : "cpu";
  VECTOR_FREE(&pairing.facts);
  map_free(&pairing.names[OLD]);
  map_free(&pairing.names[NEW]);
}

uint32_t unit_group(struct comparison *comparison, uint32_t unit) {
  struct unit *units = comparison->units.items;
  while (units[unit].group != unit)
    unit = units[unit].group = units[units[unit].group].group;
  return unit;
}

void units_join(struct comparison *comparison, uint32_t unit, uint32_t other) {
  uint32_t group = unit_group(comparison, unit);
  comparison->units.items[unit_group(comparison, other)].group = group;
}

const struct paired_module *units_any_module(const struct comparison *comparison, enum side side,
                                             int64_t id) {
  return VECTOR_FIND(&comparison->modules, &comparison->module_of[side], (uint64_t)id);
}

const struct paired_module *units_module(const struct comparison *comparison, enum side side,
                                         int64_t id) {
  const struct paired_module *module = units_any_module(comparison, side, id);
  return module && module->is_read ? module : NULL;
}
