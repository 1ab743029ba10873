// Finds the functions whose code changed although its size did not, as when a newer compiler
// replaces a load with a move of the same length.
#include "compare/steps.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/text.h"
#include "model/assembly.h"

#include <ctype.h>

// A hash of machine code holds LLVM's numbers for its instructions, which each version changes.
// With the same settings, the hash would also show every __LINE__ that an edit has shifted.
static bool has_two_versions(const struct unit *unit) {
  return unit->difference &&
         strcmp(unit->on[OLD].settings.llvm_version, unit->on[NEW].settings.llvm_version) != 0;
}

static bool compares_hashes(const struct unit *unit) {
  return unit->difference && !has_two_versions(unit);
}

// Adds the hash of each of the module's functions to `hashes`, by the function's id.
static void read_hashes(struct database *database, int64_t module, struct map *hashes) {
  SCOPED(map) by_symbol = {0};
  SQL_FOR_EACH(row, database, "SELECT digests FROM input WHERE module_id = ? AND stage = ?", module,
               STORE_CODEGEN) {
    struct slice bytes = column_bytes(row, 0);
    for (struct cursor rest = cursor_over(bytes.bytes, bytes.length);
         cursor_left(&rest) && !rest.failed;) {
      struct stored_digest digest = CURSOR_READ(&rest, struct stored_digest);
      map_put(&by_symbol, digest.symbol, digest.value | 1);
    }
  }
  SQL_FOR_EACH(row, database,
               "SELECT f.id, text FROM function f JOIN symbol s ON s.id = symbol_id"
               " WHERE module_id = ?",
               module)
    if (map_get(&by_symbol, column_hash(row, 1)))
      map_put(hashes, (uint64_t)column_integer(row, 0), map_get(&by_symbol, column_hash(row, 1)));
}

static bool are_known_and_differ(uint64_t old, uint64_t new) {
  return old && new && old != new;
}

static bool has_other_code(const struct paired_function *function, const struct map hashes[SIDES]) {
  const struct function_side *old = &function->on[OLD], *new = &function->on[NEW];
  uint64_t old_hash = map_get(&hashes[OLD], (uint64_t)old->id),
           new_hash = map_get(&hashes[NEW], (uint64_t)new->id);
  if (old_hash && new_hash)
    return old_hash != new_hash;
  return are_known_and_differ(old->ir_after, new->ir_after) ||
         are_known_and_differ(old->machine_instructions, new->machine_instructions);
}

// ---- Two versions of LLVM are compared by their assembly, from a replay of each module

// Of the instructions, without comments, directives and the numbers of local labels.
static uint64_t hash_assembly(struct slice text) {
  SCOPED(buffer) kept = {0};
  while (text.length) {
    struct slice line = text_next_line(&text);
    bool is_instruction =
        line.length > 1 && line.bytes[0] == '\t' && isalpha((unsigned char)line.bytes[1]);
    bool is_in_label = false;
    for (const char *at = line.bytes; is_instruction && at < line.bytes + line.length; at++) {
      if (text_after(at, "# ") || text_after(at, "// ") || text_after(at, "; ") ||
          text_after(at, "@ "))
        break;
      is_in_label = text_after(at, ".L") ||
                    (is_in_label && (isalnum((unsigned char)*at) || strchr("_.", *at)));
      if (!is_in_label && !isspace((unsigned char)*at))
        buffer_append_byte(&kept, *at);
    }
  }
  return map_hash_string(buffer_string(&kept), 0) | 1;
}

// Adds the hashes of the `wanted` functions of a module, if it has any and the time allows.
static void replay_module(struct comparison *comparison, const struct paired_module *module,
                          const struct map *wanted, int64_t *left_ns, struct map *hashes) {
  struct database *database = comparison->databases[module->side];
  static const struct replay_options options = {0};
  SCOPED(replay) replay = replay_of(database, module->id, &options);
  SCOPED(buffer) assembly = {0}, text = {0};
  bool has_run = false;
  SQL_FOR_EACH(row, database,
               "SELECT f.id, text, optimizer_ns + codegen_ns FROM function f JOIN symbol s"
               " ON s.id = symbol_id JOIN module m ON m.id = module_id"
               " WHERE module_id = ? AND f.code_bytes",
               module->id) {
    if (!map_get(wanted, (uint64_t)column_integer(row, 0)))
      continue;
    if (!has_run && column_integer(row, 2) <= *left_ns) {
      *left_ns -= MAX(column_integer(row, 2), 50 * (int64_t)MILLISECOND); // the time to start
      if (!assembly_of_module(&replay, &assembly, IGNORE_ERROR) || replay.job.doubt)
        assembly.length = 0;
    }
    has_run = true;
    text.length = 0;
    if (assembly_cut_function(buffer_string(&assembly), column_text(row, 1), false, &text))
      map_put(hashes, (uint64_t)column_integer(row, 0), hash_assembly(buffer_slice(&text)));
  }
}

// ---- The step

static bool has_same_size(const struct comparison *comparison,
                          const struct paired_function *function, const struct map *listed) {
  uint32_t bytes = function->on[OLD].bytes;
  return comparison->measure == SIZE_BYTES && bytes && bytes == function->on[NEW].bytes &&
         !map_get(listed, function_number(comparison, function));
}

static void add_input_change(struct comparison *comparison, const struct paired_function *function,
                             bool is_code_compared) {
  sizes_add_change(comparison, function, CHANGE_INPUT, function->on[OLD].bytes,
                   function->on[NEW].bytes);
  VECTOR_LAST(&comparison->changes)->cause = arena_format(
      &comparison->arena, "its input has %s -> %s IR instructions, and its code is %s (%s)",
      text_count(function->on[OLD].ir_before).text, text_count(function->on[NEW].ir_before).text,
      is_code_compared ? "the same" : "as long",
      comparison->units.items[function->unit].difference);
}

void same_size_compare(struct comparison *comparison) {
  enum { REPLAY_SECONDS = 3 }; // for each side
  struct map hashes[SIDES] = {0}, wanted[SIDES] = {0}, listed = {0};
  int64_t left_ns[SIDES] = {REPLAY_SECONDS * (int64_t)SECOND, REPLAY_SECONDS * (int64_t)SECOND};
  VECTOR_FOR_EACH(change, &comparison->changes)
    map_add(&listed, change->function);
  bool has_replays = false;
  VECTOR_FOR_EACH(unit, &comparison->units)
    has_replays |= has_two_versions(unit);
  VECTOR_FOR_EACH(function, &comparison->functions)
    if (has_replays && has_same_size(comparison, function, &listed) &&
        !has_other_code(function, hashes))
      for (enum side side = OLD; side < SIDES; side++)
        map_add(&wanted[side], (uint64_t)function->on[side].id);
  VECTOR_FOR_EACH(module, &comparison->modules) {
    const struct unit *unit = &comparison->units.items[module->unit];
    enum side side = module->side;
    if (!module->left_out && compares_hashes(unit))
      read_hashes(comparison->databases[side], module->id, &hashes[side]);
    else if (!module->left_out && has_two_versions(unit) && module->phase != PHASE_JIT)
      replay_module(comparison, module, &wanted[side], &left_ns[side], &hashes[side]);
  }
  VECTOR_FOR_EACH(function, &comparison->functions) {
    const struct function_side *old = &function->on[OLD], *new = &function->on[NEW];
    if (!has_same_size(comparison, function, &listed))
      continue;
    if (has_other_code(function, hashes)) {
      sizes_add_change(comparison, function, CHANGE_CODE, old->bytes, new->bytes);
    } else if (comparison->units.items[function->unit].difference) {
      bool is_compared =
          map_get(&hashes[OLD], (uint64_t)old->id) && map_get(&hashes[NEW], (uint64_t)new->id);
      comparison->uncompared_code += !is_compared;
      if (are_known_and_differ(old->ir_before, new->ir_before))
        add_input_change(comparison, function, is_compared);
    }
  }
  for (enum side side = OLD; side < SIDES; side++) {
    map_free(&hashes[side]);
    map_free(&wanted[side]);
  }
  map_free(&listed);
}

void same_size_explain(const struct paired_function *function, struct buffer *out) {
  const struct function_side *old = &function->on[OLD], *new = &function->on[NEW];
  const struct {
    uint32_t old, new;
    const char *subject, *unit;
  } counts[] = {
      {old->ir_before, new->ir_before, "its input has", "IR instructions"},
      {old->ir_after, new->ir_after, "the optimizer leaves", "IR instructions"},
      {old->machine_instructions, new->machine_instructions, "it has", "machine instructions"}};
  for (size_t i = 0; i < COUNT_OF(counts); i++)
    if (are_known_and_differ(counts[i].old, counts[i].new))
      buffer_format(out, "%s%s %s -> %s %s", out->length ? "; " : "", counts[i].subject,
                    text_count(counts[i].old).text, text_count(counts[i].new).text, counts[i].unit);
  if (!out->length)
    buffer_append_string(out, "it has other machine instructions or operands");
}
