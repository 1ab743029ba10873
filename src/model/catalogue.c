#include "model/catalogue.h"

#include "model/remark_rank.h"

const struct catalogue_entry *catalogue_find(const char *pass, const char *name) {
  for (const struct catalogue_entry *entry = catalogue_entries; entry->pass; entry++)
    if (name[0] == entry->name[0] && strcmp(name, entry->name) == 0 &&
        remark_pass_is(pass, entry->pass))
      return entry;
  return NULL;
}

const char *catalogue_worth(enum worth worth) {
  static const char *const words[] = {"no", "if hot", "yes"};
  return words[worth];
}
