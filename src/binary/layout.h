// Accounts for every byte of an ELF file, as a struct linked_file. Its texts point into the ELF
// file, which must stay open.
#pragma once

#include "binary/dwarf_frames.h"
#include "store/code_block.h"
#include "store/linked_file.h"

// Fills in the sections. It fails if they overlap, or reach past the end of the file.
bool layout_read_sections(struct linked_file *layout, const struct elf_file *file,
                          struct error *error);

// Then the symbols, from `named`: the file itself, or its debug file. Only static symbols get a
// source.
bool layout_read_symbols(struct linked_file *layout, const struct elf_file *file,
                         const struct elf_file *named, struct error *error);

// A hash of the program's sections. Stripping the file does not change it.
int64_t layout_hash(const struct elf_file *file);

// The index in `layout->sections` of one of the file's sections, or -1 if it is not in the program.
int64_t layout_section_index(const struct linked_file *layout, const struct elf_section *section);

// ---- layout_entries.c

// Gives each symbol its entries in the unwind tables, and the dynamic relocations of its bytes.
void layout_add_entries(struct linked_file *layout, const struct elf_file *file);

// One function's entry (FDE) in .eh_frame. `handlers` is the address of its table of exception
// handlers (LSDA), or 0.
struct unwind_entry {
  uint64_t handlers, function, bytes;
};

typedef VECTOR(struct unwind_entry) unwind_list;

// Appends the entries of an .eh_frame that is loaded at `address`, up to the first damaged one.
void layout_read_unwind(const unsigned char ident[EI_NIDENT], struct slice bytes, uint64_t address,
                        unwind_list *entries);

// ---- layout_dwarf.c

// Gives each symbol the DWARF unit that it is in as its source, if there is one. The name of
// such a source is a whole path, which is shown from `root`. With `keeps_inputs`, a symbol that
// is known to be from one of the linker's inputs stays so.
void layout_add_units(struct linked_file *layout, struct dwarf_frames *frames, const char *root,
                      bool keeps_inputs);

// Collects where the bytes of functions came from, as `record --collect +bytes` would have.
struct origin_reader {
  struct dwarf_frames *frames;
  const char *root;
  bool wants_sites; // without them, no .dwo file is needed
  // The rest is all zeros at the start.
  struct code_block block;
  struct map texts, sites; // their numbers in the block
  struct arena arena;
};

// Appends rows for all of the symbol's bytes, unless DWARF knows none of them.
bool origin_reader_add(struct origin_reader *reader, const struct linked_symbol *symbol,
                       int64_t function);

// Leaves it empty and usable.
void origin_reader_free(struct origin_reader *reader);
