// Reading what an ELF program needs from the dynamic loader.
//
// This runs in a process that is about to start that program, so it uses only pread() and the
// memory in `struct elf_program`. That is too large for a small stack.
#pragma once

#include <elf.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct elf_program {
  int file;
  bool is_native; // for the same processor and word size as this code
  size_t segment_count, entry_count;
  Elf64_Phdr segments[24]; // those that matter here come early
  Elf64_Dyn entries[128];
  char text[64 * 1024];
};

// Reads the headers of a 32-bit or 64-bit program. `file` stays the caller's. False if it is no ELF
// file. A program of the other byte order comes out as one without segments.
bool elf_program_read(struct elf_program *program, int file);

// The path of its dynamic loader, or NULL if it is static or is a loader itself. The text lasts
// until the next call here.
const char *elf_program_loader(struct elf_program *program);

bool elf_program_has_soname(const struct elf_program *program);

// Whether the first library that it needs is AddressSanitizer's runtime.
bool elf_program_needs_asan(struct elf_program *program);

// False only if it imports no function that starts a program or loads a library, and needs no
// library besides the runtimes of C, C++ and the sanitizers. Such a program is no compiler on a
// shared LLVM, and cannot start one.
bool elf_program_may_compile(struct elf_program *program);

// Searches all of `file`, using `program` only for its memory. Returns what follows the first
// `text`, up to 16 bytes, or NULL.
const char *elf_program_search(struct elf_program *program, int file, const char *text);
