// Finds which symbol each entry of the unwind tables and each dynamic relocation is for. The format
// of .eh_frame is that of the Linux Standard Base, in "Exception Frames".
#include "binary/layout.h"

#include "base/cursor.h"
#include "base/sorted.h"

#include <dwarf.h>

// ---- Reading .eh_frame

struct frame_section {
  const unsigned char *start;
  uint64_t address;
  size_t address_bytes;
};

// 0 for a null pointer, and for an encoding that no compiler for Linux uses.
static uint64_t read_pointer(const struct frame_section *section, struct cursor *in,
                             uint64_t encoding) {
  uint64_t place = section->address + (uint64_t)(in->at - section->start), value;
  uint64_t format = encoding & 7, relation = encoding & 0x70;
  bool is_signed = encoding & DW_EH_PE_signed;
  if (encoding == DW_EH_PE_omit || format > DW_EH_PE_udata8)
    return 0;
  if (format == DW_EH_PE_uleb128) {
    value = is_signed ? cursor_sleb128(in) : cursor_varint(in);
  } else {
    size_t bytes = format == DW_EH_PE_absptr ? section->address_bytes : 1U << (format - 1);
    uint64_t sign = is_signed ? UINT64_C(1) << (8 * bytes - 1) : 0;
    value = (cursor_fixed(in, bytes) ^ sign) - sign;
  }
  return !value || !relation ? value : relation == DW_EH_PE_pcrel ? place + value : 0;
}

// How the entries that share a CIE encode their two pointers.
struct encodings {
  uint64_t function, handlers;
};

static struct encodings read_encodings(const struct frame_section *section, const Dwarf_CIE *cie) {
  struct encodings encodings = {DW_EH_PE_absptr, DW_EH_PE_omit};
  if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
    return encodings;
  struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
  for (const char *letter = cie->augmentation; *letter; letter++) {
    if (*letter == 'R')
      encodings.function = cursor_fixed(&data, 1);
    else if (*letter == 'L')
      encodings.handlers = cursor_fixed(&data, 1);
    else if (*letter == 'P') // the personality routine
      read_pointer(section, &data, cursor_fixed(&data, 1));
  }
  return encodings;
}

void layout_read_unwind(const unsigned char ident[EI_NIDENT], struct slice bytes, uint64_t address,
                        unwind_list *entries) {
  struct frame_section section = {(const unsigned char *)bytes.bytes, address,
                                  ident[EI_CLASS] == ELFCLASS32 ? 4 : 8};
  Elf_Data data = {.d_buf = (void *)bytes.bytes, .d_size = bytes.length};
  SCOPED_VECTOR(struct encodings) shared = {0};
  SCOPED(map) by_offset = {0};
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, &data, true, at, &next, &entry) == 0;
       at = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      VECTOR_INTERN(&shared, &by_offset, at, read_encodings(&section, &entry.cie));
      continue;
    }
    const struct encodings *encodings = VECTOR_FIND(&shared, &by_offset, entry.fde.CIE_pointer);
    if (!encodings)
      return;
    struct cursor in = cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
    struct unwind_entry found = {.function = read_pointer(&section, &in, encodings->function),
                                 .bytes = next - at};
    read_pointer(&section, &in, encodings->function); // the function's size
    cursor_varint(&in);                               // and that of what follows
    found.handlers = read_pointer(&section, &in, encodings->handlers);
    VECTOR_PUSH(entries, found);
  }
}

// ---- Giving entries to symbols

static struct linked_symbol *symbol_at(struct linked_file *layout, uint64_t address) {
  struct linked_symbol *symbols = layout->symbols.items;
  size_t count = COUNT_LEADING(i, layout->symbols.count, symbols[i].address <= address);
  if (!count)
    return NULL;
  struct linked_symbol *symbol =
      &symbols[(symbols[count - 1].same_as ? symbols[count - 1].same_as : count) - 1];
  return address - symbol->address < (uint64_t)symbol->bytes ? symbol : NULL;
}

static struct linked_section *counterpart(struct linked_file *layout,
                                          const struct elf_section *section) {
  int64_t index = section && section->size ? layout_section_index(layout, section) : -1;
  return index < 0 || !layout->sections.items[index].file_bytes ? NULL
                                                                : &layout->sections.items[index];
}

// Takes up to `bytes` of what is left of a section, which may be NULL. Returns how many it took.
static int64_t take(struct linked_section *section, uint64_t bytes) {
  if (!section)
    return 0;
  int64_t left = section->memory_bytes - section->symbol_bytes - section->entry_bytes;
  int64_t taken = bytes < (uint64_t)left ? (int64_t)bytes : left;
  section->entry_bytes += taken;
  return taken;
}

static void add_unwind(struct linked_file *layout, const struct elf_file *file) {
  enum { BYTES_IN_INDEX = 8 }; // .eh_frame_hdr has two 32-bit addresses for each entry
  const struct elf_section *frames = elf_file_section(file, ".eh_frame", NULL);
  const struct elf_section *handlers = elf_file_section(file, ".gcc_except_table", NULL);
  struct linked_section *our_frames = counterpart(layout, frames);
  struct linked_section *our_handlers = counterpart(layout, handlers);
  struct linked_section *index = counterpart(layout, elf_file_section(file, ".eh_frame_hdr", NULL));
  if (!our_frames || file->header.e_ident[EI_DATA] != ELFDATA2LSB)
    return;
  SCOPED_LIST(unwind_list) entries = {0};
  layout_read_unwind(file->header.e_ident, elf_file_bytes_named(file, ".eh_frame"), frames->address,
                     &entries);
  VECTOR_SORT_BY_KEY(&entries); // a table of handlers ends where the next one starts
  VECTOR_FOR_EACH(entry, &entries) {
    struct linked_symbol *symbol = symbol_at(layout, entry->function);
    if (!symbol)
      continue;
    symbol->unwind_bytes += take(our_frames, entry->bytes) + take(index, BYTES_IN_INDEX);
    if (!our_handlers || entry->handlers - handlers->address >= handlers->size)
      continue;
    uint64_t end = handlers->address + handlers->size;
    if (entry != VECTOR_LAST(&entries))
      end = MIN(end, entry[1].handlers);
    symbol->unwind_bytes += take(our_handlers, end - entry->handlers);
  }
}

static void add_relocations(struct linked_file *layout, const struct elf_file *file,
                            const struct elf_section *section) {
  struct linked_section *ours = counterpart(layout, section);
  Elf_Data *data =
      elf_getdata(elf_getscn(file->elf, (size_t)(section - file->sections.items)), NULL);
  bool has_addends = section->type == SHT_RELA;
  size_t bytes = gelf_fsize(file->elf, has_addends ? ELF_T_RELA : ELF_T_REL, 1, EV_CURRENT);
  GElf_Rela with;
  GElf_Rel without;
  for (int i = 0; has_addends ? !!gelf_getrela(data, i, &with) : !!gelf_getrel(data, i, &without);
       i++) {
    struct linked_symbol *symbol =
        symbol_at(layout, has_addends ? with.r_offset : without.r_offset);
    if (symbol)
      symbol->relocation_bytes += take(ours, bytes);
  }
}

void layout_add_entries(struct linked_file *layout, const struct elf_file *file) {
  add_unwind(layout, file);
  VECTOR_FOR_EACH(section, &file->sections)
    if ((section->type == SHT_RELA || section->type == SHT_REL) && section->flags & SHF_ALLOC)
      add_relocations(layout, file, section);
}
