#include "store/reference_block.h"

#include "store/state.h"

enum { MAX_BYTES = 1 << 30 };

void store_add_references(struct store *store, const struct reference_block *block) {
  SCOPED(buffer) plain = {0};
  buffer_append_varint(&plain, block->files.count);
  VECTOR_FOR_EACH(file, &block->files) {
    buffer_append_varint(&plain, file->standing);
    buffer_append(&plain, file->path, strlen(file->path) + 1);
  }
  buffer_append(&plain, block->references.at, cursor_left(&block->references));
  if (plain.length > MAX_BYTES)
    return;
  packer_pack(&store->packer, buffer_slice(&plain), &store->text);
  SQL_RUN(&store->database, "INSERT INTO reference_block VALUES(?, ?)", store->module,
          value_bytes(&store->text));
}

bool reference_block_decode(struct packer *packer, struct slice packed,
                            struct reference_block *block) {
  block->files.count = 0;
  if (!packer_unpack(packer, packed, MAX_BYTES, &block->bytes))
    return false;
  struct cursor in = cursor_over(buffer_string(&block->bytes), block->bytes.length);
  for (uint64_t count = cursor_varint(&in); block->files.count < count && !in.failed;) {
    bool is_system = cursor_varint(&in) == SOURCE_SYSTEM;
    VECTOR_PUSH(
        &block->files,
        (struct referring_file){cursor_string(&in), is_system ? SOURCE_SYSTEM : SOURCE_ORDINARY});
  }
  block->references = in;
  return !in.failed && cursor_left(&in) % sizeof(struct log_reference) == 0;
}

bool reference_block_next(struct reference_block *block, struct log_reference *reference) {
  cursor_read(&block->references, reference, sizeof *reference);
  if (reference->file > block->files.count)
    reference->file = reference->line = 0;
  return !block->references.failed;
}

void reference_block_free(struct reference_block *block) {
  VECTOR_FREE(&block->files);
  buffer_free(&block->bytes);
}
