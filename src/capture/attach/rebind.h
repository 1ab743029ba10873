// Loads an adapter for an LLVM whose symbols the dynamic loader cannot resolve: one that was opened
// with RTLD_LOCAL, or is linked into a library that exports none of it.
//
// We copy the adapter into memory, rewrite its LLVM imports to absolute addresses, and dlopen() the
// copy. LLVM's symbols stay invisible to every other library.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

// An ELF file, mapped privately, and one of its tables of symbols.
struct image {
  char *bytes;
  size_t length;
  ElfW(Sym) * symbols;
  size_t symbol_count;
  const char *names;
  size_t names_length;
};

// On failure, returns false and sets errno. Call image_unmap() in both cases.
bool image_map(struct image *image, const char *path);
void image_unmap(const struct image *image);

static inline bool image_holds(const struct image *image, uint64_t offset, uint64_t length) {
  return offset <= image->length && length <= image->length - offset;
}

// `type` is SHT_SYMTAB or SHT_DYNSYM. False if it has no such table.
bool image_choose_table(struct image *image, uint32_t type);

static inline const char *image_name(const struct image *image, size_t symbol) {
  size_t offset = image->symbols[symbol].st_name;
  return offset < image->names_length ? image->names + offset : "";
}

// Whether this dynamic symbol is an import from LLVM that has no address yet.
bool rebind_is_wanted(const struct image *adapter, size_t symbol);
void rebind_define(struct image *adapter, size_t symbol, uintptr_t address);

// The name of an LLVM import that has no address yet and is not weak, or NULL.
const char *rebind_missing(const struct image *adapter);

// Returns dlopen()'s handle. After a failure, dlerror() or else errno tells the cause.
void *rebind_load(struct image *adapter);
