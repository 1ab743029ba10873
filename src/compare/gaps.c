#include "compare/gaps.h"

#include "base/text.h"
#include "compare/gates.h"
#include "compare/steps.h"
#include "ingest/leftovers.h"
#include "model/warnings.h"

enum {
  ALL_GATES = (1 << GATE_KINDS) - 1,
  SIZE_GATES = 1 << GATE_SIZE | 1 << GATE_FUNCTION_SIZE,
  REMARK_GATES = 1 << GATE_LOST_VECTORIZATION | 1 << GATE_LOST_INLINING | 1 << GATE_STACK,
  // With LTO, loops are vectorized and machine code is made in the link.
  LINK_GATES = SIZE_GATES | 1 << GATE_LOST_VECTORIZATION | 1 << GATE_STACK,
};

const char *gap_name(int kind) {
  return kind == GAP_UNBUILT ? "unbuilt" : kind == GAP_SIZES ? "sizes" : gap_kind_names[kind];
}

int gap_named(struct slice name) {
  int kind = 0;
  while (kind < ALL_GAP_KINDS && !slice_is(name, gap_name(kind)))
    kind++;
  return kind;
}

PRINTF_LIKE(3)
static void add_gap(struct comparison *comparison, struct missing_part gap, const char *format,
                    ...) {
  va_list arguments;
  va_start(arguments, format);
  gap.cause = arena_vformat(&comparison->arena, format, arguments);
  va_end(arguments);
  VECTOR_PUSH(&comparison->gaps, gap);
}

// ---- Gaps that were found while recording

// Format 3 has no table of gaps, so its gaps are recognized by the text of their warnings.
static const struct {
  const char *words;
  enum gap_kind kind;
} format_3_warnings[] = {
    {"a cached file runs no passes", GAP_CACHE},
    {"a cached module runs no passes", GAP_CACHE},
    {"from its incremental cache", GAP_CACHE},
    {"it does not use LLVM", GAP_GCC},
    {"LTO in GNU ld or gold", GAP_LINK},
    {"may compile in a server", GAP_REMOTE},
    {"its log could not be written", GAP_RECORDING},
    {") was not recorded: this optscope has", GAP_COMPILER},
    {") was not recorded: the adapter", GAP_COMPILER},
    {") was not recorded: its LLVM is", GAP_COMPILER},
    {") was not recorded: it loads LLVM", GAP_COMPILER},
    {"compilers inside it are recorded only if", GAP_COMPILER},
    {"compilers that run as another user", GAP_COMPILER},
    {"so no compiler there was recorded", GAP_COMPILER},
    {"so nothing that it starts is recorded", GAP_COMPILER},
    {"all that ran until then is recorded", GAP_BUILD},
    {"`record` was killed", GAP_RECORDING},
    {"recording stopped ", GAP_RECORDING},
    {"what came before is kept", GAP_RECORDING},
    {"the remarks before that are kept", GAP_REMARKS},
    {"so colder remarks were not recorded", GAP_REMARKS},
    {"in the logs left out", GAP_REMARKS},
};

static int kind_of_warning(const char *stored_kind, const char *text) {
  if (stored_kind[0]) {
    int kind = gap_named(slice_of(stored_kind));
    return kind < GAP_KINDS ? kind : GAP_RECORDING;
  }
  for (size_t i = 0; i < COUNT_OF(format_3_warnings); i++)
    if (strstr(text, format_3_warnings[i].words))
      return (int)format_3_warnings[i].kind;
  return ALL_GAP_KINDS;
}

static void read_recorded_gaps(struct comparison *comparison, enum side side) {
  struct database *database = comparison->databases[side];
  const char *name = side_name(side);
  SQL_FOR_EACH(row, database,
               "SELECT max(kind), text FROM (SELECT kind, text FROM gap"
               " UNION ALL SELECT NULL, text FROM warning) GROUP BY text") {
    int kind = kind_of_warning(column_text(row, 0), column_text(row, 1));
    if (kind != ALL_GAP_KINDS)
      add_gap(comparison,
              (struct missing_part){kind, .gates = kind == GAP_REMARKS    ? REMARK_GATES
                                                   : kind == GAP_ASSEMBLY ? 1U << GATE_SIZE
                                                                          : ALL_GATES},
              "%s: %s", name, column_text(row, 1));
  }
  const char *failure = query_build_failure(database, &comparison->arena);
  if (failure)
    add_gap(comparison, (struct missing_part){GAP_BUILD, .gates = ALL_GATES}, "%s: %s", name,
            failure);
  SQL_FOR_EACH(row, database,
               "SELECT DISTINCT host, subject FROM process WHERE NOT exited"
               " OR id IN (SELECT process_id FROM module WHERE NOT complete)")
    add_gap(comparison, (struct missing_part){GAP_BUILD, .gates = ALL_GATES},
            "%s: %s did not finish %s", name, column_text(row, 0), column_text(row, 1));
}

// ---- Modules that only one side has. The other has either deleted the file, or not compiled it.

struct side_facts {
  struct map empty_compiles;   // compilers that ran and made no module: see compile_key()
  const char *unknown_because; // why the `leftover` table cannot be relied on, or NULL
  bool has_pre_link, has_link;
};

static uint64_t compile_key(const char *product, const char *source) {
  return map_hash_string(product, map_hash_string(source, 0));
}

static struct side_facts read_side(const struct comparison *comparison, enum side side) {
  struct database *database = comparison->databases[side];
  struct side_facts facts = {0};
  SQL_FOR_EACH(row, database,
               "SELECT product, iif(host = 'clang', subject, '')"
               " FROM process WHERE id NOT IN"
               " (SELECT process_id FROM module)")
    map_add(&facts.empty_compiles, compile_key(column_text(row, 0), column_text(row, 1)));
  if (SQL_RUN(database, "SELECT 1 FROM leftover WHERE hash = ?", LEFTOVERS_UNKNOWN))
    facts.unknown_because = "its root folder has too many files to search";
  else if (SQL_RUN(database, "SELECT 1 FROM module WHERE sized_code"
                             " AND NOT EXISTS (SELECT 1 FROM object_size) LIMIT 1"))
    facts.unknown_because = "an earlier optscope recorded it";
  VECTOR_FOR_EACH(module, &comparison->modules) {
    facts.has_pre_link |= module->side == side && module->phase == PHASE_PRE_LINK;
    facts.has_link |= module->side == side && phase_is_linked(module->phase);
  }
  return facts;
}

static bool is_inside_root(const char *path) {
  return path[0] != '/' && !text_after(path, "../");
}

static bool is_leftover(struct database *database, struct slice path) {
  return SQL_RUN(database, "SELECT 1 FROM leftover WHERE hash = ?",
                 map_hash(path.bytes, path.length, 0));
}

// Whether the module's output and its source both existed when the other side was recorded. The
// output alone may be a stale file of a deleted source. Paths outside the root are not checked.
static bool existed_on_other_side(const struct comparison *comparison,
                                  const struct paired_module *module) {
  const struct unit *unit = &comparison->units.items[module->unit];
  struct database *other = comparison->databases[!module->side];
  struct slice output = slice_of(module->product);
  output.length -= text_ends_with(module->product, "-"); // a program that clang also linked
  bool asks_output = is_inside_root(module->product);
  bool asks_source = is_inside_root(module->name) && !unit->is_pooled &&
                     !phase_is_linked(module->phase) && !unit->on[!module->side].phases;
  return (asks_output || asks_source) && (!asks_output || is_leftover(other, output)) &&
         (!asks_source || is_leftover(other, slice_of(module->name)));
}

// Adds the gap and returns true, unless the module is really new or really deleted.
static bool is_missing(struct comparison *comparison, const struct paired_module *module,
                       const struct side_facts *other) {
  const struct unit *unit = &comparison->units.items[module->unit];
  const char *other_name = side_name(!module->side);
  bool is_link = phase_is_linked(module->phase) && !unit->is_pooled;
  struct missing_part unbuilt = {GAP_UNBUILT, .gates = ALL_GATES, .needs_warning = true};
  if (unit->on[OLD].is_incomplete || unit->on[NEW].is_incomplete)
    return true; // read_recorded_gaps() has added the gap
  if (is_link && !other->has_link)
    return other->has_pre_link; // if true, find_unmeasured() adds the gap; if false, no LTO
  if (unit->on[OLD].is_partly_cached || unit->on[NEW].is_partly_cached)
    add_gap(comparison, (struct missing_part){GAP_CACHE, .gates = ALL_GATES}, "%s: %s", unit->name,
            module->left_out);
  else if (map_get(&other->empty_compiles,
                   compile_key(module->product, unit->is_pooled || is_link ? "" : module->name)))
    add_gap(comparison, (struct missing_part){GAP_BUILD, .gates = ALL_GATES, .needs_warning = true},
            "%s: the compiler ran on %s and made no code, as it does after an error", other_name,
            unit->name);
  else if (existed_on_other_side(comparison, module))
    add_gap(comparison, unbuilt,
            "%s: no compile of %s was recorded, though it is still there. Record a clean build",
            other_name, unit->name);
  else if (other->unknown_because)
    add_gap(comparison, unbuilt, "%s: cannot tell whether %s is absent or was not rebuilt: %s",
            other_name, unit->name, other->unknown_because);
  else
    return false;
  return true;
}

// ---- What was compiled and not measured

// Names the first unit, and counts the others.
struct tally {
  const char *first;
  long long count;
};

static void count_unit(struct tally *tally, const struct unit *unit) {
  if (!tally->count++)
    tally->first = unit->name;
}

static void add_tally(struct comparison *comparison, struct missing_part gap, enum side side,
                      const struct tally *tally, const char *complaint) {
  gap.needs_warning = true;
  if (tally->count == 1)
    add_gap(comparison, gap, "%s: %s: %s", side_name(side), tally->first, complaint);
  else if (tally->count)
    add_gap(comparison, gap, "%s: %s and %lld more: %s", side_name(side), tally->first,
            tally->count - 1, complaint);
}

static void find_unmeasured(struct comparison *comparison, enum side side,
                            const struct side_facts *own) {
  struct tally unlinked = {0}, without_code = {0}, without_data = {0}, without_remarks = {0};
  VECTOR_FOR_EACH(unit, &comparison->units) {
    const struct unit_side *it = &unit->on[side];
    bool is_bitcode = it->phases == 1U << PHASE_PRE_LINK;
    // Skip a pre-link unit if a link was recorded: its code is in the link's modules, or unused.
    if (!it->phases || (is_bitcode ? own->has_link : unit->is_missing))
      continue;
    if (!it->has_object)
      count_unit(is_bitcode ? &unlinked : it->has_code_bytes ? &without_data : &without_code, unit);
    unit->lacks_size |= !it->has_object;
    // The code generator emits remarks for every function, so none means they were not collected.
    if (it->has_functions && !it->has_remarks && unit->is_compared && comparison->has_remarks &&
        !comparison->is_filtered)
      count_unit(&without_remarks, unit);
  }
  add_tally(comparison, (struct missing_part){GAP_LINK, .gates = LINK_GATES}, side, &unlinked,
            "compiled for LTO, and no link was recorded");
  add_tally(comparison, (struct missing_part){GAP_SIZES, .gates = SIZE_GATES}, side, &without_code,
            "bytes were not measured, since no recorded compiler wrote an object file");
  add_tally(comparison, (struct missing_part){GAP_SIZES, .gates = 1 << GATE_SIZE}, side,
            &without_data,
            "only the code was measured, and not the data. Record it again with this optscope");
  add_tally(comparison, (struct missing_part){GAP_REMARKS, .gates = REMARK_GATES}, side,
            &without_remarks, "remarks were not collected");
}

static void compare_filters(struct comparison *comparison) {
  uint64_t filters[SIDES] = {0};
  comparison->has_remarks = true;
  for (enum side side = OLD; side < SIDES; side++) {
    struct database *database = comparison->databases[side];
    comparison->has_remarks &= SQL_RUN(database, "SELECT 1 FROM remark_block LIMIT 1") != 0;
    // The LEFT JOIN makes a run without a filter count too, as the empty filter.
    SQL_FOR_EACH(row, database,
                 "SELECT DISTINCT options FROM process LEFT JOIN remark_filter"
                 " USING(run_id) WHERE id IN (SELECT process_id FROM module)") {
      filters[side] += column_hash(row, 0);
      comparison->is_filtered |= column_text(row, 0)[0] != '\0';
    }
  }
  comparison->filters_differ = comparison->is_filtered && filters[OLD] != filters[NEW];
  if (comparison->filters_differ)
    add_gap(comparison,
            (struct missing_part){GAP_REMARKS, .gates = REMARK_GATES, .needs_warning = true},
            "OLD and NEW were recorded with different filters for remarks");
}

void gaps_find(struct comparison *comparison) {
  struct side_facts facts[SIDES];
  for (enum side side = OLD; side < SIDES; side++) {
    read_recorded_gaps(comparison, side);
    facts[side] = read_side(comparison, side);
  }
  VECTOR_FOR_EACH(module, &comparison->modules) {
    struct unit *unit = &comparison->units.items[module->unit];
    if (module->left_out && !unit->is_missing)
      unit->is_missing = is_missing(comparison, module, &facts[!module->side]);
  }
  VECTOR_FOR_EACH(module, &comparison->modules) {
    const struct unit *unit = &comparison->units.items[module->unit];
    module->is_counted = !module->left_out || !unit->is_missing;
    // A new or deleted file may have functions that moved there, or from there.
    module->is_read |= module->is_counted && !unit->on[!module->side].phases;
  }
  compare_filters(comparison);
  bool has_unrecorded_lto = false;
  VECTOR_FOR_EACH(gap, &comparison->gaps)
    has_unrecorded_lto |= gap->kind == GAP_LINK;
  for (enum side side = OLD; side < SIDES; side++) {
    find_unmeasured(comparison, side, &facts[side]);
    map_free(&facts[side].empty_compiles);
  }
  // GNU ld's LTO is not recorded, but the file that it made is.
  VECTOR_FOR_EACH(gap, &comparison->gaps)
    if (gap->kind == GAP_LINK && has_unrecorded_lto && comparison->has_links)
      gap->gates &= ~(1U << GATE_SIZE);
}
