#include "store/code_block.h"

#include "base/cursor.h"

enum { MAX_BYTES = 1 << 30 };

static void append_all(struct buffer *out, const uint64_t *numbers, size_t count) {
  unsigned char *start = (unsigned char *)buffer_reserve(out, count * VARINT_MAX_BYTES),
                *at = start;
  for (size_t i = 0; i < count; i++)
    at = varint_write(at, numbers[i]);
  out->length += (size_t)(at - start);
}

void code_block_encode(struct packer *packer, const struct code_block *block, struct buffer *out) {
  SCOPED(buffer) plain = {0};
  append_all(&plain, (uint64_t[]){block->texts.count, block->sites.count, block->rows.count}, 3);
  VECTOR_FOR_EACH(text, &block->texts)
    buffer_append(&plain, *text, strlen(*text) + 1);
  VECTOR_FOR_EACH(site, &block->sites)
    append_all(&plain, (uint64_t[]){site->parent, site->callee, site->file, site->line}, 4);
  uint64_t function = 0;
  VECTOR_FOR_EACH(row, &block->rows) {
    append_all(&plain,
               (uint64_t[]){(uint64_t)row->function ^ function, row->site, row->file, row->line,
                            row->bytes},
               5);
    function = (uint64_t)row->function;
  }
  packer_pack(packer, buffer_slice(&plain), out);
}

static uint32_t read_up_to(struct cursor *in, size_t most) {
  uint64_t number = cursor_varint(in);
  in->failed |= number > most;
  return (uint32_t)number;
}

bool code_block_decode(struct packer *packer, struct slice packed, struct code_block *block) {
  block->texts.count = block->sites.count = block->rows.count = 0;
  if (!packer_unpack(packer, packed, MAX_BYTES, &block->bytes))
    return false;
  struct cursor in = cursor_over(buffer_string(&block->bytes), block->bytes.length);
  size_t texts = read_up_to(&in, MAX_BYTES), sites = read_up_to(&in, MAX_BYTES);
  size_t rows = read_up_to(&in, MAX_BYTES);
  while (block->texts.count < texts && !in.failed)
    VECTOR_PUSH(&block->texts, cursor_string(&in));
  while (block->sites.count < sites && !in.failed) {
    struct code_site site = {.parent = read_up_to(&in, block->sites.count)};
    site.callee = read_up_to(&in, texts);
    site.file = read_up_to(&in, texts);
    site.line = read_up_to(&in, UINT32_MAX);
    in.failed |= !site.callee;
    VECTOR_PUSH(&block->sites, site);
  }
  for (uint64_t function = 0; block->rows.count < rows && !in.failed;) {
    struct code_row row = {.function = (int64_t)(function ^= cursor_varint(&in))};
    row.site = read_up_to(&in, sites);
    row.file = read_up_to(&in, texts);
    row.line = read_up_to(&in, row.file ? UINT32_MAX : CODE_PADDING);
    row.bytes = read_up_to(&in, UINT32_MAX);
    VECTOR_PUSH(&block->rows, row);
  }
  return !in.failed && !cursor_left(&in);
}

void code_block_free(struct code_block *block) {
  VECTOR_FREE(&block->texts);
  VECTOR_FREE(&block->sites);
  VECTOR_FREE(&block->rows);
  buffer_free(&block->bytes);
}
