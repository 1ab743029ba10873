// An input is the plain content of a block, and its first byte says of which kind. It is packed and
// checksummed here, since no mutation would get past that.
#include "fuzz.h"

#include "formats/ir_rows.h"
#include "store/block.h"

static struct packer packer;

static void decode_times(enum block_kind kind, struct cursor input) {
  struct block_writer writer = {.kind = kind};
  struct block block = {.kind = kind};
  int64_t row_count = (int64_t)cursor_varint(&input);
  struct cursor labels = cursor_take(&input, cursor_varint(&input));
  buffer_append(&writer.labels, labels.at, cursor_left(&labels));
  buffer_append(&writer.times, input.at, cursor_left(&input));
  block_encode(&writer);
  if (block_decode(&block, writer.bytes.bytes, writer.bytes.length, row_count) &&
      block.row_count != (size_t)row_count)
    abort();
  block_free(&block);
  block_writer_free(&writer);
}

static void decode_remarks(struct slice packed) {
  struct remark_block block = {0};
  struct stored_remark remark;
  bool is_whole = remark_block_decode(&block, &packer, packed, slice_of("\1\2"), slice_of("\3"));
  while (is_whole && remark_block_next(&block, &remark)) {
    if (remark.name >= block.texts.count || remark.function >= block.functions.count)
      abort();
    for (int has_key = 1; has_key >= 0; has_key--)
      for (size_t count = remark_block_count(&remark.details); count; count--) {
        struct stored_detail detail = remark_block_detail(&block, &remark.details, has_key);
        struct slice text = block.texts.items[detail.value];
        if (text.bytes[text.length] || detail.place.file >= block.files.count)
          abort();
      }
  }
  remark_block_free(&block);
}

static void decode_code(struct slice packed) {
  struct code_block block = {0};
  if (code_block_decode(&packer, packed, &block))
    VECTOR_FOR_EACH(row, &block.rows)
      for (uint32_t site = row->site; site; site = block.sites.items[site - 1].parent)
        if (strlen(code_block_text(&block, block.sites.items[site - 1].callee)) >=
            block.bytes.length)
          abort();
  code_block_free(&block);
}

static void decode_history(struct slice packed) {
  struct history_list list = {0};
  struct buffer bytes = {0};
  if (history_decode(&packer, packed, &bytes, &list))
    VECTOR_FOR_EACH(entry, &list.entries)
      if (strlen(entry->inlined) >= bytes.length || entry->text.length > HISTORY_MAX_TEXT)
        abort();
  history_list_free(&list);
  buffer_free(&bytes);
}

static void decode_rows(struct slice packed) {
  enum { LIMIT = 1 << 16 };
  struct ir_rows rows = {0};
  struct buffer changes = {0}, text = {0}, marks = {0};
  if (packer_unpack(&packer, packed, SIZE_MAX, &changes) &&
      ir_rows_apply(&rows, buffer_slice(&changes))) {
    ir_rows_differ(&rows, changes.length % 2, LIMIT);
    if (ir_rows_print(&rows, LIMIT, &text, &marks) && strlen(buffer_string(&text)) > LIMIT)
      abort();
  }
  ir_rows_free(&rows);
  buffer_free(&changes);
  buffer_free(&text);
  buffer_free(&marks);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  static void (*const decoders[])(struct slice) = {decode_remarks, decode_code, decode_history,
                                                   decode_rows};
  static struct buffer packed;
  if (!length)
    return 0;
  size_t kind = bytes[0] % (BLOCK_KINDS + COUNT_OF(decoders));
  if (kind < BLOCK_KINDS) {
    decode_times((enum block_kind)kind, cursor_over(bytes + 1, length - 1));
  } else {
    packer_pack(&packer, (struct slice){(const char *)bytes + 1, length - 1}, &packed);
    decoders[kind - BLOCK_KINDS]((struct slice){packed.bytes, packed.length});
  }
  return 0;
}
