// Which functions of a module used which others, and which variables it defined, before one stage
// had run any pass.
//
// A block is packed. It has the number of its files as a varint; for each file its standing, as a
// varint, and its path, ending in a NUL; and then its references as they were logged. These name
// functions by the hashes of their symbols, so a merge copies a block as it is.
#pragma once

#include "base/cursor.h"
#include "store/writer.h"
#include "wire/log_format.h"

struct referring_file {
  const char *path; // relative to the root where it can be
  enum source_standing standing;
};

// All zeros is an empty block.
struct reference_block {
  VECTOR(struct referring_file) files; // item 0 is file 1
  struct cursor references;            // any number of struct log_reference
  struct buffer bytes;                 // that a decoded block points into
};

// For the module of the current stage.
void store_add_references(struct store *store, const struct reference_block *block);

// False if it is damaged.
bool reference_block_decode(struct packer *packer, struct slice packed,
                            struct reference_block *block);

// Takes the next reference off the block. Its `file` is 0 or the number of one of the block's.
bool reference_block_next(struct reference_block *block, struct log_reference *reference);

void reference_block_free(struct reference_block *block);
