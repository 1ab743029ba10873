#include "ingest/log_code.h"

_Static_assert((int)LOG_NO_LOCATION == (int)CODE_NO_LOCATION && (int)LOG_PADDING == CODE_PADDING,
               "lines without a file are stored as they are logged");

// The stage's files come first among the texts, so that they keep their numbers.
static void add_sites(struct code_block *block, const struct logged_stage *stage,
                      const struct stage_files *files) {
  struct map numbers = {0};
  for (size_t i = 1; i < files->count; i++)
    VECTOR_PUSH(&block->texts, files->paths[i].bytes);
  VECTOR_FOR_EACH(site, &stage->sites) {
    uint64_t key = map_hash_string(site->callee, 0);
    if (!map_get(&numbers, key)) {
      VECTOR_PUSH(&block->texts, site->callee);
      map_put(&numbers, key, block->texts.count);
    }
    VECTOR_PUSH(&block->sites,
                (struct code_site){site->head.parent, (uint32_t)map_get(&numbers, key),
                                   site->head.file, site->head.line});
  }
  map_free(&numbers);
}

// The scheduler leaves each line in many pieces, which become one row.
static void add_function(struct code_block *block, struct map *rows, int64_t function,
                         struct cursor lines) {
  while (cursor_left(&lines)) {
    struct log_code_line line;
    cursor_read(&lines, &line, sizeof line);
    uint64_t key = map_hash(&line, offsetof(struct log_code_line, bytes), (uint64_t)function);
    uint64_t number = map_get(rows, key);
    if (number) {
      block->rows.items[number - 1].bytes += line.bytes;
    } else {
      VECTOR_PUSH(&block->rows,
                  (struct code_row){function, line.site, line.file, line.line, line.bytes});
      map_put(rows, key, block->rows.count);
    }
  }
}

void log_code_store(struct store *store, const struct logged_stage *stage,
                    const struct stage_files *files, const int64_t *function_ids) {
  if (!stage->code.count)
    return;
  struct code_block block = {0};
  struct map rows = {0};
  add_sites(&block, stage, files);
  VECTOR_FOR_EACH(code, &stage->code)
    add_function(&block, &rows, function_ids[code->unit - 1], code->lines);
  store_add_code(store, &block);
  map_free(&rows);
  code_block_free(&block);
}

void log_code_store_object_size(struct store *store, const struct logged_stage *stage) {
  const struct log_object_size *size = &stage->object_size;
  if (stage->has_object_size)
    store_add_object_size(
        store, &(struct object_size){(int64_t)size->code_bytes, (int64_t)size->read_only_bytes,
                                     (int64_t)size->data_bytes, (int64_t)size->bss_bytes});
}
