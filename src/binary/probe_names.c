#include "binary/probe_names.h"

#include "names/names.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { DEEPEST_SCOPE = 200 };

struct search {
  bool (*found)(void *context, uint64_t guid, const char *name);
  void *context;
  struct map seen; // the addresses of names; the linker has merged equal strings
  bool is_over;
};

static void report_name(struct search *search, const char *name) {
  if (!name || !map_add(&search->seen, (uintptr_t)name))
    return;
  search->is_over = !search->found(search->context, names_guid(name, NULL), name);
}

static const char *linkage_name(Dwarf_Die *entry) {
  static const unsigned kinds[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
  Dwarf_Attribute attribute;
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (dwarf_attr(entry, kinds[i], &attribute))
      return dwarf_formstring(&attribute);
  return NULL;
}

static void search_scope(struct search *search, Dwarf_Die *scope, int depth) {
  Dwarf_Die entry;
  if (depth > DEEPEST_SCOPE || dwarf_child(scope, &entry) != 0)
    return;
  do {
    if (dwarf_tag(&entry) == DW_TAG_subprogram)
      report_name(search, linkage_name(&entry));
    search_scope(search, &entry, depth + 1);
  } while (!search->is_over && dwarf_siblingof(&entry, &entry) == 0);
}

// In an object file, libdw does not apply relocations, so every name would read as the first string
// of .debug_str. Instead, try all strings there: only the linker makes one string the tail of
// another.
static void search_strings(struct search *search, const struct elf_file *file) {
  struct slice text = elf_file_bytes_named(file, ".debug_str");
  if (!text.bytes)
    return;
  const char *end = text.bytes + text.length, *nul;
  for (const char *at = text.bytes; !search->is_over && (nul = memchr(at, 0, (size_t)(end - at)));
       at = nul + 1)
    report_name(search, at);
}

void probe_names_from_dwarf(const struct elf_file *file,
                            bool (*found)(void *context, uint64_t guid, const char *name),
                            void *context) {
  struct search search = {.found = found, .context = context};
  Dwarf *dwarf = file->is_object ? NULL : elf_file_dwarf(file);
  if (file->is_object)
    search_strings(&search, file);
  Dwarf_CU *unit = NULL;
  Dwarf_Die root;
  while (dwarf && !search.is_over &&
         dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
    if (root.addr)
      search_scope(&search, &root, 0);
  dwarf_end(dwarf);
  map_free(&search.seen);
}
