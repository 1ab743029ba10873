// Remarks in bulk: those of one module, in their order, a few thousand to a block.
//
// A block is made without the store, so that threads can make many at once: its rows name functions
// and files by their number in the block, and the store keeps two lists of ids beside it. Unpacked,
// it is a count of texts, each text as its length, its bytes and a NUL, and then the rows. All
// numbers are varints. Texts count from 0; functions and files from 1, with 0 for none.
//
//   row      = type + 8 * has_hotness, pass, name, function, place, [hotness], length, details
//   details  = count, (key, value, place)..., count, (function's text, place)...
//   place    = file, [line, column]
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "store/packing.h"
#include "wire/remark.h"

enum { REMARK_BLOCK_BYTES = 256 * 1024, REMARK_BLOCK_MAX_BYTES = 128 << 20 };

// ---- Making

// A finished block, which owns all of this.
struct remark_batch {
  int64_t row_count, located; // how many of the rows have a place
  string_list symbols, files; // item 0 is number 1
  struct buffer data;
  struct arena arena;
};

// The numbers of an argument's key and value, as they are stored. The length is 0 if not yet known.
struct encoded_argument {
  unsigned char bytes[7], length;
};

// All zeros is a valid start.
struct remark_builder {
  struct remark_batch batch;
  struct map text_numbers, symbol_numbers, file_numbers;
  struct buffer texts, rows, details;
  // By the numbers in `argument_ids`, which must keep their meaning until the block is taken.
  VECTOR(struct encoded_argument) arguments;
  struct packer packer;
};

void remark_builder_add(struct remark_builder *builder, const struct remark *remark);

static inline bool remark_builder_is_full(const struct remark_builder *builder) {
  return builder->texts.length + builder->rows.length >= REMARK_BLOCK_BYTES;
}

// Hands over what was added, and starts afresh.
struct remark_batch remark_builder_take(struct remark_builder *builder);

void remark_batch_free(struct remark_batch *batch);
void remark_builder_free(struct remark_builder *builder);

// ---- Reading

// All zeros is an empty block.
struct remark_block {
  int64_t id, module;
  VECTOR(struct slice) texts;       // each is followed by a NUL
  VECTOR(int64_t) functions, files; // ids, by number; item 0 is 0
  struct cursor rows;               // those not yet read
  const unsigned char *first_row;
  struct buffer bytes;
};

struct stored_place {
  uint32_t file, line, column; // `file` is its number in the block
};

// Texts are numbers in the block. Those that the calls below give are in range.
struct stored_remark {
  enum remark_type type;
  uint32_t offset, pass, name, function;
  struct stored_place place;
  bool has_hotness;
  uint64_t hotness;
  struct cursor details;
};

// An argument, or a frame, which has only a value.
struct stored_detail {
  uint32_t key, value;
  struct stored_place place;
};

// False if the bytes are damaged. The lists of ids are varints.
bool remark_block_decode(struct remark_block *block, struct packer *packer, struct slice data,
                         struct slice functions, struct slice files);
void remark_block_clear(struct remark_block *block);
void remark_block_free(struct remark_block *block);

static inline uint32_t remark_block_number(struct cursor *cursor, size_t count) {
  uint64_t number = cursor_varint(cursor);
  cursor->failed |= number >= count;
  return number < count ? (uint32_t)number : 0;
}

// The bytes of a block are followed by this many zeros. Each ends a varint, so all the numbers of a
// row can be read before one check that they were within the block.
enum { REMARK_BLOCK_PADDING = 16 };

static inline uint64_t remark_block_padded_varint(const unsigned char **at) {
  uint64_t value = *(*at)++;
  for (unsigned shift = 7; (*at)[-1] >= 0x80; shift += 7)
    value += (uint64_t)(*(*at)++ - 1) << shift % 64; // the 1 takes back the earlier byte's top bit
  return value;
}

// False at the end; if that is because of damage, `block->rows.failed` is set.
static inline bool remark_block_next(struct remark_block *block, struct stored_remark *remark) {
  const unsigned char *at = block->rows.at, *end = block->rows.end;
  if (at == end || block->rows.failed)
    return false;
  remark->offset = (uint32_t)(at - block->first_row);
  uint64_t flags = remark_block_padded_varint(&at), pass = remark_block_padded_varint(&at);
  uint64_t name = remark_block_padded_varint(&at), function = remark_block_padded_varint(&at);
  uint64_t file = remark_block_padded_varint(&at);
  remark->place.line = file ? (uint32_t)remark_block_padded_varint(&at) : 0;
  remark->place.column = file ? (uint32_t)remark_block_padded_varint(&at) : 0;
  remark->has_hotness = flags >= 8;
  remark->hotness = flags >= 8 ? remark_block_padded_varint(&at) : 0;
  uint64_t length = remark_block_padded_varint(&at);
  if (at > end || length > (size_t)(end - at) || (flags & 7) >= REMARK_TYPES ||
      pass >= block->texts.count || name >= block->texts.count ||
      function >= block->functions.count || file >= block->files.count) {
    block->rows.failed = true;
    return false;
  }
  remark->type = (enum remark_type)(flags & 7);
  remark->pass = (uint32_t)pass;
  remark->name = (uint32_t)name;
  remark->function = (uint32_t)function;
  remark->place.file = (uint32_t)file;
  remark->details = cursor_over(at, length);
  block->rows.at = at + length;
  return true;
}

// Goes to the row that had this offset.
static inline void remark_block_seek(struct remark_block *block, uint32_t offset) {
  if (offset <= block->rows.end - block->first_row)
    block->rows.at = block->first_row + offset;
}

// How many arguments, or after those how many frames, come next.
static inline size_t remark_block_count(struct cursor *details) {
  return remark_block_number(details, cursor_left(details));
}

static inline struct stored_detail remark_block_detail(const struct remark_block *block,
                                                       struct cursor *details, bool has_key) {
  struct stored_detail detail;
  detail.key = has_key ? remark_block_number(details, block->texts.count) : 0;
  detail.value = remark_block_number(details, block->texts.count);
  detail.place.file = remark_block_number(details, block->files.count);
  detail.place.line = detail.place.file ? (uint32_t)cursor_varint(details) : 0;
  detail.place.column = detail.place.file ? (uint32_t)cursor_varint(details) : 0;
  return detail;
}
