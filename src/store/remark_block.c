#include "store/remark_block.h"

#define INLINE static inline __attribute__((always_inline))

enum { PLACE_BYTES = 3 * VARINT_MAX_BYTES, DETAIL_BYTES = 2 * VARINT_MAX_BYTES + PLACE_BYTES };

static __attribute__((noinline)) uint64_t add_text(struct remark_builder *builder, uint64_t key,
                                                   struct slice text) {
  size_t length = text.length ? strnlen(text.bytes, text.length) : 0;
  buffer_append_varint(&builder->texts, length);
  buffer_append(&builder->texts, text.bytes, length);
  buffer_append_byte(&builder->texts, '\0');
  map_put(&builder->text_numbers, key, builder->text_numbers.count + 1);
  return builder->text_numbers.count;
}

INLINE uint64_t load(const char *at, size_t bytes) {
  uint64_t word = 0;
  memcpy(&word, at, bytes);
  return word;
}

// This is the inner loop of `import` and `record`, and most texts are short. Two words, which may
// overlap, hold all of such a text, and one wide multiplication mixes them.
INLINE uint64_t hash_text(struct slice text) {
  const char *bytes = text.bytes;
  size_t length = text.length;
  uint64_t first = 0, last = 0;
  if (length > 16)
    return map_hash(bytes, length, 0);
  if (length >= 8) {
    first = load(bytes, 8);
    last = load(bytes + length - 8, 8);
  } else if (length >= 4) {
    first = load(bytes, 4);
    last = load(bytes + length - 4, 4);
  } else if (length) {
    first = load(bytes, 1) | load(bytes + length / 2, 1) << 8;
    last = load(bytes + length - 1, 1);
  }
  __uint128_t product = (__uint128_t)(first ^ 0x9e3779b97f4a7c15U) * (last ^ 0xc2b2ae3d27d4eb4fU);
  return ((uint64_t)product ^ (uint64_t)(product >> 64)) + length;
}

INLINE unsigned char *write_text(struct remark_builder *builder, unsigned char *out,
                                 struct slice text) {
  uint64_t key = hash_text(text), number = map_get(&builder->text_numbers, key);
  return varint_write(out, (number ? number : add_text(builder, key, text)) - 1);
}

static __attribute__((noinline)) uint64_t add_name(struct remark_builder *builder,
                                                   struct map *numbers, string_list *names,
                                                   uint64_t key, struct slice name) {
  return VECTOR_INTERN(names, numbers, key,
                       arena_copy(&builder->batch.arena, name.bytes, name.length));
}

INLINE uint64_t number_in(struct remark_builder *builder, struct map *numbers, string_list *names,
                          struct slice name) {
  uint64_t key = hash_text(name), number = map_get(numbers, key);
  return number ? number : add_name(builder, numbers, names, key, name);
}

INLINE unsigned char *write_place(struct remark_builder *builder, unsigned char *out,
                                  const struct remark_place *place) {
  if (!place->file.bytes)
    return varint_write(out, 0);
  out = varint_write(
      out, number_in(builder, &builder->file_numbers, &builder->batch.files, place->file));
  return varint_write(varint_write(out, place->line), place->column);
}

static __attribute__((noinline)) unsigned char *
write_new_argument(struct remark_builder *builder, unsigned char *start,
                   const struct remark_argument *argument, uint32_t id) {
  unsigned char *out =
      write_text(builder, write_text(builder, start, argument->key), argument->value);
  while (builder->arguments.count <= id)
    VECTOR_PUSH(&builder->arguments, (struct encoded_argument){0});
  struct encoded_argument *encoded = &builder->arguments.items[id];
  if ((size_t)(out - start) <= sizeof encoded->bytes) {
    memcpy(encoded->bytes, start, sizeof encoded->bytes);
    encoded->length = (unsigned char)(out - start);
  }
  return out;
}

INLINE unsigned char *write_argument(struct remark_builder *builder, unsigned char *out,
                                     const struct remark_argument *argument, uint32_t id) {
  if (id >= builder->arguments.count || !builder->arguments.items[id].length)
    return write_new_argument(builder, out, argument, id);
  const struct encoded_argument *encoded = &builder->arguments.items[id];
  size_t length = encoded->length;
  memcpy(out, encoded, sizeof *encoded); // one word; what is past `length` will be overwritten
  return out + length;
}

// Leaves them in `builder->details`.
static size_t write_details(struct remark_builder *builder, const struct remark *remark) {
  size_t most = (remark->argument_count + remark->frame_count + 1) * DETAIL_BYTES;
  unsigned char *start = (unsigned char *)buffer_reserve(&builder->details, most);
  unsigned char *out = varint_write(start, remark->argument_count);
  const struct remark_argument *argument = remark->arguments;
  const uint32_t *id = remark->argument_ids;
  for (size_t left = remark->argument_count; left; left--, argument++) {
    out = id ? write_argument(builder, out, argument, *id++)
             : write_text(builder, write_text(builder, out, argument->key), argument->value);
    out = write_place(builder, out, &argument->place);
  }
  out = varint_write(out, remark->frame_count);
  for (size_t i = 0; i < remark->frame_count; i++)
    out = write_place(builder, write_text(builder, out, remark->frames[i].function),
                      &remark->frames[i].place);
  return (size_t)(out - start);
}

void remark_builder_add(struct remark_builder *builder, const struct remark *remark) {
  struct remark_batch *batch = &builder->batch;
  size_t details = write_details(builder, remark);
  unsigned char *start =
      (unsigned char *)buffer_reserve(&builder->rows, 6 * VARINT_MAX_BYTES + PLACE_BYTES + details);
  unsigned char *out = varint_write(start, remark->type + 8U * remark->has_hotness);
  out = write_text(builder, out, remark->pass);
  out = write_text(builder, out, remark->name);
  out = varint_write(out, remark->symbol.length ? number_in(builder, &builder->symbol_numbers,
                                                            &batch->symbols, remark->symbol)
                                                : 0);
  out = write_place(builder, out, &remark->place);
  if (remark->has_hotness)
    out = varint_write(out, remark->hotness);
  out = mempcpy(varint_write(out, details), builder->details.bytes, details);
  builder->rows.length += (size_t)(out - start);
  batch->row_count++;
  batch->located += remark->place.file.bytes != NULL;
}

struct remark_batch remark_builder_take(struct remark_builder *builder) {
  struct remark_batch batch = builder->batch;
  struct buffer *whole = &builder->details;
  buffer_append_varint(whole, builder->text_numbers.count);
  buffer_append(whole, builder->texts.bytes, builder->texts.length);
  buffer_append(whole, builder->rows.bytes, builder->rows.length);
  packer_pack(&builder->packer, (struct slice){whole->bytes, whole->length}, &batch.data);
  builder->batch = (struct remark_batch){0};
  builder->texts.length = builder->rows.length = whole->length = builder->arguments.count = 0;
  map_free(&builder->text_numbers);
  map_free(&builder->symbol_numbers);
  map_free(&builder->file_numbers);
  return batch;
}

void remark_batch_free(struct remark_batch *batch) {
  VECTOR_FREE(&batch->symbols);
  VECTOR_FREE(&batch->files);
  buffer_free(&batch->data);
  arena_free(&batch->arena);
}

void remark_builder_free(struct remark_builder *builder) {
  remark_batch_free(&builder->batch);
  map_free(&builder->text_numbers);
  map_free(&builder->symbol_numbers);
  map_free(&builder->file_numbers);
  buffer_free(&builder->texts);
  buffer_free(&builder->rows);
  buffer_free(&builder->details);
  VECTOR_FREE(&builder->arguments);
  packer_free(&builder->packer);
}

void remark_block_clear(struct remark_block *block) {
  block->texts.count = block->functions.count = block->files.count = 0;
  block->rows = cursor_over("", 0);
  block->first_row = block->rows.at;
}

bool remark_block_decode(struct remark_block *block, struct packer *packer, struct slice data,
                         struct slice functions, struct slice files) {
  remark_block_clear(block);
  struct cursor function_ids = cursor_over(functions.bytes, functions.length);
  struct cursor file_ids = cursor_over(files.bytes, files.length);
  VECTOR_PUSH(&block->functions, 0);
  VECTOR_PUSH(&block->files, 0);
  while (cursor_left(&function_ids))
    VECTOR_PUSH(&block->functions, (int64_t)cursor_varint(&function_ids));
  while (cursor_left(&file_ids))
    VECTOR_PUSH(&block->files, (int64_t)cursor_varint(&file_ids));
  if (!packer_unpack(packer, data, REMARK_BLOCK_MAX_BYTES, &block->bytes))
    return false;
  memset(buffer_reserve(&block->bytes, REMARK_BLOCK_PADDING), 0, REMARK_BLOCK_PADDING);
  struct cursor rest = cursor_over(block->bytes.bytes, block->bytes.length);
  for (uint64_t count = cursor_varint(&rest); count && !rest.failed; count--) {
    struct cursor text = cursor_take(&rest, cursor_varint(&rest));
    rest.failed |= !cursor_left(&rest) || *rest.at++;
    VECTOR_PUSH(&block->texts, cursor_slice(&text));
  }
  if (rest.failed || !block->texts.count || function_ids.failed || file_ids.failed)
    return false;
  block->rows = rest;
  block->first_row = rest.at;
  return true;
}

void remark_block_free(struct remark_block *block) {
  VECTOR_FREE(&block->texts);
  VECTOR_FREE(&block->functions);
  VECTOR_FREE(&block->files);
  buffer_free(&block->bytes);
}
