#include "store/block.h"

#include "base/cursor.h"

#include <zstd.h>

enum { LONGEST_VARINT = 10 };

static bool holds_differences(const struct block *block, size_t column) {
  return column < BLOCK_NS || (block->kind == BLOCK_SPANS && column == SPAN_START_NS);
}

void block_reserve(struct block *block, size_t rows) {
  if (rows <= block->capacity)
    return;
  block->cells = memory_resize(block->cells, rows, block_columns(block) * sizeof *block->cells);
  block->capacity = rows;
}

void block_encode(struct block *block) {
  size_t columns = block_columns(block), cell_count = block->row_count * columns;
  block->varints.length = 0;
  unsigned char *start =
      (unsigned char *)buffer_reserve(&block->varints, cell_count * LONGEST_VARINT);
  unsigned char *out = start;
  const int64_t *cells = block->cells;
  for (size_t column = 0; column < columns; column++) {
    uint64_t above = 0, keep = holds_differences(block, column) ? UINT64_MAX : 0;
    for (size_t cell = column; cell < cell_count; cell += columns) {
      out = varint_write_signed(out, (int64_t)((uint64_t)cells[cell] - above));
      above = (uint64_t)cells[cell] & keep;
    }
  }
  size_t length = (size_t)(out - start), bound = ZSTD_compressBound(length);
  if (!block->compressor) {
    block->compressor = ZSTD_createCCtx();
    if (!block->compressor)
      memory_exhausted();
    ZSTD_CCtx_setParameter(block->compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(block->compressor, ZSTD_c_checksumFlag, 1);
  }
  block->compressed.length = 0;
  length = ZSTD_compress2(block->compressor, buffer_reserve(&block->compressed, bound), bound,
                          start, length);
  if (ZSTD_isError(length)) // the output has room, so nothing else can have gone wrong
    memory_exhausted();
  block->compressed.length = length;
}

bool block_decode(struct block *block, const void *bytes, size_t length, int64_t row_count) {
  block->row_count = 0;
  if (row_count < 0 || row_count > BLOCK_MAX_ROWS || !bytes)
    return false;
  size_t columns = block_columns(block), cell_count = (size_t)row_count * columns;
  unsigned long long size = ZSTD_getFrameContentSize(bytes, length);
  if (size > cell_count * LONGEST_VARINT) // which its two error values are too
    return false;
  if (!block->decompressor && !(block->decompressor = ZSTD_createDCtx()))
    memory_exhausted();
  char *varints = buffer_reserve(&block->varints, size);
  if (ZSTD_decompressDCtx(block->decompressor, varints, size, bytes, length) != size)
    return false;

  block_reserve(block, (size_t)row_count);
  int64_t *cells = block->cells;
  struct cursor cursor = cursor_over(varints, size);
  for (size_t column = 0; column < columns; column++) {
    uint64_t above = 0, keep = holds_differences(block, column) ? UINT64_MAX : 0;
    for (size_t cell = column; cell < cell_count; cell += columns) {
      uint64_t value = above + (uint64_t)cursor_signed(&cursor);
      cells[cell] = (int64_t)value;
      above = value & keep;
    }
  }
  if (cursor.failed || cursor_left(&cursor))
    return false;
  block->row_count = (size_t)row_count;
  return true;
}

void block_free(struct block *block) {
  free(block->cells);
  buffer_free(&block->varints);
  buffer_free(&block->compressed);
  ZSTD_freeCCtx(block->compressor);
  ZSTD_freeDCtx(block->decompressor);
  *block = (struct block){.kind = block->kind};
}

void block_store(struct block *block, struct database *database, int64_t module) {
  if (!block->row_count)
    return;
  int64_t first = INT64_MAX, last = 0, total = 0, largest = 0;
  for (size_t i = 0; i < block->row_count; i++) {
    const int64_t *row = block_row(block, i);
    first = row[BLOCK_FUNCTION] < first ? row[BLOCK_FUNCTION] : first;
    last = row[BLOCK_FUNCTION] > last ? row[BLOCK_FUNCTION] : last;
    largest = row[BLOCK_NS] > largest ? row[BLOCK_NS] : largest;
    add_wrapping(&total, row[BLOCK_NS]);
  }
  block_encode(block);
  SQL_RUN(database, "INSERT INTO block VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?)", value_integer(module),
          value_integer(block->kind), value_unsigned(block->row_count), value_integer(first),
          value_integer(last), value_integer(total), value_integer(largest),
          value_blob(block->compressed.bytes, block->compressed.length));
  block->row_count = 0;
}

void block_load(struct block *block, struct database *database, int64_t id) {
  block->row_count = 0;
  sqlite3_stmt *row =
      SQL_ROWS(database, "SELECT data, row_count FROM block WHERE id = ?", value_integer(id));
  while (database_next(database, row)) {
    const void *bytes = sqlite3_column_blob(row, 0);
    if (!block_decode(block, bytes, (size_t)sqlite3_column_bytes(row, 0), column_integer(row, 1))) {
      struct error cause;
      error_set(&cause, "block %lld is damaged; record the build again", (long long)id);
      database_fail(database, cause.message);
    }
  }
}
