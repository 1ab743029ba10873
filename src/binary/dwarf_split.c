#include "binary/dwarf_split.h"

#include "base/cursor.h"
#include "base/path.h"

#include <dwarf.h>

static struct cursor from_offset(struct slice section, uint64_t offset) {
  struct cursor rest = cursor_over(section.bytes ? section.bytes : "", section.length);
  cursor_take(&rest, offset);
  return rest;
}

// Entry `index` of a table of numbers. 0 if that is past its end.
static uint64_t entry_of(struct slice table, uint64_t index, size_t bytes) {
  if (!bytes || bytes > sizeof(uint64_t) || index >= table.length / bytes)
    return 0;
  struct cursor entry = from_offset(table, index * bytes);
  return cursor_fixed(&entry, bytes);
}

// ---- The index of a package: section 7.3.5.3 of DWARF 5. GNU's version 2 has the same layout.

// The unit's row in the tables of offsets and sizes, from 1; or 0.
static uint64_t find_row(struct slice ids, struct slice rows, uint64_t slots, uint64_t id) {
  uint64_t slot = id & (slots - 1), step = (id >> 32 & (slots - 1)) | 1;
  for (uint64_t tries = 0; tries < slots && entry_of(rows, slot, 4); tries++) {
    if (entry_of(ids, slot, 8) == id)
      return entry_of(rows, slot, 4);
    slot = (slot + step) & (slots - 1);
  }
  return 0;
}

bool split_index_find(struct slice index, uint64_t id, struct slice parts[SPLIT_PARTS]) {
  enum { MOST_COLUMNS = 64 };
  struct cursor in = from_offset(index, 0);
  uint64_t version = cursor_fixed(&in, 4), columns = cursor_fixed(&in, 4);
  uint64_t units = cursor_fixed(&in, 4), slots = cursor_fixed(&in, 4);
  if ((version != 2 && version != 5) || columns > MOST_COLUMNS)
    return false;
  enum { IDS, ROWS, SECTIONS, OFFSETS, SIZES, TABLES };
  const uint64_t lengths[TABLES] = {8 * slots, 4 * slots, 4 * columns, 4 * columns * units,
                                    4 * columns * units};
  struct slice tables[TABLES];
  for (size_t i = 0; i < TABLES; i++) {
    struct cursor table = cursor_take(&in, lengths[i]);
    tables[i] = cursor_slice(&table);
  }
  uint64_t row = in.failed ? 0 : find_row(tables[IDS], tables[ROWS], slots, id);
  if (!row || row > units)
    return false;
  for (uint64_t column = 0; column < columns; column++) {
    uint64_t section = entry_of(tables[SECTIONS], column, 4), cell = (row - 1) * columns + column;
    if (section >= SPLIT_PARTS || !parts[section].length)
      continue;
    struct cursor rest = from_offset(parts[section], entry_of(tables[OFFSETS], cell, 4));
    struct cursor part = cursor_take(&rest, entry_of(tables[SIZES], cell, 4));
    if (rest.failed)
      return false;
    parts[section] = cursor_slice(&part);
  }
  return true;
}

// ---- Opening a unit

// libdw reads only from an ELF file. This one has empty sections, which are then given contents.
struct empty_file {
  Elf64_Ehdr header;
  Elf64_Shdr sections[6];
  char names[96];
};

enum { SHOWN_SECTIONS = 4 };

static Elf *show_as_elf(struct arena *arena, const struct slice contents[SHOWN_SECTIONS]) {
  struct empty_file *file = ARENA_NEW(
      arena,
      (struct empty_file){
          .header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                     ET_REL,
                     .e_version = EV_CURRENT,
                     .e_shoff = offsetof(struct empty_file, sections),
                     .e_ehsize = sizeof(Elf64_Ehdr),
                     .e_shentsize = sizeof(Elf64_Shdr),
                     .e_shnum = SHOWN_SECTIONS + 2,
                     .e_shstrndx = SHOWN_SECTIONS + 1},
          .names = "\0.debug_info.dwo\0.debug_abbrev.dwo\0.debug_str_offsets.dwo\0"
                   ".debug_str.dwo\0.shstrtab"});
  for (uint32_t i = 1, name = 1; i <= SHOWN_SECTIONS + 1; i++) {
    file->sections[i] = (Elf64_Shdr){name, i <= SHOWN_SECTIONS ? SHT_PROGBITS : SHT_STRTAB,
                                     .sh_offset = offsetof(struct empty_file, names),
                                     .sh_size = sizeof file->names};
    name += (uint32_t)strlen(file->names + name) + 1;
  }
  Elf *elf = elf_memory((char *)file, sizeof *file);
  for (size_t i = 0; i < SHOWN_SECTIONS; i++) {
    Elf_Data *data = elf_getdata(elf_getscn(elf, i + 1), NULL);
    if (data) {
      data->d_buf = (void *)contents[i].bytes;
      data->d_size = contents[i].length;
    }
  }
  return elf;
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number;
  return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

// DWARF 5 has the id in the unit's header, and GNU's extension of DWARF 4 in an attribute.
static uint64_t id_of(Dwarf_Die *root) {
  uint64_t id = number_of(root, DW_AT_GNU_dwo_id);
  if (!id)
    dwarf_cu_info(root->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
  return id;
}

// A file stays mapped, but gives its descriptor back: a program may have thousands of .dwo files.
static const struct elf_file *open_once(struct split_files *files, const char *path) {
  struct elf_file **place = VECTOR_FIND(&files->files, &files->opened, map_hash_string(path, 0));
  if (place)
    return *place;
  struct elf_file *file = arena_allocate(&files->arena, sizeof *file);
  if (elf_file_open_sections(file, path, IGNORE_ERROR))
    elf_file_release_descriptor(file);
  else
    file = NULL;
  VECTOR_PUSH(&files->files, file);
  map_put(&files->opened, map_hash_string(path, 0), files->files.count);
  return file;
}

static struct split_unit *open_part(struct split_files *files, const struct elf_file *file,
                                    const struct elf_section *info, uint64_t id) {
  struct slice index = elf_file_bytes_named(file, ".debug_cu_index");
  struct slice parts[SPLIT_PARTS] = {
      [SPLIT_ABBREV] = elf_file_bytes_named(file, ".debug_abbrev.dwo"),
      [SPLIT_STRING_OFFSETS] = elf_file_bytes_named(file, ".debug_str_offsets.dwo"),
      [SPLIT_RANGES] = elf_file_bytes_named(file, ".debug_rnglists.dwo")};
  if (!elf_file_bytes(file, info, &parts[SPLIT_INFO], IGNORE_ERROR) ||
      (index.length && !split_index_find(index, id, parts)))
    return NULL;
  struct split_unit *unit =
      ARENA_NEW(&files->arena, (struct split_unit){.range_lists = parts[SPLIT_RANGES]});
  unit->elf =
      show_as_elf(&files->arena, (struct slice[]){parts[SPLIT_INFO], parts[SPLIT_ABBREV],
                                                  parts[SPLIT_STRING_OFFSETS],
                                                  elf_file_bytes_named(file, ".debug_str.dwo")});
  unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
  for (Dwarf_CU *at = NULL; unit->dwarf && dwarf_get_units(unit->dwarf, at, &at, &unit->version,
                                                           NULL, &unit->root, NULL) == 0;)
    if (unit->root.addr && id_of(&unit->root) == id)
      return unit;
  split_unit_close(unit);
  return NULL;
}

// With -fdebug-types-section a .dwo file has several sections of units.
static struct split_unit *open_in(struct split_files *files, const char *path, uint64_t id) {
  const struct elf_file *file = open_once(files, path);
  struct split_unit *unit = NULL;
  for (const struct elf_section *info = NULL;
       file && !unit && (info = elf_file_section(file, ".debug_info.dwo", info));)
    unit = open_part(files, file, info, id);
  return unit;
}

const char *split_unit_name(Dwarf_Die *skeleton) {
  Dwarf_Attribute attribute;
  return dwarf_attr(skeleton, DW_AT_dwo_name, &attribute) ||
                 dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute)
             ? dwarf_formstring(&attribute)
             : NULL;
}

static struct slice rest_of(const struct elf_file *file, const char *section, uint64_t offset) {
  struct cursor rest = from_offset(elf_file_bytes_named(file, section), offset);
  return cursor_slice(&rest);
}

static void take_from_skeleton(struct split_unit *unit, const struct elf_file *linked,
                               Dwarf_Die *skeleton) {
  dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, NULL, NULL, &unit->address_bytes,
                &unit->offset_bytes);
  Dwarf_Attribute attribute;
  dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &attribute), &unit->base_address);
  unit->addresses =
      rest_of(linked, ".debug_addr",
              number_of(skeleton, unit->version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base));
  if (unit->version < 5)
    unit->range_lists =
        rest_of(linked, ".debug_ranges", number_of(skeleton, DW_AT_GNU_ranges_base));
}

struct split_unit *split_unit_open(struct split_files *files, Dwarf_Die *skeleton) {
  SCOPED(arena) arena = {0};
  Dwarf_Attribute attribute;
  const char *name = split_unit_name(skeleton), *beside = path_folder(&arena, files->program);
  const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
  const char *paths[] = {arena_format(&arena, "%s.dwp", files->program),
                         arena_format(&arena, "%s.dwp", files->linked->path),
                         name[0] == '/' || !folder ? name
                                                   : arena_format(&arena, "%s/%s", folder, name),
                         arena_format(&arena, "%s/%s", beside, name),
                         arena_format(&arena, "%s/%s", beside, path_basename(name))};
  struct split_unit *unit = NULL;
  for (size_t i = 0; i < COUNT_OF(paths) && !unit; i++)
    unit = open_in(files, paths[i], id_of(skeleton));
  if (unit)
    take_from_skeleton(unit, files->linked, skeleton);
  return unit;
}

void split_unit_close(struct split_unit *unit) {
  if (!unit)
    return;
  dwarf_end(unit->dwarf);
  elf_end(unit->elf);
}

void split_files_free(struct split_files *files) {
  VECTOR_FOR_EACH(file, &files->files)
    if (*file)
      elf_file_close(*file);
  VECTOR_FREE(&files->files);
  map_free(&files->opened);
  arena_free(&files->arena);
}

// ---- Addresses: sections 2.17 and 7.25 of DWARF 5

uint64_t split_unit_address(const struct split_unit *unit, uint64_t index) {
  return entry_of(unit->addresses, index, unit->address_bytes);
}

// The index or offset in an attribute, as it is written. libdw would try to follow it.
static uint64_t plain_value(const struct split_unit *unit, const Dwarf_Attribute *attribute) {
  size_t bytes = attribute->form == DW_FORM_sec_offset ? unit->offset_bytes
                 : attribute->form >= DW_FORM_addrx1 && attribute->form <= DW_FORM_addrx4
                     ? attribute->form - DW_FORM_addrx1 + 1
                     : 0;
  const Elf_Data *info = elf_getdata(elf_getscn(unit->elf, 1), NULL);
  struct cursor value = from_offset((struct slice){info->d_buf, info->d_size},
                                    (uint64_t)(attribute->valp - (unsigned char *)info->d_buf));
  return bytes ? cursor_fixed(&value, bytes) : cursor_varint(&value);
}

// Where the list that DW_AT_ranges names starts in `range_lists`.
static uint64_t start_of_list(const struct split_unit *unit, const Dwarf_Attribute *attribute) {
  if (attribute->form != DW_FORM_rnglistx)
    return plain_value(unit, attribute);
  uint64_t header_bytes = unit->offset_bytes == 8 ? 20 : 12;
  struct cursor offsets = from_offset(unit->range_lists, header_bytes);
  return header_bytes +
         entry_of(cursor_slice(&offsets), plain_value(unit, attribute), unit->offset_bytes);
}

static bool next_range_of_dwarf_4(const struct split_unit *unit, struct cursor *list,
                                  Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end) {
  size_t bytes = unit->address_bytes == 4 ? 4 : 8;
  for (;;) {
    uint64_t first = cursor_fixed(list, bytes), second = cursor_fixed(list, bytes);
    if (first != UINT64_MAX >> (64 - 8 * bytes)) {
      *start = *base + first;
      *end = *base + second;
      return first || second;
    }
    *base = second;
  }
}

// A split unit has no relocations, so its lists hold no addresses, only their indexes.
static bool next_range(const struct split_unit *unit, struct cursor *list, Dwarf_Addr *base,
                       Dwarf_Addr *start, Dwarf_Addr *end) {
  uint64_t kind;
  while ((kind = cursor_fixed(list, 1)) == DW_RLE_base_addressx)
    *base = split_unit_address(unit, cursor_varint(list));
  uint64_t first = cursor_varint(list), second = cursor_varint(list);
  *start = kind == DW_RLE_offset_pair ? *base + first : split_unit_address(unit, first);
  *end = kind == DW_RLE_offset_pair     ? *base + second
         : kind == DW_RLE_startx_length ? *start + second
                                        : split_unit_address(unit, second);
  return kind == DW_RLE_offset_pair || kind == DW_RLE_startx_length || kind == DW_RLE_startx_endx;
}

// `at` is 1 after the only range of an entry with DW_AT_low_pc, and else the offset in the list
// + 2.
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry, ptrdiff_t at,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end) {
  Dwarf_Attribute attribute;
  if (!at && dwarf_attr(entry, DW_AT_low_pc, &attribute)) {
    *start = split_unit_address(unit, plain_value(unit, &attribute));
    *end = *start + number_of(entry, DW_AT_high_pc);
    return 1;
  }
  if (at == 1 || (!at && !dwarf_attr(entry, DW_AT_ranges, &attribute)))
    return 0;
  if (!at)
    *base = unit->base_address;
  struct cursor list =
      from_offset(unit->range_lists, at ? (uint64_t)at - 2 : start_of_list(unit, &attribute));
  bool is_found =
      (unit->version < 5 ? next_range_of_dwarf_4 : next_range)(unit, &list, base, start, end);
  return is_found && !list.failed ? (ptrdiff_t)(unit->range_lists.length - cursor_left(&list)) + 2
                                  : 0;
}
