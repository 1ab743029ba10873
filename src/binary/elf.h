// An ELF file, read through libelf: its sections and its function symbols.
//
// Addresses are the file's own, as nm shows them, and not those of a running process. In an object
// file, where every section starts at 0, each is given a range of its own, so that an address still
// names one place. elf_file_shown_address() takes that back.
#pragma once

#include "base/arena.h"
#include "base/slice.h"
#include "base/vector.h"

#include <elfutils/libdw.h>
#include <gelf.h>

struct elf_section {
  const char *name;
  uint32_t type, link, info; // as in its header
  uint64_t flags, address, offset, size;
};

struct elf_symbol {
  const char *name;
  uint64_t address, size;
  uint64_t hash; // the GUID of the whole name; 0 until elf_file_symbol_by_hash() is called
  uint32_t next_same_name; // see elf_file_next_same_name()
  uint8_t binding;         // STB_LOCAL, STB_GLOBAL or STB_WEAK
  const char *file;        // the source of a static function, as the symbol table has it, or NULL
};

// All strings and bytes are valid until elf_file_close().
struct elf_file {
  const char *path;
  Elf *elf; // for what is not offered here
  GElf_Ehdr header;
  bool is_object;
  bool is_stripped;                    // it has no .symtab, so `symbols` are only the exported ones
  bool has_fs_marker;                  // it defines __llvm_fs_discriminator__
  VECTOR(struct elf_section) sections; // by their index in the file
  VECTOR(struct elf_symbol) symbols;   // defined functions, by address; aliases are all there

  int descriptor;
  char **unpacked; // by section: what zstd has decompressed, or NULL
  struct map by_hash;
  struct arena arena;
};

// On failure there is nothing to close.
bool elf_file_open(struct elf_file *file, const char *path, struct error *error);

// The same, but leaves `symbols` empty.
bool elf_file_open_sections(struct elf_file *file, const char *path, struct error *error);

// Opens an object file, or each object in an archive, as elf_file_open_sections() does. `member` is
// its name in the archive, or NULL. Other files and members are passed over.
typedef void elf_object_visitor(void *context, const struct elf_file *object, const char *member);
void elf_file_each_object(const char *path, elf_object_visitor *visit, void *context);

// Like elf_file_open(), for bytes in memory, which must outlive the file. `name` stands in
// messages.
bool elf_file_open_bytes(struct elf_file *file, const char *name, char *bytes, size_t length,
                         struct error *error);

void elf_file_close(struct elf_file *file);

// Closes the file descriptor early. The contents stay readable.
void elf_file_release_descriptor(struct elf_file *file);

// Whether the file starts with ELF's magic number.
bool elf_file_is_elf(const char *path);

// The next section of that name after `previous`, or the first if that is NULL. NULL at the end.
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name,
                                           const struct elf_section *previous);

// Its contents, decompressed if need be.
bool elf_file_bytes(const struct elf_file *file, const struct elf_section *section,
                    struct slice *bytes, struct error *error);

// The contents of the first section of that name. No bytes if there is none, or it is damaged.
struct slice elf_file_bytes_named(const struct elf_file *file, const char *name);

// Opens its debug information, however that is compressed. NULL if it has none that can be read.
// Call dwarf_end() before closing the file.
Dwarf *elf_file_dwarf(const struct elf_file *file);

// A function, a variable, or the name of a source file (STT_FILE).
struct elf_definition {
  uint64_t address, size;
  const char *name;
  const struct elf_section *section; // NULL for a source file, or a common variable of an object
  const char *file;                  // as in struct elf_symbol
  uint32_t file_number;              // tells two source files of one name apart
  uint8_t type, binding;
};

typedef VECTOR(struct elf_definition) definition_list;

// Appends all that the symbol table defines, in its order. A stripped file has only its exports.
bool elf_file_definitions(const struct elf_file *file, definition_list *list, struct error *error);

// The code generator may move blocks of "f" to "f.cold" and the like. Returns the length of "f".
size_t elf_length_of_whole_function(const char *name);

// The function that holds the address, or NULL. If it has several names, a global one is preferred
// to a local one, and then the first in alphabetical order.
const struct elf_symbol *elf_file_symbol_at(const struct elf_file *file, uint64_t address);

// The function whose symbol has this GUID, or NULL. If several have, the one at the lowest address.
// The first call hashes all names.
const struct elf_symbol *elf_file_symbol_by_hash(struct elf_file *file, uint64_t hash);

// The next function of the same name after one that elf_file_symbol_by_hash() gave, or NULL.
const struct elf_symbol *elf_file_next_same_name(const struct elf_file *file,
                                                 const struct elf_symbol *symbol);

// The address at which the byte at this offset of the file is loaded. False if it is not loaded.
bool elf_file_address_of_offset(const struct elf_file *file, uint64_t offset, uint64_t *address);

// The address as objdump shows it: in an object file, the offset in its section.
uint64_t elf_file_shown_address(const struct elf_file *file, uint64_t address);

// Reads an SHT_RELA section of an object file into a map from each offset to the address that it
// refers to.
bool elf_file_relocations(const struct elf_file *file, const struct elf_section *relocations,
                          struct map *targets, struct error *error);
