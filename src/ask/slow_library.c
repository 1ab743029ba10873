// The rows of `why --slow` for the user's lines that pull in library code.
#include "ask/slow.h"

enum { MOST_LINES = 5 };

static void explain(void *data, const struct slow_part *part, struct slow_row *row) {
  const struct library_uses *uses = data;
  const struct library_use *use = &uses->all.items[part->id];
  row->values[SLOW_KIND] = value_text("library");
  row->values[SLOW_FUNCTION] = value_text(use->function_name);
  row->values[SLOW_FILE] = value_text(use->origin->line ? use->function->node.file : NULL);
  row->values[SLOW_LINE] = value_id(use->origin->line);
  SQL_VALUES(&row->values[SLOW_MODULE], uses->costs.reader.arena, uses->costs.reader.database,
             "SELECT subject FROM process WHERE id = ?", use->origin->parts.items[0].process);
  slow_row_find(row, SLOW_BY_LIBRARY, use->cause, use->advice);
}

void slow_library_add(struct slow_query *query, struct library_uses *uses) {
  struct study *study = &query->study;
  library_uses_find(uses, study->recording, &study->cost, &query->selection.modules,
                    &study->notes->arena);
  for (size_t i = 0; i < MIN(uses->all.count, MOST_LINES); i++)
    if (slow_query_wants(query, uses->all.items[i].ns))
      VECTOR_PUSH(&query->parts,
                  (struct slow_part){uses->all.items[i].ns, explain, uses, .id = (int64_t)i});
}
