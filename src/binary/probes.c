#include "binary/probes.h"

#include "base/cursor.h"
#include "base/sorted.h"
#include "binary/probe_format.h"
#include "binary/probe_names.h"

enum { FIRST_RELATIVE_LLVM = 16 };

// Each entry is: u64 guid, u64 checksum, uleb length, name.
static bool parse_descriptors(struct probe_set *set, struct slice section, struct error *error) {
  for (struct cursor cursor = cursor_over(section.bytes, section.length); cursor_left(&cursor);) {
    size_t offset = section.length - cursor_left(&cursor);
    struct probe_descriptor descriptor = {.guid = cursor_fixed(&cursor, 8)};
    descriptor.checksum = cursor_fixed(&cursor, 8);
    struct cursor name = cursor_take(&cursor, cursor_varint(&cursor));
    if (cursor.failed)
      return error_set(error,
                       "%s: " PROBE_DESCRIPTOR_SECTION
                       " is damaged at offset 0x%zx: a descriptor is cut short",
                       set->file->path, offset);
    descriptor.name = arena_copy(&set->arena, (const char *)name.at, cursor_left(&name));
    VECTOR_PUSH(&set->descriptors, descriptor);
    if (!map_get(&set->descriptor_by_guid, descriptor.guid))
      map_put(&set->descriptor_by_guid, descriptor.guid, set->descriptors.count);
  }
  return true;
}

bool probes_read_descriptors(struct probe_set *set, struct elf_file *file, struct error *error) {
  *set = (struct probe_set){.file = file};
  const struct elf_section *section = NULL;
  while ((section = elf_file_section(file, PROBE_DESCRIPTOR_SECTION, section))) {
    struct slice bytes;
    if (!elf_file_bytes(file, section, &bytes, error) || !parse_descriptors(set, bytes, error)) {
      probes_free(set);
      return false;
    }
  }
  return true;
}

// Whether .comment shows that only a clang before 16 compiled the file, so that all its probes have
// absolute addresses.
static bool is_from_old_compilers(const struct elf_file *file) {
  static const char clang[] = "clang version ", rustc[] = "rustc version ";
  struct slice text = elf_file_bytes_named(file, ".comment");
  if (!text.length || text.bytes[text.length - 1] ||
      memmem(text.bytes, text.length, rustc, strlen(rustc)))
    return false;
  bool is_old = false;
  for (const char *line = text.bytes; line < text.bytes + text.length; line += strlen(line) + 1) {
    const char *version = strstr(line, clang);
    if (version && strtol(version + strlen(clang), NULL, 10) >= FIRST_RELATIVE_LLVM)
      return false;
    is_old |= version != NULL;
  }
  return is_old;
}

// An object file has a section of probes for each section of code.
static bool parse_sections(struct probe_set *set, struct error *error) {
  const struct elf_file *file = set->file;
  SCOPED(map) relocations_of = {0};
  for (size_t i = 1; file->is_object && i < file->sections.count; i++)
    if (file->sections.items[i].type == SHT_RELA)
      map_put(&relocations_of, file->sections.items[i].info, i);
  bool parsed = true;
  const struct elf_section *section = NULL;
  while (parsed && (section = elf_file_section(file, PROBE_SECTION, section))) {
    uint64_t index = map_get(&relocations_of, (uint64_t)(section - file->sections.items));
    SCOPED(map) targets = {0};
    struct slice bytes;
    parsed =
        elf_file_bytes(file, section, &bytes, error) &&
        (!index || elf_file_relocations(file, &file->sections.items[index], &targets, error)) &&
        probe_records_parse(set, bytes, &targets, error);
  }
  return parsed;
}

struct unnamed {
  struct probe_set *set;
  struct map guids;
};

static bool take_name(void *context, uint64_t guid, const char *name) {
  struct unnamed *unnamed = context;
  struct probe_set *set = unnamed->set;
  if (map_get(&unnamed->guids, guid))
    map_put(&set->names, guid, (uintptr_t)arena_string(&set->arena, name));
  return set->names.count < unnamed->guids.count;
}

static void name_frames_without_descriptors(struct probe_set *set) {
  struct unnamed unnamed = {.set = set};
  VECTOR_FOR_EACH(frame, &set->frames)
    if (!probes_name(set, frame->guid))
      map_put(&unnamed.guids, frame->guid, 1);
  if (unnamed.guids.count)
    probe_names_from_dwarf(set->file, take_name, &unnamed);
  map_free(&unnamed.guids);
}

bool probes_present(const struct elf_file *file) {
  return elf_file_section(file, PROBE_SECTION, NULL) != NULL;
}

static bool report_no_probes(const struct probe_set *set, struct error *error) {
  if (!set->file->symbols.count && !set->file->is_stripped)
    return error_set(error, "%s: it has no functions, and so no pseudo probes", set->file->path);
  if (set->descriptors.count)
    return error_set(error,
                     "%s: it has descriptors of pseudo probes, but no probes: its " PROBE_SECTION
                     " section was removed",
                     set->file->path);
  return error_set(error,
                   "%s: it has no pseudo probes. Compile and link it with `clang -g "
                   "-fpseudo-probe-for-profiling`, without -fprofile-use, which turns them off%s",
                   set->file->path, set->file->is_stripped ? ", and do not strip it" : "");
}

bool probes_read(struct probe_set *set, struct elf_file *file, struct error *error) {
  *set = (struct probe_set){0};
  const unsigned char *kind = file->header.e_ident;
  if (probes_present(file) && (kind[EI_CLASS] != ELFCLASS64 || kind[EI_DATA] != ELFDATA2LSB))
    return error_set(error, "%s: only the probes of 64-bit little-endian files can be read",
                     file->path);
  if (!probes_read_descriptors(set, file, error))
    return false;
  set->is_from_old_llvm = is_from_old_compilers(file);
  if (!parse_sections(set, error) || !(set->records.count || report_no_probes(set, error)) ||
      !probe_records_place(set, error)) {
    probes_free(set);
    return false;
  }
  VECTOR_SORT_BY_KEY(&set->probes); // which is the address
  name_frames_without_descriptors(set);
  return true;
}

void probes_free(struct probe_set *set) {
  VECTOR_FREE(&set->probes);
  VECTOR_FREE(&set->frames);
  VECTOR_FREE(&set->records);
  VECTOR_FREE(&set->descriptors);
  map_free(&set->descriptor_by_guid);
  map_free(&set->names);
  arena_free(&set->arena);
}

size_t probes_first_from(const struct probe_set *set, uint64_t address) {
  return COUNT_LEADING(i, set->probes.count, set->probes.items[i].address < address);
}

const struct probe_descriptor *probes_descriptor(const struct probe_set *set, uint64_t guid) {
  return VECTOR_FIND(&set->descriptors, &set->descriptor_by_guid, guid);
}

const char *probes_name(const struct probe_set *set, uint64_t guid) {
  const struct probe_descriptor *descriptor = probes_descriptor(set, guid);
  if (descriptor)
    return descriptor->name;
  const struct elf_symbol *symbol = elf_file_symbol_by_hash(set->file, guid);
  return symbol ? symbol->name : map_pointer(&set->names, guid);
}
