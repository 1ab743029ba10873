#include "model/catalogue.h"

#include "model/remark_rank.h"

#include <strings.h>

const struct catalogue_entry *catalogue_find(const char *pass, const char *name) {
  for (const struct catalogue_entry *entry = catalogue_entries; entry->pass; entry++)
    if (strcmp(name, entry->name) == 0 && remark_pass_is(pass, entry->pass))
      return entry;
  return NULL;
}

const char *catalogue_worth(enum worth worth) {
  static const char *const words[] = {"no", "if hot", "yes"};
  return words[worth];
}

void query_catalogue(const char *wanted, size_t limit, struct row_sink *sink,
                     struct row_notes *notes) {
  static const struct column columns[] = {
      {"pass", "pass", COLUMN_PLAIN},          {"name", "name", COLUMN_PLAIN},
      {"worth", "act?", COLUMN_PLAIN},         {"meaning", "meaning", COLUMN_PLAIN},
      {"advice", "what to try", COLUMN_PROSE}, {.key = "routine"}};
  sink->begin(sink, columns, COUNT_OF(columns));
  size_t count = 0;
  for (const struct catalogue_entry *entry = catalogue_entries; entry->pass; entry++) {
    if (wanted && strcasecmp(wanted, entry->name) != 0 && !remark_pass_is(wanted, entry->pass))
      continue;
    if (limit && ++count > limit) {
      notes->omitted++;
      continue;
    }
    sink->row(sink, (struct value[]){value_text(entry->pass), value_text(entry->name),
                                     value_text(catalogue_worth(entry->worth)),
                                     value_text(entry->meaning), value_text(entry->advice),
                                     value_boolean(entry->weight == REMARK_ROUTINE)});
  }
}
