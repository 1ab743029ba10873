// The sizes of whole objects: their code, and also the data that belongs to no function.
#include "compare/steps.h"

#include "base/text.h"

#include <math.h>

// Constants and unwind tables change by a few bytes with almost any edit.
enum { SMALLEST_DATA_CHANGE = 1024 };

enum { LARGEST_FUNCTION_ALIGNMENT = 64 };

static const char *const section_names[SECTIONS] = {"code", "read-only data", "data", "bss"};

static void read_objects(struct comparison *comparison, enum side side) {
  struct database *database = comparison->databases[side];
  SQL_FOR_EACH(row, database,
               "SELECT code_bytes, read_only_bytes, data_bytes, bss_bytes,"
               " module_id FROM object_size") {
    const struct paired_module *module =
        units_any_module(comparison, side, column_integer(row, SECTIONS));
    if (!module || !module->is_counted)
      continue;
    struct unit *unit = &comparison->units.items[module->unit];
    add_wrapping(&unit->on[side].function_bytes, module->function_bytes);
    bool is_linked = links_took(comparison, side, module->id);
    unit->is_linked |= is_linked;
    for (int section = 0; section < SECTIONS && !unit->lacks_size; section++) {
      add_wrapping(&unit->on[side].section_bytes[section], column_integer(row, section));
      if (!is_linked)
        add_wrapping(&comparison->section_bytes[side][section], column_integer(row, section));
    }
  }
}

int64_t sections_sum(const int64_t bytes[SECTIONS], enum section first) {
  int64_t sum = 0;
  for (enum section section = first; section < SECTIONS; section++)
    add_wrapping(&sum, bytes[section]);
  return sum;
}

void sections_append_growth(struct buffer *out, const int64_t old[SECTIONS],
                            const int64_t new[SECTIONS], enum section first) {
  const char *separator = "";
  for (enum section section = first; section < SECTIONS; section++) {
    if (old[section] == new[section])
      continue;
    buffer_format(out, "%s%s %s -> %s", separator, section_names[section],
                  text_count(old[section]).text, text_count(new[section]).text);
    separator = ", ";
  }
}

static void compare_data(struct comparison *comparison, const struct unit *unit) {
  const int64_t *old = unit->on[OLD].section_bytes, *new = unit->on[NEW].section_bytes;
  struct change change = {
      CHANGE_DATA, .function = NO_FUNCTION, .module = unit->name,
      .values = {sections_sum(old, SECTION_READ_ONLY), sections_sum(new, SECTION_READ_ONLY)}};
  double growth = (double)change.values[NEW] - (double)change.values[OLD];
  if (fabs(growth) < SMALLEST_DATA_CHANGE)
    return;
  change.cause =
      ARENA_TEXT(&comparison->arena, sections_append_growth, old, new, SECTION_READ_ONLY);
  VECTOR_PUSH(&comparison->changes, change);
}

// Reordering functions changes the padding between them, which must not count as growth.
void objects_note_padding(struct comparison *comparison, int64_t old_code, int64_t new_code) {
  double growth = (double)new_code - (double)old_code;
  if (fabs(growth) < LARGEST_FUNCTION_ALIGNMENT)
    comparison->padding_growth += (int64_t)growth;
}

void objects_compare(struct comparison *comparison) {
  bool has_objects[SIDES] = {0};
  for (enum side side = OLD; side < SIDES; side++) {
    read_objects(comparison, side);
    VECTOR_FOR_EACH(unit, &comparison->units)
      has_objects[side] |= unit->on[side].has_object;
  }
  comparison->has_objects = has_objects[OLD] && has_objects[NEW];
  VECTOR_FOR_EACH(unit, &comparison->units) {
    const struct unit_side *old = &unit->on[OLD], *new = &unit->on[NEW];
    if (!unit->is_compared || unit->is_linked || !old->has_object || !new->has_object)
      continue;
    compare_data(comparison, unit);
    if (old->function_bytes == new->function_bytes)
      objects_note_padding(comparison, old->section_bytes[SECTION_CODE],
                           new->section_bytes[SECTION_CODE]);
  }
}
