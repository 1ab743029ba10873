// The bounds of a linked program's machine blocks, from -fbasic-block-address-map.
#pragma once

#include "binary/elf.h"

struct machine_block {
  uint64_t start, end;
};

// All zeros is empty.
struct address_map {
  VECTOR(struct machine_block) blocks; // by address; none is empty
};

// A file without a map gives no blocks. After a failure it has none either.
bool address_map_read(struct address_map *map, const struct elf_file *file, struct error *error);

// Adds the blocks of one section, which is in LLVM 14's format if it is `unversioned`. Returns
// NULL, or what is wrong with it.
const char *address_map_decode(struct address_map *map, struct slice section, bool unversioned);

// The index of the first block that ends above the address; the number of blocks if there is none.
size_t address_map_first_from(const struct address_map *map, uint64_t address);
