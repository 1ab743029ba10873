#include "model/rows.h"

void row_notes_warn(struct row_notes *notes, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  VECTOR_PUSH(&notes->warnings, arena_vformat(&notes->arena, format, arguments));
  va_end(arguments);
}

void row_notes_warn_first(struct row_notes *notes, const string_list *warnings) {
  string_list all = {0};
  SCOPED(map) first = {0};
  VECTOR_FOR_EACH(warning, warnings) {
    VECTOR_PUSH(&all, arena_string(&notes->arena, *warning));
    map_add(&first, map_hash_string(*warning, 0));
  }
  VECTOR_FOR_EACH(warning, &notes->warnings)
    if (!map_get(&first, map_hash_string(*warning, 0)))
      VECTOR_PUSH(&all, *warning);
  VECTOR_FREE(&notes->warnings);
  notes->warnings = all;
}
