// Adding remarks and source files to a store.
#include "store/state.h"

int64_t store_add_source(struct store *store, const char *path, enum source_standing standing,
                         struct slice text) {
  if (!(~store->options.unwanted & (COLLECT_REMARKS | COLLECT_INPUTS | COLLECT_BYTES | COLLECT_IR)))
    return 0;
  int64_t id = store_intern_file(store, path);
  SCOPED(buffer) packed = {0};
  if (text.bytes)
    packer_pack(&store->packer, text, &packed);
  SQL_RUN(&store->database, "INSERT OR REPLACE INTO source VALUES(?, ?, ?, ?)", id, standing,
          value_count(text.bytes ? (int64_t)text.length : UNKNOWN),
          text.bytes ? value_bytes(&packed) : (struct value){0});
  return id;
}

void store_add_remarks(struct store *store, const struct remark_batch *batch,
                       const int64_t *file_ids) {
  if (store->options.unwanted & COLLECT_REMARKS)
    return;
  SCOPED(buffer) functions = {0}, files = {0};
  VECTOR_FOR_EACH(symbol, &batch->symbols)
    buffer_append_varint(&functions, (uint64_t)store_find_function(store, *symbol));
  for (size_t i = 0; i < batch->files.count; i++)
    buffer_append_varint(&files, (uint64_t)file_ids[i]);
  int64_t block = SQL_INSERT(
      &store->database, "INSERT INTO remark_block VALUES(NULL, ?, ?, ?, ?, ?)", store->module,
      batch->row_count, value_bytes(&functions), value_bytes(&files), value_bytes(&batch->data));
  for (size_t i = 0; i < batch->files.count; i++)
    SQL_RUN(&store->database, "INSERT OR IGNORE INTO remark_file VALUES(?, ?)", file_ids[i], block);
}

void store_note_unlocated(struct store *store, const char *advice) {
  if (store->options.unwanted & COLLECT_REMARKS)
    return;
  SQL_RUN(&store->database, "INSERT OR IGNORE INTO unlocated VALUES(?, ?)", store->module, advice);
}

void store_note_remark_filter(struct store *store, const char *options) {
  SQL_RUN(&store->database, "INSERT INTO remark_filter VALUES(?, ?)", store->run, options);
}
