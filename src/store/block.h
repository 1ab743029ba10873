// Pass times in bulk. A pair is the time of one pass on one function, and a span is one long pass
// run. SQLite is too slow to insert a row for each, so they are stored in blocks of up to
// BLOCK_MAX_ROWS rows of integers, all from one module.
//
// A block is an 8-byte XXH3 of the rest, the length of its labels, the labels as one zstd frame,
// and the times. All numbers are varints. The labels are groups: a function, a number of rows, and
// for each row its pass and runs (a pair) or its pass, depth and thread (a span). They repeat so
// much that they nearly vanish. The times do not compress: for each row its CPU time and, for a
// span, its start less that of the span before (signed) and its wall time.
//
// A row of the front end is laid out as a pair, with its name, parent and count for the function,
// pass and runs, and has its self time as a second time.
#pragma once

#include "store/database.h"
#include "store/writer.h"

// These numbers are stored.
enum block_kind {
  BLOCK_PAIRS,
  BLOCK_SPANS,
  BLOCK_HEADERS,
  BLOCK_INSTANTIATIONS,
  BLOCK_TEMPLATE_SETS,
  BLOCK_DECLARATIONS,
  BLOCK_KINDS
};

static inline enum block_kind block_kind_of(enum frontend_kind kind) {
  return (enum block_kind)(BLOCK_HEADERS + kind);
}

enum { BLOCK_MAX_ROWS = 32768 };

// ---- Writing. All zeros but `kind` is an empty block.

struct block_writer {
  enum block_kind kind;
  int64_t row_count, first_function, last_function, largest_ns;
  int64_t last_start_ns;
  struct buffer labels, times, bytes;
  struct ZSTD_CCtx_s *compressor;
};

// The caller must keep `row_count` at or below BLOCK_MAX_ROWS.
void block_add_pairs(struct block_writer *writer, int64_t function, const struct pair_record *pairs,
                     size_t count);
void block_add_span(struct block_writer *writer, const struct span_record *span);
void block_add_frontend(struct block_writer *writer, const struct frontend_record *row);

// Leaves the result in `writer->bytes`.
void block_encode(struct block_writer *writer);

// Stores the block, if it has rows, and empties it.
void block_store(struct block_writer *writer, struct database *database, int64_t module);
void block_writer_free(struct block_writer *writer);

// ---- Reading. All zeros but `kind` is an empty block.

// The first three columns are those of every kind.
enum { BLOCK_FUNCTION, BLOCK_PASS, BLOCK_NS };
enum { PAIR_RUNS = BLOCK_NS + 1, PAIR_COLUMNS };
enum { SPAN_START_NS = BLOCK_NS + 1, SPAN_WALL_NS, SPAN_DEPTH, SPAN_THREAD, SPAN_COLUMNS };
enum {
  FRONTEND_NAME,
  FRONTEND_PARENT,
  FRONTEND_COUNT = PAIR_RUNS,
  FRONTEND_SELF_NS,
  FRONTEND_COLUMNS
};

struct block {
  enum block_kind kind;
  // If it is set, only the pairs are decoded whose pass is true here. That is several times faster.
  const bool *wanted_passes;
  size_t wanted_count;
  size_t row_count, capacity;
  int64_t *cells; // row after row
  struct buffer labels;
  struct packer packer;
};

static inline size_t block_columns(const struct block *block) {
  return block->kind == BLOCK_PAIRS   ? PAIR_COLUMNS
         : block->kind == BLOCK_SPANS ? SPAN_COLUMNS
                                      : FRONTEND_COLUMNS;
}

static inline const int64_t *block_row(const struct block *block, size_t row) {
  return block->cells + row * block_columns(block);
}

// False if the bytes are not a block of this kind with this many rows.
bool block_decode(struct block *block, const void *bytes, size_t length, int64_t row_count);

// Reads the stored block `id`. On failure the block is empty and the database has failed.
void block_load(struct block *block, struct database *database, int64_t id);
void block_free(struct block *block);
