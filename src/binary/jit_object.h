// The code that one process of a JIT has generated, read from its file (wire/jit_code.h).
#pragma once

#include "binary/dwarf_frames.h"

// An object file as it was loaded. It is opened when a sample first falls in it.
struct jit_object {
  char *bytes;
  size_t length;
  bool is_tried, is_open;
  struct elf_file elf;
  struct dwarf_frames frames;
};

struct jit_name {
  const char *name;    // a signature, if the process is Julia's
  const char *wrapper; // the kind of wrapper that it is, or NULL
};

// All zeros is a process without generated code.
struct jit_process {
  bool is_julia;
  VECTOR(struct jit_object *) objects;
  VECTOR(struct jit_range) ranges;
  struct map names; // struct jit_name *, by the hash of a symbol
  struct arena arena;
};

// Reads as much of the file as is whole, since its writer may have been killed.
void jit_process_read(struct jit_process *process, const char *path);
void jit_process_free(struct jit_process *process);

// The function at an address, or NULL. Fills `stack` as dwarf_frames_at() does.
const struct elf_symbol *jit_process_find(struct jit_process *process, uint64_t address,
                                          source_stack *stack);

// NULL if the JIT gave the symbol no name.
const struct jit_name *jit_process_name(const struct jit_process *process, const char *symbol);
