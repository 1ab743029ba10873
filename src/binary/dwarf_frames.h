// From an address to its source line and inline stack.
#pragma once

#include "binary/dwarf_lines.h"
#include "binary/elf.h"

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

struct dwarf_frames {
  Dwarf *dwarf; // NULL if the file has none
  VECTOR(struct dwarf_unit) units;
  range_list unit_ranges;
  struct line_sections sections;
  bool lacks_split; // a unit that was needed is in a .dwo file that libdw cannot find or read
  bool is_damaged; // .debug_info cannot be decompressed, or a line table that was needed is damaged
  struct arena arena;
};

// The file must stay open. Units are read when an address first falls in them.
void dwarf_frames_open(struct dwarf_frames *frames, const struct elf_file *file);
void dwarf_frames_close(struct dwarf_frames *frames);

// Fills `stack`, innermost first; it is empty if the address has no line. The strings last until
// the close. Returns the address at which the next row of the line table starts, or 0.
uint64_t dwarf_frames_at(struct dwarf_frames *frames, uint64_t address, source_stack *stack);
