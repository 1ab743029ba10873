// Finds the functions whose code changed although its size did not, as when a newer compiler
// replaces a load with a move of the same length.
#include "compare/steps.h"

#include "base/cursor.h"
#include "base/text.h"

// A hash of machine code holds LLVM's numbers for its instructions, which each version changes.
// With the same settings, the hash would also show every __LINE__ that an edit has shifted.
static bool compares_hashes(const struct unit *unit) {
  return unit->difference &&
         strcmp(unit->on[OLD].settings.llvm_version, unit->on[NEW].settings.llvm_version) == 0;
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

void same_size_compare(struct comparison *comparison) {
  struct map hashes[SIDES] = {0}, listed = {0};
  VECTOR_FOR_EACH(module, &comparison->modules)
    if (!module->left_out && compares_hashes(&comparison->units.items[module->unit]))
      read_hashes(comparison->databases[module->side], module->id, &hashes[module->side]);
  VECTOR_FOR_EACH(change, &comparison->changes)
    map_add(&listed, change->function);
  VECTOR_FOR_EACH(function, &comparison->functions) {
    uint32_t bytes = function->on[OLD].bytes;
    if (comparison->measure == SIZE_BYTES && bytes && bytes == function->on[NEW].bytes &&
        !map_get(&listed, function_number(comparison, function)) &&
        has_other_code(function, hashes))
      sizes_add_change(comparison, function, CHANGE_CODE, bytes, bytes);
  }
  map_free(&hashes[OLD]);
  map_free(&hashes[NEW]);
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
