// Bulk data. A second of compiling makes more pairs than SQLite inserts in the time we may spend,
// so they are stored in blocks: up to BLOCK_MAX_ROWS rows of integers from one module.
//
// A block is one zstd frame. In it, each column in turn is a run of signed varints: the values, or
// for ids and start times, each value's difference from the one above.
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "store/database.h"

enum block_kind { BLOCK_PAIRS, BLOCK_SPANS, BLOCK_KINDS };

// The first three columns are those of every kind.
enum { BLOCK_FUNCTION, BLOCK_PASS, BLOCK_NS };
enum { PAIR_RUNS = BLOCK_NS + 1, PAIR_COLUMNS };
enum { SPAN_START_NS = BLOCK_NS + 1, SPAN_WALL_NS, SPAN_DEPTH, SPAN_THREAD, SPAN_COLUMNS };

enum { BLOCK_MAX_ROWS = 32768 };

// All zeros but `kind` is an empty block.
struct block {
  enum block_kind kind;
  size_t row_count, capacity;
  int64_t *cells; // row after row
  struct buffer varints, compressed;
  struct ZSTD_CCtx_s *compressor;
  struct ZSTD_DCtx_s *decompressor;
};

static inline size_t block_columns(const struct block *block) {
  return block->kind == BLOCK_PAIRS ? PAIR_COLUMNS : SPAN_COLUMNS;
}

static inline int64_t *block_row(const struct block *block, size_t row) {
  return block->cells + row * block_columns(block);
}

void block_reserve(struct block *block, size_t rows);

// The cells of a new last row.
static inline int64_t *block_add_row(struct block *block) {
  if (block->row_count == block->capacity)
    block_reserve(block, block->capacity ? 2 * block->capacity : 1024);
  return block_row(block, block->row_count++);
}

// Leaves the result in `block->compressed`.
void block_encode(struct block *block);

// False if the bytes are not a block of this kind with this many rows.
bool block_decode(struct block *block, const void *bytes, size_t length, int64_t row_count);

void block_free(struct block *block);

// Stores the block's rows, if it has any, and empties it.
void block_store(struct block *block, struct database *database, int64_t module);

// Reads the stored block `id`. On failure the block is empty and the database has failed.
void block_load(struct block *block, struct database *database, int64_t id);

// block_table.c: shows the blocks to SQL as the tables pair_block and span_block.
void block_add_tables(struct database *database);
