// Split DWARF. With -gsplit-dwarf a linked file has only the line table and a *skeleton* of each
// unit. Its functions and variables are in a .dwo file, or in the .dwp file that packs all of
// those.
//
// libdw reads .dwp files only from version 0.191, and no .dwo file that zstd has compressed. So the
// files are opened here, and libdw is shown the sections of one unit at a time. It then does not
// know the skeleton, so addresses have to be read with the functions below.
#pragma once

#include "binary/elf.h"

// The rest of it is all zeros at the start.
struct split_files {
  const struct elf_file *linked;   // has the skeletons
  const char *program;             // the path that, with ".dwp" after it, names the package
  struct map opened;               // from the hash of a path to its place in `files`, from 1
  VECTOR(struct elf_file *) files; // NULL for a path that could not be opened
  struct arena arena;
};

struct split_unit {
  Dwarf_Die root;
  Elf *elf;
  Dwarf *dwarf;
  Dwarf_Half version;
  uint8_t address_bytes, offset_bytes;
  uint64_t base_address;
  struct slice addresses;   // the unit's part of .debug_addr
  struct slice range_lists; // its part of .debug_rnglists.dwo, or in DWARF 4 of .debug_ranges
};

// The name of the unit's .dwo file. NULL if the unit is no skeleton.
const char *split_unit_name(Dwarf_Die *skeleton);

// NULL if no file has a unit with the skeleton's id. Close it before `files` is freed.
struct split_unit *split_unit_open(struct split_files *files, Dwarf_Die *skeleton);
void split_unit_close(struct split_unit *unit); // takes NULL too
void split_files_free(struct split_files *files);

// Entry `index` of the unit's table of addresses, or 0.
uint64_t split_unit_address(const struct split_unit *unit, uint64_t index);

// Takes the place of dwarf_ranges(), and is called in the same way.
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry, ptrdiff_t at,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);

// The sections of which each unit of a package has a part, by their numbers in its index.
enum { SPLIT_INFO = 1, SPLIT_ABBREV = 3, SPLIT_STRING_OFFSETS = 6, SPLIT_RANGES = 8, SPLIT_PARTS };

// Looks a unit up in .debug_cu_index, and cuts each section in `parts` down to the unit's part of
// it. False if the index lacks the unit, or is damaged.
bool split_index_find(struct slice index, uint64_t id, struct slice parts[SPLIT_PARTS]);
