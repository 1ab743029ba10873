#include "ingest/log_stage.h"

_Static_assert((int)LOG_NO_LOCATION == (int)CODE_NO_LOCATION && (int)LOG_PADDING == CODE_PADDING,
               "lines without a file are stored as they are logged");

// The stage's files come first among the texts, so that they keep their numbers.
static void add_sites(struct code_block *block, const struct logged_stage *stage,
                      const struct stage_files *files) {
  SCOPED(map) numbers = {0};
  for (size_t i = 1; i < files->count; i++)
    VECTOR_PUSH(&block->texts, files->paths[i].bytes);
  VECTOR_FOR_EACH(site, &stage->sites) {
    uint64_t callee =
        VECTOR_INTERN(&block->texts, &numbers, map_hash_string(site->callee, 0), site->callee);
    VECTOR_PUSH(&block->sites, (struct code_site){site->head.parent, (uint32_t)callee,
                                                  site->head.file, site->head.line});
  }
}

// The scheduler leaves each line in many pieces, which become one row.
static void add_function(struct code_block *block, struct map *rows, int64_t function,
                         struct cursor lines) {
  while (cursor_left(&lines)) {
    struct log_code_line line = CURSOR_READ(&lines, struct log_code_line);
    uint64_t key = map_hash(&line, offsetof(struct log_code_line, bytes), (uint64_t)function);
    struct code_row *row = VECTOR_FIND_OR_PUSH(
        &block->rows, rows, key, (struct code_row){function, line.site, line.file, line.line, 0});
    row->bytes += line.bytes;
  }
}

void log_code_store(struct store *store, const struct logged_stage *stage,
                    const struct stage_files *files, const int64_t *function_ids) {
  if (!stage->code.count)
    return;
  SCOPED(code_block) block = {0};
  SCOPED(map) rows = {0};
  add_sites(&block, stage, files);
  VECTOR_FOR_EACH(code, &stage->code)
    add_function(&block, &rows, function_ids[code->unit - 1], code->lines);
  store_add_code(store, &block);
}

void log_code_store_object_size(struct store *store, const struct logged_stage *stage) {
  const struct log_object_size *size = &stage->object_size;
  if (stage->has_object_size)
    store_add_object_size(
        store, &(struct object_size){(int64_t)size->code_bytes, (int64_t)size->read_only_bytes,
                                     (int64_t)size->data_bytes, (int64_t)size->bss_bytes});
}
