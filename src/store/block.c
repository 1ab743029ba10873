#include "store/block.h"

#include <endian.h>
#include <zstd.h>

// A row of labels may start a group, and so have five numbers; a row of times has at most three.
enum { LABEL_BYTES = 5 * VARINT_MAX_BYTES, TIME_BYTES = 3 * VARINT_MAX_BYTES };

static unsigned char *room(struct buffer *buffer, size_t bytes) {
  return (unsigned char *)buffer_reserve(buffer, bytes);
}

static void end_at(struct buffer *buffer, const unsigned char *end) {
  buffer->length = (size_t)(end - (unsigned char *)buffer->bytes);
}

// Returns where the labels of the rows go.
static unsigned char *begin_group(struct block_writer *writer, int64_t function, size_t count) {
  if (!writer->row_count || function < writer->first_function)
    writer->first_function = function;
  if (!writer->row_count || function > writer->last_function)
    writer->last_function = function;
  writer->row_count += (int64_t)count;
  unsigned char *labels = room(&writer->labels, count * LABEL_BYTES);
  return varint_write(varint_write(labels, (uint64_t)function), count);
}

void block_add_pairs(struct block_writer *writer, int64_t function, const struct pair_record *pairs,
                     size_t count) {
  if (!count)
    return;
  unsigned char *labels = begin_group(writer, function, count);
  unsigned char *times = room(&writer->times, count * TIME_BYTES);
  int64_t largest = writer->largest_ns;
  for (const struct pair_record *pair = pairs; pair < pairs + count; pair++) {
    struct pair_record row = *pair;
    labels = varint_write(varint_write(labels, (uint64_t)row.pass), (uint64_t)row.runs);
    times = varint_write(times, (uint64_t)row.self_ns);
    largest = MAX(largest, row.self_ns);
  }
  writer->largest_ns = largest;
  end_at(&writer->labels, labels);
  end_at(&writer->times, times);
}

void block_add_span(struct block_writer *writer, const struct span_record *span) {
  unsigned char *labels =
      varint_write(begin_group(writer, span->function, 1), (uint64_t)span->pass);
  end_at(&writer->labels,
         varint_write(varint_write(labels, (uint64_t)span->depth), (uint64_t)span->thread));
  unsigned char *times = varint_write(room(&writer->times, TIME_BYTES), (uint64_t)span->cpu_ns);
  times = varint_write_signed(
      times, (int64_t)((uint64_t)span->start_ns - (uint64_t)writer->last_start_ns));
  end_at(&writer->times, varint_write(times, (uint64_t)span->wall_ns));
  writer->last_start_ns = span->start_ns;
  writer->largest_ns = MAX(writer->largest_ns, span->cpu_ns);
}

void block_add_frontend(struct block_writer *writer, const struct frontend_record *row) {
  block_add_pairs(writer, row->name, &(struct pair_record){row->parent, row->total_ns, row->count},
                  1);
  buffer_append_varint(&writer->times, (uint64_t)row->self_ns);
}

void block_encode(struct block_writer *writer) {
  if (!writer->compressor && !(writer->compressor = ZSTD_createCCtx()))
    memory_exhausted();
  // The frame's length comes before it, as a varint. So compress to a place further on, and move
  // the frame once the length is known.
  size_t bound = ZSTD_compressBound(writer->labels.length);
  uint64_t checksum;
  writer->bytes.length = 0;
  unsigned char *start = room(&writer->bytes, sizeof checksum + VARINT_MAX_BYTES + bound);
  unsigned char *frame = start + sizeof checksum + VARINT_MAX_BYTES;
  size_t length = ZSTD_compressCCtx(writer->compressor, frame, bound, writer->labels.bytes,
                                    writer->labels.length, 1);
  if (ZSTD_isError(length)) // the output has room, so nothing else can have gone wrong
    memory_exhausted();
  unsigned char *place = varint_write(start + sizeof checksum, length);
  end_at(&writer->bytes, (unsigned char *)memmove(place, frame, length) + length);
  buffer_append(&writer->bytes, writer->times.bytes, writer->times.length);
  checksum = htole64(
      map_hash(writer->bytes.bytes + sizeof checksum, writer->bytes.length - sizeof checksum, 0));
  memcpy(writer->bytes.bytes, &checksum, sizeof checksum);
}

void block_store(struct block_writer *writer, struct database *database, int64_t module) {
  if (!writer->row_count)
    return;
  block_encode(writer);
  SQL_RUN(database, "INSERT INTO block VALUES(NULL, ?, ?, ?, ?, ?, ?, ?)", module, writer->kind,
          writer->row_count, writer->first_function, writer->last_function, writer->largest_ns,
          value_blob(writer->bytes.bytes, writer->bytes.length));
  writer->row_count = writer->largest_ns = writer->last_start_ns = 0;
  writer->labels.length = writer->times.length = 0;
}

void block_writer_free(struct block_writer *writer) {
  buffer_free(&writer->labels);
  buffer_free(&writer->times);
  buffer_free(&writer->bytes);
  ZSTD_freeCCtx(writer->compressor);
  *writer = (struct block_writer){.kind = writer->kind};
}

static bool decode_rows(struct block *block, size_t row_count, struct cursor labels,
                        struct cursor times) {
  size_t columns = block_columns(block);
  bool spans = block->kind == BLOCK_SPANS;
  int64_t *row = block->cells, start_ns = 0;
  for (size_t left = row_count; left;) {
    int64_t function = (int64_t)cursor_varint(&labels);
    uint64_t count = cursor_varint(&labels);
    if (!count || count > left)
      return false;
    for (left -= count; count; count--, row += columns) {
      row[BLOCK_FUNCTION] = function;
      row[BLOCK_PASS] = (int64_t)cursor_varint(&labels);
      row[BLOCK_NS] = (int64_t)cursor_varint(&times);
      if (!spans) {
        row[PAIR_RUNS] = (int64_t)cursor_varint(&labels);
        if (columns == FRONTEND_COLUMNS)
          row[FRONTEND_SELF_NS] = (int64_t)cursor_varint(&times);
        continue;
      }
      add_wrapping(&start_ns, cursor_signed(&times));
      row[SPAN_START_NS] = start_ns;
      row[SPAN_WALL_NS] = (int64_t)cursor_varint(&times);
      row[SPAN_DEPTH] = (int64_t)cursor_varint(&labels);
      row[SPAN_THREAD] = (int64_t)cursor_varint(&labels);
    }
  }
  return !labels.failed && !times.failed && !cursor_left(&labels) && !cursor_left(&times);
}

// A varint ends in the first byte whose high bit is clear, so they can be counted 8 bytes at a
// time.
static void skip_varints(struct cursor *cursor, size_t count) {
  const uint64_t ones = 0x0101010101010101;
  for (uint64_t word; count >= sizeof word && cursor_left(cursor) >= sizeof word;) {
    cursor_read(cursor, &word, sizeof word);
    count -= (~word >> 7 & ones) * ones >> 56;
  }
  for (; count && cursor->at < cursor->end; cursor->at++)
    count -= *cursor->at < 0x80;
  cursor->failed |= count != 0;
}

static bool decode_wanted_pairs(struct block *block, size_t row_count, struct cursor labels,
                                struct cursor times) {
  const bool *wanted = block->wanted_passes;
  size_t wanted_count = block->wanted_count, times_read = 0, kept = 0;
  for (size_t row = 0; row < row_count;) {
    int64_t function = (int64_t)cursor_varint(&labels);
    uint64_t count = cursor_varint(&labels);
    if (!count || count > row_count - row)
      return false;
    for (size_t end = row + count; row < end; row++) {
      uint64_t pass = cursor_varint(&labels), runs = cursor_varint(&labels);
      if (pass >= wanted_count || !wanted[pass])
        continue;
      skip_varints(&times, row - times_read);
      times_read = row + 1;
      int64_t *cells = block->cells + kept++ * PAIR_COLUMNS;
      cells[BLOCK_FUNCTION] = function;
      cells[BLOCK_PASS] = (int64_t)pass;
      cells[BLOCK_NS] = (int64_t)cursor_varint(&times);
      cells[PAIR_RUNS] = (int64_t)runs;
    }
  }
  bool whole = !labels.failed && !times.failed && !cursor_left(&labels);
  block->row_count = whole ? kept : 0;
  return whole;
}

bool block_decode(struct block *block, const void *bytes, size_t length, int64_t row_count) {
  block->row_count = 0;
  if (row_count < 0 || row_count > BLOCK_MAX_ROWS || !bytes)
    return false;
  struct cursor rest = cursor_over(bytes, length);
  uint64_t checksum = cursor_fixed(&rest, 8);
  if (le64toh(checksum) != map_hash(rest.at, cursor_left(&rest), 0))
    return false;
  struct cursor frame = cursor_take(&rest, cursor_varint(&rest));
  struct slice packed = {(const char *)frame.at, cursor_left(&frame)};
  if (rest.failed ||
      !packer_unpack(&block->packer, packed, (size_t)row_count * LABEL_BYTES, &block->labels))
    return false;
  struct cursor labels = cursor_over(block->labels.bytes, block->labels.length);
  if ((size_t)row_count > block->capacity) {
    block->capacity = (size_t)row_count;
    block->cells =
        memory_resize(block->cells, block->capacity, block_columns(block) * sizeof *block->cells);
  }
  if (block->wanted_passes)
    return decode_wanted_pairs(block, (size_t)row_count, labels, rest);
  if (!decode_rows(block, (size_t)row_count, labels, rest))
    return false;
  block->row_count = (size_t)row_count;
  return true;
}

void block_free(struct block *block) {
  free(block->cells);
  buffer_free(&block->labels);
  packer_free(&block->packer);
  *block = (struct block){.kind = block->kind};
}

void block_load(struct block *block, struct database *database, int64_t id) {
  block->row_count = 0;
  SQL_FOR_EACH(row, database, "SELECT data, row_count FROM block WHERE id = ?", id) {
    struct slice data = column_bytes(row, 0);
    if (!block_decode(block, data.bytes, data.length, column_integer(row, 1))) {
      struct error cause;
      error_set(&cause, "block %lld is damaged; record the build again", (long long)id);
      database_fail(database, cause.message);
    }
  }
}
