// Reads an ELF program's headers, to learn which loader and libraries it needs.
//
// This runs just before exec, perhaps after vfork(), so it uses only pread() and the memory in
// `struct elf_program`. That struct is too large for a small stack.
#pragma once

#include <elf.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct elf_program {
  int file;
  bool is_native; // same processor and word size as optscope
  size_t segment_count, entry_count;
  Elf64_Phdr segments[24]; // PT_INTERP, PT_LOAD and PT_DYNAMIC are among the first
  Elf64_Dyn entries[128];
  char text[64 * 1024];
};

// Reads the headers of a 32-bit or 64-bit program. `file` stays the caller's. False if it is no ELF
// file. A program of the other byte order comes out as one without segments.
bool elf_program_read(struct elf_program *program, int file);

// The path of the program's dynamic loader, or NULL if it is static or is itself a loader. The
// result points into `program->text`, which the next call overwrites.
const char *elf_program_loader(struct elf_program *program);

bool elf_program_has_soname(const struct elf_program *program);

// Whether the first library that it needs is AddressSanitizer's runtime.
bool elf_program_needs_asan(struct elf_program *program);

// False only if it imports no function that starts a program or loads a library, and needs no
// library besides the runtimes of C, C++ and the sanitizers. Such a program is no compiler on a
// shared LLVM, and cannot start one.
bool elf_program_may_compile(struct elf_program *program);

// Searches `file` for `text`, with `program` as the buffer. Returns the bytes after the first match
// (16 of them can be relied on), or NULL.
const char *elf_program_search(struct elf_program *program, int file, const char *text);
