// What a program or shared library is made of. Its sections cover every byte, in the file and in
// memory, and its symbols cover parts of those. binary/layout.h reads this from an ELF file, and a
// recording keeps it for each file that the build linked, so that it answers without the file.
//
// Stored, it is packed varints and texts: three counts, then the sections, sources and symbols.
#pragma once

#include "base/vector.h"
#include "store/packing.h"

enum byte_kind {
  BYTES_CODE,
  BYTES_READ_ONLY,
  BYTES_DATA,
  BYTES_BSS,
  BYTES_UNWIND,
  BYTES_LINKING, // what the dynamic loader reads: relocations, imports, exports and notes
  // The kinds above are the *program*, which `size` and `diff` count. Stripping changes none.
  PROGRAM_KINDS,
  BYTES_DEBUG = PROGRAM_KINDS,
  BYTES_SYMBOL_TABLE,
  BYTES_OTHER,
  BYTES_HEADERS,
  BYTES_PADDING,
  BYTE_KINDS
};

struct byte_kind_words {
  const char *name;
  const char *rest; // the label of the bytes of this kind that are in no symbol
};
extern const struct byte_kind_words byte_kind_words[BYTE_KINDS];

// A section, or a label such as "(padding)" for bytes outside the sections.
struct linked_section {
  const char *name;
  enum byte_kind kind;
  int64_t file_bytes, memory_bytes;
  int64_t symbol_bytes; // those that its symbols cover
  int64_t entry_bytes;  // those that are in some symbol's `unwind_bytes` or `relocation_bytes`
};

// A file that went into the link. `name` is its source, as its own symbol table has that.
struct linked_source {
  const char *name;
  const char *object;  // its path from the root, or its name in the archive; or ""
  const char *archive; // the archive's file name, or ""
};

struct linked_symbol {
  const char *name;
  uint64_t address;
  uint32_t section;
  uint32_t source;  // from 1; 0 if it is unknown
  uint32_t same_as; // from 1: an earlier symbol of the same address and size, which has the bytes
  bool is_static;
  int64_t bytes; // without those that an earlier symbol covers
  int64_t unwind_bytes, relocation_bytes;
};

// All zeros is empty.
struct linked_file {
  VECTOR(struct linked_section) sections; // those of the program come first
  VECTOR(struct linked_source) sources;
  VECTOR(struct linked_symbol) symbols; // by address
  bool is_stripped;
  struct buffer bytes; // that the texts of a decoded file point into
  struct arena arena;
};

void linked_file_encode(struct packer *packer, const struct linked_file *file, struct buffer *out);

// False if it is damaged. In one that is not, every number stands for something, and no sum of its
// sizes overflows. Free it either way.
bool linked_file_decode(struct packer *packer, struct slice packed, struct linked_file *file);

void linked_file_free(struct linked_file *file);

// Adds what each kind takes in memory.
void linked_file_add_kinds(const struct linked_file *file, int64_t bytes[PROGRAM_KINDS]);

// A row of the table `linked_file`.
struct link_record {
  const char *path;   // from the root, as the user knows the file
  const char *output; // the path that the linker wrote, which cargo links to `path`
  bool is_tool;       // it runs only within the build, as cargo's build scripts do
  int64_t modified_ns;
  int64_t hash; // of the program's sections
};

struct store;
void store_add_link(struct store *store, const struct link_record *link,
                    const struct linked_file *file);

// Keeps the newest row of each path. If `root` is given, it also deletes those whose file is gone.
void store_drop_old_links(struct database *database, const char *root);
