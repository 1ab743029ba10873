// A unit's line table, of DWARF 2 to 5.
//
// libdw keeps 24 bits of a discriminator and refuses a table that needs more, as that of every
// build with pseudo probes or flow-sensitive discriminators does. It also mixes the rows of
// functions that the linker has dropped with those of live code.
#pragma once

#include "base/arena.h"
#include "base/slice.h"
#include "base/vector.h"

struct line_sections {
  struct slice lines, line_strings, strings; // .debug_line, .debug_line_str and .debug_str
};

// The source location of the code from address `start` up to `end`.
struct line_row {
  uint64_t start, end;
  uint32_t file, line, column, discriminator;
};

// All zeros is empty.
struct line_table {
  string_list files;            // by their number; one may be NULL
  VECTOR(struct line_row) rows; // by address
};

// `folder` is the unit's DW_AT_comp_dir, or NULL. False if the table is damaged; the sequences that
// ended before the damage are kept.
bool line_table_read(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *folder, struct arena *arena);

// NULL if there is no such file.
static inline const char *line_table_file(const struct line_table *table, uint64_t number) {
  return number < table->files.count ? table->files.items[number] : NULL;
}

// The first row that ends above the address, or NULL.
const struct line_row *line_table_first_from(const struct line_table *table, uint64_t address);

void line_table_free(struct line_table *table);
