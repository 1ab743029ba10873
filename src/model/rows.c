#include "model/rows.h"

#include "base/map.h"

void row_notes_warn_first(struct row_notes *notes, const string_list *warnings) {
  string_list all = {0};
  struct map first = {0};
  VECTOR_FOR_EACH(warning, warnings) {
    VECTOR_PUSH(&all, arena_string(&notes->arena, *warning));
    map_put(&first, map_hash_string(*warning, 0), true);
  }
  VECTOR_FOR_EACH(warning, &notes->warnings)
    if (!map_get(&first, map_hash_string(*warning, 0)))
      VECTOR_PUSH(&all, *warning);
  map_free(&first);
  VECTOR_FREE(&notes->warnings);
  notes->warnings = all;
}
