// The sections of the result are the new object's, at their own indexes, and then the old one's.
// Its symbols are, in this order:
//
//   the new object's local symbols, and all of the old one's made local
//   a *redirected* copy of each of those, which lies in the other object's section if that is used
//   the new object's global symbols, and those that only the old one imports
//
// Code and data refer to the redirected copies. Unwind tables and debug information describe the
// code where it is, so they refer to the originals.
#include "binary/mix_objects.h"

#include "base/file.h"

#include <elf.h>

struct side {
  struct buffer file;
  Elf64_Shdr *sections;
  Elf64_Sym *symbols;
  const char *names;
  size_t section_count, symbol_count, local_count, symbol_table;
  uint32_t name_shift; // where its names start in the result's table of strings
  struct map by_name;  // the numbers of its symbols
  // By section: its index in the result (0 if it is left out), and that of the one used for it.
  uint32_t *placed, *used;
  // By symbol: the numbers in the result of the original and of the redirected copy.
  uint32_t *original, *redirected;
};

static void side_free(struct side *side) {
  buffer_free(&side->file);
  map_free(&side->by_name);
  free(side->placed);
  free(side->original);
}

static bool holds(const struct side *side, uint64_t offset, uint64_t size) {
  return offset <= side->file.length && size <= side->file.length - offset;
}

static bool find_tables(struct side *side) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)side->file.bytes;
  if (!holds(side, 0, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
      header->e_shnum >= SHN_LORESERVE / 2 ||
      !holds(side, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
    return false;
  side->sections = (Elf64_Shdr *)(side->file.bytes + header->e_shoff);
  side->section_count = header->e_shnum;
  for (size_t i = 0; i < side->section_count; i++) {
    const Elf64_Shdr *section = &side->sections[i];
    if (section->sh_type != SHT_NOBITS && !holds(side, section->sh_offset, section->sh_size))
      return false;
    // LLVM keeps the names of sections and of symbols in one table.
    if (section->sh_type == SHT_SYMTAB && section->sh_link == header->e_shstrndx)
      side->symbol_table = i;
  }
  return side->symbol_table;
}

static bool side_read(struct side *side, const char *path, struct error *error) {
  if (!file_read(path, UINT32_MAX, &side->file, error))
    return false;
  if (!find_tables(side))
    return error_set(error, "%s is not a 64-bit ELF object from LLVM", path);
  const Elf64_Shdr *table = &side->sections[side->symbol_table];
  side->symbols = (Elf64_Sym *)(side->file.bytes + table->sh_offset);
  side->symbol_count = table->sh_size / sizeof(Elf64_Sym);
  side->local_count = table->sh_info;
  side->names = side->file.bytes + side->sections[table->sh_link].sh_offset;
  side->placed = memory_allocate(2 * side->section_count, sizeof *side->placed);
  side->used = side->placed + side->section_count;
  side->original = memory_allocate(2 * side->symbol_count, sizeof *side->original);
  side->redirected = side->original + side->symbol_count;
  for (size_t i = 1; i < side->symbol_count; i++)
    if (side->symbols[i].st_name && ELF64_ST_TYPE(side->symbols[i].st_info) != STT_FILE)
      map_put(&side->by_name, map_hash_string(side->names + side->symbols[i].st_name, 0), i);
  return true;
}

static size_t number_of(const struct side *side, const char *name) {
  return map_get(&side->by_name, map_hash_string(name, 0));
}

static bool is_in_section(const Elf64_Sym *symbol) {
  return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE;
}

// ---- Sections

// Constructors, notes and lists in sections that the user has named must not be there twice.
static bool is_copied(const struct side *old, const Elf64_Shdr *section) {
  if (section->sh_type == SHT_RELA)
    section = &old->sections[section->sh_info];
  return (section->sh_flags & SHF_ALLOC) && old->names[section->sh_name] == '.' &&
         (section->sh_type == SHT_PROGBITS || section->sh_type == SHT_NOBITS ||
          section->sh_type == SHT_X86_64_UNWIND);
}

// Whether the symbol is all that its section holds.
static bool fills_section(const struct side *side, const Elf64_Sym *symbol) {
  return is_in_section(symbol) && !symbol->st_value &&
         side->sections[symbol->st_shndx].sh_size == symbol->st_size &&
         !(side->sections[symbol->st_shndx].sh_flags & SHF_MERGE);
}

// Fills in `placed` and `used`, and returns how many functions are taken from the old side.
static int choose_sections(const struct object_mix *mix, struct side *old, struct side *new) {
  uint32_t count = 0;
  for (size_t i = 0; i < new->section_count; i++)
    new->used[i] = new->placed[i] = count++;
  for (size_t i = 0; i < old->section_count; i++)
    old->used[i] = old->placed[i] = is_copied(old, &old->sections[i]) ? count++ : 0;
  SCOPED(map) chosen = {0};
  VECTOR_FOR_EACH(name, mix->symbols)
    map_add(&chosen, number_of(old, *name));
  int taken = 0;
  for (size_t i = 1; i < old->symbol_count; i++) {
    const Elf64_Sym *symbol = &old->symbols[i];
    const Elf64_Sym *twin = &new->symbols[number_of(new, old->names + symbol->st_name)];
    if (!fills_section(old, symbol) || !fills_section(new, twin))
      continue;
    bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
    if (is_function && map_get(&chosen, i) && old->placed[symbol->st_shndx]) {
      new->used[twin->st_shndx] = old->used[symbol->st_shndx] = old->placed[symbol->st_shndx];
      taken++;
    } else if (is_function ? !mix->takes_static_callees : symbol->st_size == twin->st_size) {
      // The linker may discard a section of a group, and then no local symbol may lead there.
      if (!(new->sections[twin->st_shndx].sh_flags & SHF_GROUP) &&
          new->used[twin->st_shndx] == twin->st_shndx)
        old->used[symbol->st_shndx] = twin->st_shndx;
    }
  }
  return taken;
}

// ---- Symbols

static uint32_t add_symbol(struct buffer *table, Elf64_Sym symbol) {
  buffer_append(table, &symbol, sizeof symbol);
  return (uint32_t)(table->length / sizeof symbol - 1);
}

static void add_locals(struct buffer *table, struct side *side, size_t count, bool is_redirected) {
  for (size_t i = 1; i < count; i++) {
    Elf64_Sym symbol = side->symbols[i];
    unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if (is_in_section(&symbol))
      symbol.st_shndx = (Elf64_Section)(is_redirected ? side->used : side->placed)[symbol.st_shndx];
    bool is_absent = symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_COMMON;
    if (is_absent)
      symbol = (Elf64_Sym){.st_shndx = SHN_ABS};
    if (is_absent || (is_redirected && type != STT_SECTION && type != STT_TLS))
      type = STT_NOTYPE;
    symbol.st_info = (unsigned char)ELF64_ST_INFO(STB_LOCAL, type);
    symbol.st_name = is_redirected || !symbol.st_name ? 0 : symbol.st_name + side->name_shift;
    (is_redirected ? side->redirected : side->original)[i] = add_symbol(table, symbol);
  }
}

// Returns the number of local symbols.
static uint32_t make_symbols(struct buffer *table, struct side *old, struct side *new) {
  add_symbol(table, (Elf64_Sym){0});
  for (int is_redirected = 0; is_redirected < 2; is_redirected++) {
    add_locals(table, new, new->local_count, is_redirected);
    add_locals(table, old, old->symbol_count, is_redirected);
  }
  uint32_t local_count = (uint32_t)(table->length / sizeof(Elf64_Sym));
  for (size_t i = new->local_count; i < new->symbol_count; i++) {
    Elf64_Sym symbol = new->symbols[i];
    if (is_in_section(&symbol) && new->used[symbol.st_shndx] != symbol.st_shndx) {
      symbol.st_shndx = (Elf64_Section)new->used[symbol.st_shndx];
      symbol.st_size = old->symbols[number_of(old, new->names + symbol.st_name)].st_size;
    }
    new->original[i] = new->redirected[i] = add_symbol(table, symbol);
  }
  for (size_t i = old->local_count; i < old->symbol_count; i++) {
    Elf64_Sym symbol = old->symbols[i];
    size_t twin = number_of(new, old->names + symbol.st_name);
    symbol.st_name += old->name_shift;
    if (twin >= new->local_count)
      old->original[i] = old->redirected[i] = new->original[twin];
    else if (!is_in_section(&symbol))
      old->original[i] = old->redirected[i] = add_symbol(table, symbol);
  }
  return local_count;
}

// ---- Writing

static void renumber_relocations(const struct side *side, const Elf64_Shdr *section) {
  const Elf64_Shdr *target = &side->sections[section->sh_info];
  bool describes_code =
      !(target->sh_flags & SHF_ALLOC) || strcmp(side->names + target->sh_name, ".eh_frame") == 0;
  const uint32_t *numbers = describes_code ? side->original : side->redirected;
  for (uint64_t at = 0; at < section->sh_size; at += section->sh_entsize) {
    Elf64_Rel *entry = (Elf64_Rel *)(side->file.bytes + section->sh_offset + at);
    entry->r_info = ELF64_R_INFO(numbers[ELF64_R_SYM(entry->r_info)], ELF64_R_TYPE(entry->r_info));
  }
}

static uint64_t append_aligned(struct buffer *out, const void *bytes, size_t length) {
  while (out->length % 16)
    buffer_append_byte(out, 0);
  buffer_append(out, bytes, length);
  return out->length - length;
}

static void add_sections(struct buffer *out, Elf64_Shdr *headers, const struct side *side,
                         const struct side *new) {
  for (size_t i = 1; i < side->section_count; i++) {
    Elf64_Shdr section = side->sections[i];
    if (!side->placed[i])
      continue;
    if (section.sh_type == SHT_RELA || section.sh_type == SHT_REL) {
      renumber_relocations(side, &section);
      section.sh_link = (Elf64_Word)new->symbol_table;
      section.sh_info = side->placed[section.sh_info];
    } else if (section.sh_type == SHT_GROUP) {
      section.sh_info = side->original[section.sh_info];
    } else if (strcmp(side->names + section.sh_name, ".llvm_addrsig") == 0) {
      section.sh_link = 0; // tells the linker that its numbers of symbols are out of date
    } else {
      section.sh_link = side->placed[section.sh_link];
    }
    if (side != new)
      section.sh_flags &= ~(uint64_t)SHF_GROUP;
    section.sh_name += side->name_shift;
    section.sh_offset = append_aligned(out, side->file.bytes + section.sh_offset,
                                       section.sh_type == SHT_NOBITS ? 0 : section.sh_size);
    headers[side->placed[i]] = section;
  }
}

int mix_objects(const struct object_mix *mix, struct error *error) {
  SCOPED(side) old = {0}, new = {0};
  if (!side_read(&old, mix->old_path, error) || !side_read(&new, mix->new_path, error))
    return -1;
  size_t names_index = new.sections[new.symbol_table].sh_link;
  size_t old_names_size = old.sections[old.sections[old.symbol_table].sh_link].sh_size;
  old.name_shift = (uint32_t)new.sections[names_index].sh_size;
  int taken = choose_sections(mix, &old, &new);
  SCOPED(buffer) out = {0}, symbols = {0};
  uint32_t local_count = make_symbols(&symbols, &old, &new);

  size_t count = new.section_count;
  for (size_t i = 0; i < old.section_count; i++)
    count += old.placed[i] != 0;
  SCOPED_MEMORY Elf64_Shdr *headers = memory_allocate(count, sizeof *headers);
  buffer_append(&out, new.file.bytes, sizeof(Elf64_Ehdr));
  add_sections(&out, headers, &new, &new);
  add_sections(&out, headers, &old, &new);
  headers[new.symbol_table].sh_offset = append_aligned(&out, symbols.bytes, symbols.length);
  headers[new.symbol_table].sh_size = symbols.length;
  headers[new.symbol_table].sh_info = local_count;
  headers[names_index].sh_offset = append_aligned(&out, new.names, old.name_shift);
  headers[names_index].sh_size += old_names_size;
  buffer_append(&out, old.names, old_names_size);
  uint64_t headers_offset = append_aligned(&out, headers, count * sizeof *headers);
  ((Elf64_Ehdr *)out.bytes)->e_shoff = headers_offset;
  ((Elf64_Ehdr *)out.bytes)->e_shnum = (Elf64_Half)count;
  return file_write(mix->output_path, buffer_slice(&out), 0600, error) ? taken : -1;
}
