#include "binary/layout.h"

#include "base/sorted.h"
#include "base/text.h"

// No section or segment is as large. It keeps the sums of a damaged file's sizes from overflowing.
#define MOST_BYTES (UINT64_C(1) << 48)

// ---- Sections

static bool is_one_of(const char *name, const char *list) {
  return text_is_listed(list, name, strlen(name));
}

static enum byte_kind kind_of(const struct elf_section *section) {
  const char *name = section->name;
  if (!(section->flags & SHF_ALLOC))
    return strstr(name, "debug") || is_one_of(name, " .gdb_index .stab .stabstr ") ? BYTES_DEBUG
           : is_one_of(name, " .symtab .strtab .symtab_shndx ") ? BYTES_SYMBOL_TABLE
           : is_one_of(name, " .shstrtab ")                     ? BYTES_HEADERS
                                                                : BYTES_OTHER;
  // lld fills the last page of the data that becomes read-only, so this shrinks as the rest grows.
  if (is_one_of(name, " .relro_padding "))
    return BYTES_PADDING;
  if (section->flags & SHF_EXECINSTR)
    return BYTES_CODE;
  if (text_after(name, ".eh_frame") || text_after(name, ".gcc_except_table") ||
      text_after(name, ".ARM.ex") || is_one_of(name, " .sframe "))
    return BYTES_UNWIND;
  if (text_after(name, ".rela.") || text_after(name, ".rel.") || text_after(name, ".note") ||
      is_one_of(name, " .interp .dynamic .dynsym .dynstr .hash .gnu.hash .gnu.version"
                      " .gnu.version_d .gnu.version_r .relr.dyn .got .got.plt "))
    return BYTES_LINKING;
  return !(section->flags & SHF_WRITE) ? BYTES_READ_ONLY
         : section->type == SHT_NOBITS ? BYTES_BSS
                                       : BYTES_DATA;
}

// Bytes of the file.
struct extent {
  uint64_t offset, size;
  const char *name;
};

typedef VECTOR(struct extent) extent_list;

static void add_extent(extent_list *extents, uint64_t offset, uint64_t size, const char *name) {
  if (size)
    VECTOR_PUSH(extents, (struct extent){offset, size, name});
}

// Returns where the last extent ends, or 0 after an error.
static uint64_t check_extents(extent_list *extents, const struct elf_file *file, uint64_t length,
                              struct error *error) {
  VECTOR_SORT_BY_KEY(extents);
  uint64_t end = 0;
  VECTOR_FOR_EACH(extent, extents) {
    if (extent->offset > length || extent->size > length - extent->offset)
      return error_set(error,
                       "%s: it is cut short or damaged: it has %s bytes, and ends within %.80s",
                       file->path, text_count((int64_t)length).text, extent->name);
    if (extent->offset < end)
      return error_set(error, "%s: it is damaged: %.80s and %.80s overlap at offset %llu",
                       file->path, extent[-1].name, extent->name,
                       (unsigned long long)extent->offset);
    end = extent->offset + extent->size;
  }
  return end;
}

static void add_label(struct linked_file *layout, const char *name, enum byte_kind kind,
                      uint64_t file_bytes, uint64_t memory_bytes) {
  if (file_bytes || memory_bytes)
    VECTOR_PUSH(&layout->sections,
                (struct linked_section){name, kind, .file_bytes = (int64_t)file_bytes,
                                        .memory_bytes = (int64_t)memory_bytes});
}

struct totals {
  uint64_t file_bytes, memory_bytes;
};

// Adds the sections of the program, or else the others. False if their sizes are impossible.
static bool add_sections(struct linked_file *layout, const struct elf_file *file, bool of_program,
                         extent_list *extents, struct totals *totals) {
  VECTOR_FOR_EACH(section, &file->sections) {
    enum byte_kind kind = kind_of(section);
    if (section->type == SHT_NULL || (kind < PROGRAM_KINDS) != of_program)
      continue;
    if (section->size > MOST_BYTES || totals->memory_bytes > MOST_BYTES)
      return false;
    uint64_t file_bytes = section->type == SHT_NOBITS ? 0 : section->size;
    uint64_t memory_bytes = section->flags & SHF_ALLOC ? section->size : 0;
    add_label(layout, section->name, kind, file_bytes, memory_bytes);
    add_extent(extents, section->offset, file_bytes, section->name);
    totals->file_bytes += file_bytes;
    // Each thread gets its own .tbss, which is in no segment.
    totals->memory_bytes += section->flags & SHF_TLS && !file_bytes ? 0 : memory_bytes;
  }
  return true;
}

bool layout_read_sections(struct linked_file *layout, const struct elf_file *file,
                          struct error *error) {
  const GElf_Ehdr *header = &file->header;
  size_t length = 0, segments = header->e_phnum;
  elf_rawfile(file->elf, &length);
  if (segments == PN_XNUM)
    elf_getphdrnum(file->elf, &segments);
  SCOPED_LIST(extent_list) extents = {0};
  add_extent(&extents, 0, gelf_fsize(file->elf, ELF_T_EHDR, 1, EV_CURRENT), "the ELF header");
  add_extent(&extents, header->e_phoff, segments * header->e_phentsize, "the program headers");
  add_extent(&extents, header->e_shoff, file->sections.count * header->e_shentsize,
             "the section headers");
  struct totals headers = {0}, sections = {0}, loaded = {0};
  VECTOR_FOR_EACH(extent, &extents)
    headers.file_bytes += extent->size;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(file->elf, i, &segment) && loaded.memory_bytes <= MOST_BYTES; i++) {
    if (segment.p_type != PT_LOAD)
      continue;
    loaded.memory_bytes += MIN(segment.p_memsz, MOST_BYTES + 1);
    VECTOR_FOR_EACH(extent, &extents)
      headers.memory_bytes +=
          extent->offset - segment.p_offset < segment.p_filesz ? extent->size : 0;
  }
  if (!file->sections.count)
    return error_set(error, "%s: it has no section headers, so nothing tells what its bytes are",
                     file->path);
  if (loaded.memory_bytes > MOST_BYTES || !add_sections(layout, file, true, &extents, &sections) ||
      !add_sections(layout, file, false, &extents, &sections))
    return error_set(error, "%s: it is damaged: its headers give impossible sizes", file->path);
  uint64_t end = check_extents(&extents, file, length, error);
  if (!end)
    return false;
  uint64_t known = headers.memory_bytes + sections.memory_bytes;
  add_label(layout, "(headers)", BYTES_HEADERS, headers.file_bytes, headers.memory_bytes);
  add_label(layout, "(padding)", BYTES_PADDING, end - headers.file_bytes - sections.file_bytes,
            loaded.memory_bytes > known ? loaded.memory_bytes - known : 0);
  add_label(layout, "(after the last section)", BYTES_OTHER, length - end, 0);
  layout->is_stripped = file->is_stripped;
  return true;
}

int64_t layout_hash(const struct elf_file *file) {
  uint64_t hash = 0;
  size_t length = 0;
  const char *bytes = elf_rawfile(file->elf, &length);
  VECTOR_FOR_EACH(section, &file->sections) {
    if (kind_of(section) >= PROGRAM_KINDS || !section->size)
      continue;
    hash = map_mix(hash, section->size);
    // `strip` may renumber the sections that the exported symbols are in.
    if (section->type != SHT_NOBITS && section->type != SHT_DYNSYM && section->offset <= length &&
        section->size <= length - section->offset)
      hash = map_hash(bytes + section->offset, section->size, hash);
  }
  return (int64_t)hash;
}

int64_t layout_section_index(const struct linked_file *layout, const struct elf_section *section) {
  VECTOR_FOR_EACH(ours, &layout->sections)
    if (ours->kind < PROGRAM_KINDS && ours->name == section->name)
      return ours - layout->sections.items;
  return -1;
}

// ---- Symbols

static uint64_t section_key(const struct elf_section *section) {
  return map_hash_string(section->name, map_mix(section->address, section->size));
}

// By section_key(): the index + 1 of each of the program's sections. A debug file has the same
// keys.
static void number_sections(const struct elf_file *file, struct map *numbers) {
  uint64_t number = 0;
  VECTOR_FOR_EACH(section, &file->sections)
    if (section->type != SHT_NULL && section->size && kind_of(section) < PROGRAM_KINDS)
      map_put(numbers, section_key(section), ++number);
}

// Moves each symbol that covers bytes to the front, with its true address, and drops the others.
static void keep_sized(definition_list *list, const struct elf_file *named) {
  // A thread-local symbol's value is its offset from the first thread-local section.
  uint64_t thread_start = UINT64_MAX;
  VECTOR_FOR_EACH(section, &named->sections)
    if (section->flags & SHF_TLS && section->address < thread_start)
      thread_start = section->address;
  size_t kept = 0;
  VECTOR_FOR_EACH(symbol, list) {
    if (symbol->type == STT_TLS && !named->is_object)
      symbol->address += thread_start;
    if (symbol->type == STT_FUNC && named->header.e_machine == EM_ARM)
      symbol->address &= ~UINT64_C(1); // which marks Thumb code
    const struct elf_section *section = symbol->section;
    if (!section || !symbol->size || symbol->type == STT_SECTION ||
        symbol->address - section->address >= section->size)
      continue;
    symbol->size = MIN(symbol->size, section->size - (symbol->address - section->address));
    list->items[kept++] = *symbol;
  }
  list->count = kept;
}

// Of several symbols at one address, the first gets the bytes.
DEFINE_ORDER(best_name_first, struct elf_definition, UP(section), DOWN(size),
             ASCENDING(a->binding != STB_GLOBAL, b->binding != STB_GLOBAL),
             strcmp(a->name, b->name))

static void sort_symbols(definition_list *list) {
  VECTOR_SORT_BY_KEY(list);
  for (size_t first = 0, count; first < list->count; first += count) {
    struct elf_definition *group = &list->items[first];
    for (count = 1; first + count < list->count && group[count].address == group->address;)
      count++;
    if (count > 1)
      qsort(group, count, sizeof *group, best_name_first);
  }
}

bool layout_read_symbols(struct linked_file *layout, const struct elf_file *file,
                         const struct elf_file *named, struct error *error) {
  SCOPED_LIST(definition_list) list = {0};
  if (!elf_file_definitions(named, &list, error))
    return false;
  SCOPED(map) numbers = {0}, sources = {0};
  number_sections(file, &numbers);
  keep_sized(&list, named);
  sort_symbols(&list);
  // By section: the last symbol that got bytes, and its number.
  struct last {
    const struct elf_definition *symbol;
    uint32_t number;
  };
  SCOPED_MEMORY struct last *lasts = memory_allocate(layout->sections.count, sizeof *lasts);
  VECTOR_FOR_EACH(symbol, &list) {
    uint64_t section = map_get(&numbers, section_key(symbol->section));
    if (!section--)
      continue;
    struct linked_symbol added = {symbol->name, symbol->address, (uint32_t)section,
                                  .is_static = symbol->file, .bytes = (int64_t)symbol->size};
    const struct elf_definition *last = lasts[section].symbol;
    uint64_t covered = last && symbol->address - last->address < last->size
                           ? last->size - (symbol->address - last->address)
                           : 0;
    if (last && last->address == symbol->address && last->size == symbol->size)
      added.same_as = lasts[section].number;
    else if (covered >= symbol->size) // a label inside another symbol
      continue;
    else
      lasts[section] = (struct last){symbol, (uint32_t)layout->symbols.count + 1};
    added.bytes -= (int64_t)covered;
    if (symbol->file)
      added.source = (uint32_t)VECTOR_INTERN(&layout->sources, &sources, symbol->file_number,
                                             (struct linked_source){symbol->file, "", ""});
    layout->sections.items[section].symbol_bytes += added.bytes;
    VECTOR_PUSH(&layout->symbols, added);
  }
  layout->is_stripped = named->is_stripped;
  if (!file->is_object) // its tables have no addresses yet
    layout_add_entries(layout, file);
  return true;
}
