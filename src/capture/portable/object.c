#include "capture/portable/object.h"

#include "capture/portable/module.h"

#include <elf.h>

struct object {
  struct slice bytes;
  bool is_32_bit, is_linked;
  uint64_t sections_offset, section_count;
};

static bool copy_from(const struct object *object, uint64_t offset, void *to, size_t bytes) {
  bool fits = offset <= object->bytes.length && bytes <= object->bytes.length - offset;
  if (fits)
    memcpy(to, object->bytes.bytes + offset, bytes);
  return fits;
}

// These two give all zeros for what is outside the file.
static Elf64_Shdr read_section(const struct object *object, uint64_t index) {
  Elf64_Shdr wide = {0};
  Elf32_Shdr narrow;
  if (!object->is_32_bit)
    copy_from(object, object->sections_offset + index * sizeof wide, &wide, sizeof wide);
  else if (copy_from(object, object->sections_offset + index * sizeof narrow, &narrow,
                     sizeof narrow))
    wide = (Elf64_Shdr){.sh_type = narrow.sh_type,
                        .sh_flags = narrow.sh_flags,
                        .sh_offset = narrow.sh_offset,
                        .sh_size = narrow.sh_size,
                        .sh_link = narrow.sh_link};
  return wide;
}

static Elf64_Sym read_symbol(const struct object *object, uint64_t offset) {
  Elf64_Sym wide = {0};
  Elf32_Sym narrow;
  if (!object->is_32_bit)
    copy_from(object, offset, &wide, sizeof wide);
  else if (copy_from(object, offset, &narrow, sizeof narrow))
    wide = (Elf64_Sym){narrow.st_name, narrow.st_info, 0, narrow.st_shndx, 0, narrow.st_size};
  return wide;
}

static bool read_header(struct object *object) {
  union {
    Elf64_Ehdr wide;
    Elf32_Ehdr narrow;
  } header;
  if (!copy_from(object, 0, &header, sizeof header) ||
      memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.wide.e_ident[EI_DATA] != ELFDATA2LSB)
    return false;
  object->is_linked = header.wide.e_type != ET_REL;
  object->is_32_bit = header.wide.e_ident[EI_CLASS] == ELFCLASS32;
  object->sections_offset = object->is_32_bit ? header.narrow.e_shoff : header.wide.e_shoff;
  object->section_count = object->is_32_bit ? header.narrow.e_shnum : header.wide.e_shnum;
  if (!object->section_count) // a count too large for the header is in the first section
    object->section_count = read_section(object, 0).sh_size;
  return object->sections_offset && object->section_count < object->bytes.length;
}

static struct slice name_at(const struct object *object, uint64_t offset) {
  if (offset >= object->bytes.length)
    return slice_of("");
  const char *name = object->bytes.bytes + offset;
  return (struct slice){name, strnlen(name, object->bytes.length - offset)};
}

// A function that was split has further symbols: NAME.cold, NAME.eh and NAME.__part.N.
static uint32_t find_split_function(const struct recorder *log, struct slice name) {
  static const char *const marks[] = {".__part.", ".cold", ".eh"};
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
    const char *mark = memmem(name.bytes, name.length, marks[i], strlen(marks[i]));
    if (mark)
      return module_find_unit(log, (struct slice){name.bytes, (size_t)(mark - name.bytes)});
  }
  return 0;
}

bool object_log_sizes(struct slice bytes, struct recorder *log, size_t *found) {
  struct object object = {.bytes = bytes};
  struct log_object_size size = {0};
  Elf64_Shdr table = {0};
  if (!read_header(&object) || object.is_linked)
    return false;
  for (uint64_t i = 1; i < object.section_count; i++) {
    Elf64_Shdr section = read_section(&object, i);
    table = section.sh_type == SHT_SYMTAB ? section : table;
    if (section.sh_flags & SHF_ALLOC)
      *(section.sh_flags & SHF_EXECINSTR  ? &size.code_bytes
        : !(section.sh_flags & SHF_WRITE) ? &size.read_only_bytes
        : section.sh_type == SHT_NOBITS   ? &size.bss_bytes
                                          : &size.data_bytes) += section.sh_size;
  }
  if (!table.sh_size || table.sh_size > bytes.length)
    return false;
  uint64_t names = read_section(&object, table.sh_link).sh_offset;
  *found = 0;
  for (uint64_t at = 0; at < table.sh_size;
       at += object.is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym)) {
    Elf64_Sym symbol = read_symbol(&object, table.sh_offset + at);
    size.bss_bytes += symbol.st_shndx == SHN_COMMON ? symbol.st_size : 0;
    struct slice name = name_at(&object, names + symbol.st_name);
    uint32_t unit = symbol.st_shndx != SHN_UNDEF ? module_find_unit(log, name) : 0;
    *found += unit != 0;
    if (unit || (symbol.st_size && (unit = find_split_function(log, name))))
      recorder_note_code_bytes(log, (struct log_code_bytes){unit, (uint32_t)symbol.st_size});
  }
  recorder_note_object_size(log, size);
  return true;
}

void object_list_functions(struct slice bytes, object_visitor *visit, void *context) {
  struct object object = {.bytes = bytes};
  Elf64_Shdr table = {0};
  uint64_t sections = read_header(&object) ? object.section_count : 0;
  for (uint64_t i = 1; i < sections && table.sh_type != SHT_SYMTAB; i++)
    table = read_section(&object, i);
  uint64_t names = read_section(&object, table.sh_link).sh_offset;
  for (uint64_t at = 0; table.sh_type == SHT_SYMTAB && at < table.sh_size && at < bytes.length;
       at += object.is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym)) {
    Elf64_Sym symbol = read_symbol(&object, table.sh_offset + at);
    int binding = ELF64_ST_BIND(symbol.st_info);
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
      visit(context, name_at(&object, names + symbol.st_name),
            binding == STB_LOCAL  ? LOG_LOCAL
            : binding == STB_WEAK ? LOG_SHARED
                                  : LOG_EXTERNAL,
            (uint32_t)symbol.st_size);
  }
}
