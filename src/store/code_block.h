// Where the bytes of one stage's machine code came from.
//
// A block is packed varints: its texts, each ending in a NUL; its sites; and its rows. Texts and
// sites are numbered from 1, and 0 stands for none.
#pragma once

#include "base/vector.h"
#include "store/packing.h"

// A call that was inlined, and where its callee is defined.
struct code_site {
  uint32_t parent; // an earlier site, into which it was inlined
  uint32_t callee, file, line;
};

// With no file, the line of a row is one of these.
enum { CODE_NO_LOCATION, CODE_PADDING };

struct code_row {
  int64_t function;
  uint32_t site, file, line, bytes;
};

// All zeros is an empty block.
struct code_block {
  string_list texts;
  VECTOR(struct code_site) sites;
  VECTOR(struct code_row) rows;
  struct buffer bytes; // that the texts of a decoded block point into
};

void code_block_encode(struct packer *packer, const struct code_block *block, struct buffer *out);

// False if it is damaged. In one that is not, every number stands for something.
bool code_block_decode(struct packer *packer, struct slice packed, struct code_block *block);

static inline const char *code_block_text(const struct code_block *block, uint32_t number) {
  return number ? block->texts.items[number - 1] : NULL;
}

void code_block_free(struct code_block *block);
