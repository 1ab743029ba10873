#include "binary/probe_names.h"

#include "base/path.h"
#include "binary/dwarf_frames.h"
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
static void search_strings(struct search *search, const struct elf_file *file,
                           const char *section) {
  struct slice text = elf_file_bytes_named(file, section);
  if (!text.bytes)
    return;
  const char *end = text.bytes + text.length, *nul;
  for (const char *at = text.bytes; !search->is_over && (nul = memchr(at, 0, (size_t)(end - at)));
       at = nul + 1)
    report_name(search, at);
}

// With -gsplit-dwarf, the names of a.o are in a.dwo, or with -gsplit-dwarf=single in a.o itself.
static void search_object(struct search *search, const struct elf_file *file) {
  search_strings(search, file, ".debug_str");
  search_strings(search, file, ".debug_str.dwo");
  SCOPED(arena) arena = {0};
  const char *dot = strrchr(path_basename(file->path), '.');
  struct elf_file split;
  if (!dot || !elf_file_open_sections(
                  &split, arena_format(&arena, "%.*s.dwo", (int)(dot - file->path), file->path),
                  IGNORE_ERROR))
    return;
  search_strings(search, &split, ".debug_str.dwo");
  elf_file_close(&split);
}

static void search_units(struct search *search, const struct elf_file *file) {
  struct dwarf_frames frames;
  dwarf_frames_open(&frames, file);
  for (size_t i = 0; i < frames.units.count && !search->is_over; i++) {
    Dwarf_Die root = dwarf_unit_root(&frames, &frames.units.items[i]);
    search_scope(search, &root, 0);
  }
  dwarf_frames_close(&frames);
}

void probe_names_from_dwarf(const struct elf_file *file,
                            bool (*found)(void *context, uint64_t guid, const char *name),
                            void *context) {
  struct search search = {.found = found, .context = context};
  (file->is_object ? search_object : search_units)(&search, file);
  map_free(&search.seen);
}
