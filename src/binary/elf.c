#include "binary/elf.h"

#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "names/names.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { OBJECT_SECTION_BITS = 36 }; // the size of the range that a section of an object file gets

static bool damaged(const struct elf_file *file, const char *part, struct error *error) {
  int code = elf_errno();
  return error_set(error, "%s: cannot read %s (%s): the file is cut short or damaged", file->path,
                   part, code ? elf_errmsg(code) : "out of range");
}

static bool read_sections(struct elf_file *file, struct error *error) {
  size_t count, names;
  if (elf_getshdrnum(file->elf, &count) != 0 || elf_getshdrstrndx(file->elf, &names) != 0 ||
      (!count && file->header.e_shoff))
    return damaged(file, "its section headers", error);
  for (size_t i = 0; i < count; i++) {
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(file->elf, i), &header))
      return damaged(file, "its section headers", error);
    const char *name = elf_strptr(file->elf, names, header.sh_name);
    if (!name)
      return damaged(file, "the names of its sections", error);
    uint64_t address = file->is_object ? (uint64_t)i << OBJECT_SECTION_BITS : header.sh_addr;
    VECTOR_PUSH(&file->sections,
                (struct elf_section){name, header.sh_type, header.sh_link, header.sh_info,
                                     header.sh_flags, address, header.sh_offset, header.sh_size});
  }
  file->unpacked = memory_allocate(count + 1, sizeof *file->unpacked);
  return true;
}

// A symbol table, with the section indexes that do not fit in its entries.
struct symbol_table {
  Elf_Data *entries, *large_indexes;
  size_t names, count;
};

static bool open_symbol_table(const struct elf_file *file, size_t index,
                              struct symbol_table *table) {
  *table = (struct symbol_table){.entries = elf_getdata(elf_getscn(file->elf, index), NULL)};
  if (!table->entries || index >= file->sections.count)
    return false;
  table->names = file->sections.items[index].link;
  table->count = table->entries->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
  for (size_t i = 0; file->sections.count >= SHN_LORESERVE && i < file->sections.count; i++)
    if (file->sections.items[i].type == SHT_SYMTAB_SHNDX && file->sections.items[i].link == index)
      table->large_indexes = elf_getdata(elf_getscn(file->elf, i), NULL);
  return true;
}

// Reads symbol `index`, and turns its st_value into an address as elf.h defines it. `*section` is
// set to NULL if the symbol is in no section.
static bool read_symbol(const struct elf_file *file, const struct symbol_table *table, size_t index,
                        GElf_Sym *symbol, const struct elf_section **section) {
  Elf32_Word large = 0;
  if (!gelf_getsymshndx(table->entries, table->large_indexes, (int)index, symbol, &large))
    return false;
  size_t at = symbol->st_shndx == SHN_XINDEX     ? large
              : symbol->st_shndx < SHN_LORESERVE ? symbol->st_shndx
                                                 : 0;
  *section = at && at < file->sections.count ? &file->sections.items[at] : NULL;
  if (*section && file->is_object)
    symbol->st_value += (*section)->address;
  return true;
}

DEFINE_ORDER(compare_symbols, struct elf_symbol, UP(address), DOWN(size),
             ASCENDING(a->binding == STB_LOCAL, b->binding == STB_LOCAL), strcmp(a->name, b->name))

static size_t section_of_type(const struct elf_file *file, uint32_t type) {
  for (size_t i = 1; i < file->sections.count; i++)
    if (file->sections.items[i].type == type)
      return i;
  return 0;
}

bool elf_file_definitions(const struct elf_file *file, definition_list *list, struct error *error) {
  size_t index = section_of_type(file, file->is_stripped ? SHT_DYNSYM : SHT_SYMTAB);
  struct symbol_table table = {0};
  if (index && !open_symbol_table(file, index, &table))
    return damaged(file, "its symbol table", error);
  const char *source = NULL;
  uint32_t source_number = 0;
  for (size_t i = 1; i < table.count; i++) {
    GElf_Sym symbol;
    const struct elf_section *section;
    const char *name;
    if (!read_symbol(file, &table, i, &symbol, &section) ||
        !(name = elf_strptr(file->elf, table.names, symbol.st_name)))
      return damaged(file, "its symbol table", error);
    uint8_t binding = GELF_ST_BIND(symbol.st_info), type = GELF_ST_TYPE(symbol.st_info);
    // Linking makes hidden symbols local too.
    bool is_static = binding == STB_LOCAL && GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
    if (type == STT_FILE) {
      source = name[0] ? name : NULL;
      source_number++;
    }
    if (section || type == STT_FILE || symbol.st_shndx == SHN_COMMON)
      VECTOR_PUSH(list,
                  (struct elf_definition){symbol.st_value, symbol.st_size, name, section,
                                          is_static ? source : NULL, source_number, type, binding});
  }
  return true;
}

// The parts of a split function, and functions written in assembly, may have no type.
static bool is_function(const struct elf_definition *symbol) {
  return symbol->section &&
         (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
          (symbol->type == STT_NOTYPE && symbol->size && symbol->section->flags & SHF_EXECINSTR));
}

static bool read_functions(struct elf_file *file, struct error *error) {
  SCOPED_LIST(definition_list) all = {0};
  if (!elf_file_definitions(file, &all, error)) {
    elf_file_close(file);
    return false;
  }
  VECTOR_FOR_EACH(symbol, &all) {
    if (is_function(symbol))
      VECTOR_PUSH(&file->symbols,
                  (struct elf_symbol){symbol->name, symbol->address, symbol->size,
                                      .binding = symbol->binding, .file = symbol->file});
    else if (strcmp(symbol->name, "__llvm_fs_discriminator__") == 0)
      file->has_fs_marker = true;
  }
  VECTOR_SORT(&file->symbols, compare_symbols);
  return true;
}

static bool read_file(struct elf_file *file, struct error *error) {
  bool read = false;
  if (elf_kind(file->elf) == ELF_K_AR) {
    error_set(error, "%s: it is an archive; take its objects out with `ar x`", file->path);
  } else if (!gelf_getehdr(file->elf, &file->header)) {
    struct slice start = {0};
    start.bytes = elf_rawfile(file->elf, &start.length);
    bool is_bitcode = start.bytes && text_starts_with(start, "BC\xc0\xde");
    error_set(error, "%s: it is %s", file->path,
              is_bitcode ? "LLVM bitcode, as -flto makes; give the linked program instead"
                         : "not an ELF file");
  } else {
    file->is_object = file->header.e_type == ET_REL;
    elf_errno(); // clears libelf's last error
    read = read_sections(file, error);
    file->is_stripped = !section_of_type(file, SHT_SYMTAB);
  }
  if (!read)
    elf_file_close(file);
  return read;
}

static bool begin(struct elf_file *file, const char *path, struct error *error) {
  *file = (struct elf_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (file->descriptor < 0)
    return error_from_errno(error, "%s", path);
  struct stat status;
  if (fstat(file->descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    elf_file_close(file);
    return error_set(error, "%s: it is not a regular file", path);
  }
  file->path = arena_string(&file->arena, path);
  elf_version(EV_CURRENT);
  file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
  return true;
}

bool elf_file_open_sections(struct elf_file *file, const char *path, struct error *error) {
  return begin(file, path, error) && read_file(file, error);
}

bool elf_file_open(struct elf_file *file, const char *path, struct error *error) {
  return elf_file_open_sections(file, path, error) && read_functions(file, error);
}

void elf_file_each_object(const char *path, elf_object_visitor *visit, void *context) {
  struct elf_file whole;
  if (!begin(&whole, path, IGNORE_ERROR))
    return;
  if (elf_kind(whole.elf) != ELF_K_AR) {
    if (!read_file(&whole, IGNORE_ERROR))
      return;
    if (whole.is_object)
      visit(context, &whole, NULL);
  }
  for (Elf_Cmd next = ELF_C_READ_MMAP; elf_kind(whole.elf) == ELF_K_AR && next != ELF_C_NULL;) {
    struct elf_file member = {path, elf_begin(whole.descriptor, next, whole.elf), .descriptor = -1};
    const Elf_Arhdr *header = elf_getarhdr(member.elf);
    const char *name = arena_string(&whole.arena, header ? header->ar_name : "");
    next = elf_next(member.elf);
    if (read_file(&member, IGNORE_ERROR) && member.is_object)
      visit(context, &member, name);
    elf_file_close(&member);
  }
  elf_file_close(&whole);
}

bool elf_file_open_bytes(struct elf_file *file, const char *name, char *bytes, size_t length,
                         struct error *error) {
  *file = (struct elf_file){.descriptor = -1};
  file->path = arena_string(&file->arena, name);
  elf_version(EV_CURRENT);
  file->elf = elf_memory(bytes, length);
  return read_file(file, error) && read_functions(file, error);
}

void elf_file_close(struct elf_file *file) {
  elf_end(file->elf);
  if (file->descriptor >= 0)
    close(file->descriptor);
  for (size_t i = 0; file->unpacked && i < file->sections.count; i++)
    free(file->unpacked[i]);
  free((void *)file->unpacked);
  VECTOR_FREE(&file->sections);
  VECTOR_FREE(&file->symbols);
  map_free(&file->by_hash);
  arena_free(&file->arena);
  *file = (struct elf_file){.descriptor = -1};
}

void elf_file_release_descriptor(struct elf_file *file) {
  elf_cntl(file->elf, ELF_C_FDREAD);
  close(file->descriptor);
  file->descriptor = -1;
}

bool elf_file_is_elf(const char *path) {
  SCOPED_MAPPING bytes = {0};
  return file_map(path, &bytes, IGNORE_ERROR) && text_starts_with(bytes, ELFMAG);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name,
                                           const struct elf_section *previous) {
  size_t first = previous ? (size_t)(previous - file->sections.items) + 1 : 0;
  for (size_t i = first; i < file->sections.count; i++)
    if (strcmp(file->sections.items[i].name, name) == 0)
      return &file->sections.items[i];
  return NULL;
}

// Makes libelf, and so libdw, see the section as an uncompressed one. libelf does that for zlib,
// but knows zstd (-gz=zstd) only from version 0.189, and only if it was built with it.
static bool decompress(const struct elf_file *file, size_t index) {
  enum { ZSTD_TYPE = 2, ZSTD_BEST_RATIO = 1 << 15 }; // ELFCOMPRESS_ZSTD; 128 kB in 4 bytes
  Elf_Scn *handle = elf_getscn(file->elf, index);
  GElf_Shdr header;
  GElf_Chdr packing;
  if (!gelf_getshdr(handle, &header))
    return false;
  if (!(header.sh_flags & SHF_COMPRESSED))
    return true;
  if (!gelf_getchdr(handle, &packing) || packing.ch_type != ZSTD_TYPE)
    return elf_compress(handle, 0, 0) >= 0;
  Elf_Data *data = elf_getdata(handle, NULL);
  size_t start = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
  if (!data || packing.ch_size / ZSTD_BEST_RATIO > data->d_size)
    return false;
  char *bytes = malloc(packing.ch_size + 1);
  header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
  header.sh_size = packing.ch_size;
  if (!bytes ||
      ZSTD_decompress(bytes, packing.ch_size, (const char *)data->d_buf + start,
                      data->d_size - start) != packing.ch_size ||
      !gelf_update_shdr(handle, &header)) {
    free(bytes);
    return false;
  }
  data->d_buf = file->unpacked[index] = bytes;
  data->d_size = packing.ch_size;
  data->d_type = ELF_T_BYTE;
  return true;
}

bool elf_file_bytes(const struct elf_file *file, const struct elf_section *section,
                    struct slice *bytes, struct error *error) {
  *bytes = slice_of("");
  if (section->type == SHT_NOBITS || !section->size)
    return true;
  size_t index = (size_t)(section - file->sections.items);
  Elf_Data *data = decompress(file, index) ? elf_getdata(elf_getscn(file->elf, index), NULL) : NULL;
  if (!data)
    return damaged(file, section->name, error);
  if (data->d_buf)
    *bytes = (struct slice){data->d_buf, data->d_size};
  return true;
}

struct slice elf_file_bytes_named(const struct elf_file *file, const char *name) {
  const struct elf_section *section = elf_file_section(file, name, NULL);
  struct slice bytes;
  return section && elf_file_bytes(file, section, &bytes, IGNORE_ERROR) ? bytes : (struct slice){0};
}

Dwarf *elf_file_dwarf(const struct elf_file *file) {
  for (size_t i = 0; i < file->sections.count; i++)
    if (text_after(file->sections.items[i].name, ".debug_"))
      decompress(file, i); // libdw passes over a section that stays compressed
  return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

const struct elf_symbol *elf_file_symbol_at(const struct elf_file *file, uint64_t address) {
  enum { MOST_NESTED = 8 }; // symbols inside another, as labels in assembly are
  const struct elf_symbol *symbols = file->symbols.items;
  size_t end = COUNT_LEADING(i, file->symbols.count, symbols[i].address <= address);
  for (int tries = 0; end && tries < MOST_NESTED; tries++) {
    uint64_t start = symbols[--end].address;
    while (end && symbols[end - 1].address == start)
      end--;
    if (address - start < symbols[end].size)
      return &symbols[end];
  }
  return NULL;
}

const struct elf_symbol *elf_file_symbol_by_hash(struct elf_file *file, uint64_t hash) {
  for (size_t i = file->by_hash.count ? 0 : file->symbols.count; i > 0; i--) {
    struct elf_symbol *symbol = &file->symbols.items[i - 1];
    symbol->hash = names_guid(symbol->name, NULL);
    symbol->next_same_name = (uint32_t)map_get(&file->by_hash, symbol->hash);
    map_put(&file->by_hash, symbol->hash, i);
  }
  return VECTOR_FIND(&file->symbols, &file->by_hash, hash);
}

const struct elf_symbol *elf_file_next_same_name(const struct elf_file *file,
                                                 const struct elf_symbol *symbol) {
  return symbol->next_same_name ? &file->symbols.items[symbol->next_same_name - 1] : NULL;
}

bool elf_file_address_of_offset(const struct elf_file *file, uint64_t offset, uint64_t *address) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
    if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
      *address = segment.p_vaddr + (offset - segment.p_offset);
      return true;
    }
  }
  return false;
}

uint64_t elf_file_shown_address(const struct elf_file *file, uint64_t address) {
  return file->is_object ? address & ((UINT64_C(1) << OBJECT_SECTION_BITS) - 1) : address;
}

bool elf_file_relocations(const struct elf_file *file, const struct elf_section *relocations,
                          struct map *targets, struct error *error) {
  size_t index = (size_t)(relocations - file->sections.items);
  Elf_Data *data = elf_getdata(elf_getscn(file->elf, index), NULL);
  struct symbol_table table;
  if (!data || !open_symbol_table(file, relocations->link, &table))
    return damaged(file, relocations->name, error);
  GElf_Rela entry;
  for (int i = 0; gelf_getrela(data, i, &entry); i++) {
    GElf_Sym symbol;
    const struct elf_section *section;
    if (!read_symbol(file, &table, GELF_R_SYM(entry.r_info), &symbol, &section))
      return damaged(file, relocations->name, error);
    uint64_t target = symbol.st_value + (uint64_t)entry.r_addend;
    if (target)
      map_put(targets, entry.r_offset, target);
  }
  return true;
}

size_t elf_length_of_whole_function(const char *name) {
  static const char *const marks[] = {".cold", ".__part.", ".eh"};
  for (size_t i = 0; i < COUNT_OF(marks) && strchr(name, '.'); i++) {
    const char *mark = strstr(name, marks[i]), *rest = mark ? mark + strlen(marks[i]) : NULL;
    if (mark && (i == 1 || !*rest))
      return (size_t)(mark - name);
  }
  return strlen(name);
}
