// From an address to its source line and inline stack.
#pragma once

#include "binary/dwarf_lines.h"
#include "binary/dwarf_split.h"

#include <elfutils/libdw.h>

// Where one function of an inline stack is: at the instruction, or at the call that was inlined.
struct source_frame {
  const char *function; // its linkage name, or else its plain one; NULL if DWARF has neither
  const char *file;     // absolute if its unit's folder is; or NULL
  uint32_t line, column, discriminator;
  uint32_t first_line; // of the function; 0 if it is unknown
};

typedef VECTOR(struct source_frame) source_stack;

// The addresses of a unit, a function or an inlined call. A range_list is sorted by `start`.
struct address_range {
  uint64_t start, end;
  uint32_t depth, item, outer; // `outer` is the enclosing range's index + 1, or 0
};

typedef VECTOR(struct address_range) range_list;

// A function, or a call that was inlined.
struct dwarf_scope {
  Dwarf_Die entry;
  uint32_t caller; // from 1; 0 for a function
};

// A compilation unit. The functions below read its parts when they are first needed.
struct dwarf_unit {
  Dwarf_Die entry;
  struct split_unit *split; // with -gsplit-dwarf, what the .dwo or .dwp file has of it
  bool has_looked_for_split, has_lines, has_scopes;
  struct line_table lines;
  VECTOR(struct dwarf_scope) scopes;
  range_list ranges; // of the scopes
};

struct dwarf_frames {
  Dwarf *dwarf; // NULL if the file has none
  VECTOR(struct dwarf_unit) units;
  struct map unit_numbers; // from 1, by the address of libdw's Dwarf_CU
  struct split_files split_files;
  range_list unit_ranges;
  struct line_sections sections;
  bool lacks_split; // a unit that was needed is in no .dwo or .dwp file that can be read
  bool is_damaged; // .debug_info cannot be decompressed, or a line table that was needed is damaged
  struct arena arena;
};

// The file must stay open. Units are read when an address first falls in them.
void dwarf_frames_open(struct dwarf_frames *frames, const struct elf_file *file);
void dwarf_frames_close(struct dwarf_frames *frames);

// Fills `stack`, innermost first; it is empty if the address has no line. The strings last until
// the close. Returns the address at which the next row of the line table starts, or 0.
uint64_t dwarf_frames_at(struct dwarf_frames *frames, uint64_t address, source_stack *stack);

// ---- For readers of whole units

// The unit that has the code at an address, or NULL.
struct dwarf_unit *dwarf_frames_unit_at(struct dwarf_frames *frames, uint64_t address);

const struct line_table *dwarf_unit_lines(struct dwarf_frames *frames, struct dwarf_unit *unit);

// The root of the unit's functions and variables, wherever they are kept.
Dwarf_Die dwarf_unit_root(struct dwarf_frames *frames, struct dwarf_unit *unit);

// The innermost scope at an address, or NULL. `*end` is lowered to where another may start.
struct dwarf_scope *dwarf_unit_scope_at(struct dwarf_frames *frames, struct dwarf_unit *unit,
                                        uint64_t address, uint64_t *end);

// The name of a scope's function, and the file and line where that is defined.
struct source_frame dwarf_unit_definition(struct dwarf_frames *frames, struct dwarf_unit *unit,
                                          Dwarf_Die *entry);

// An attribute of the entry, or of the declaration that it refers to. NULL if there is none.
const char *dwarf_entry_text(Dwarf_Die *entry, unsigned name);
