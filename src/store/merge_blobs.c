// The rows that a merge cannot simply copy: most have ids inside a blob.
#include "store/merge_state.h"

// The column must be one of the table's.
static struct value *cell(struct merger *merger, const char *column) {
  size_t i = 0;
  while (strcmp(merger->plan->columns[i], column) != 0)
    i++;
  return &merger->row[i];
}

static struct slice bytes_of(const struct value *value) {
  return value->type == VALUE_BLOB ? (struct slice){value->text, value->length} : slice_of("");
}

static bool damaged(struct merger *merger, const char *what) {
  struct error cause;
  error_set(&cause, "a block of %s is damaged; record the build again", what);
  database_fail(merger->source, cause.message);
  return false;
}

// 0 stays 0. False if the recording has no such row.
static bool renumber(const struct merger *merger, enum id_kind kind, int64_t *id) {
  return !*id || (*id = merge_id(merger, kind, *id));
}

// A pass's totals start at 0, and are added up again from the blocks that are copied.
bool merge_adjust_pass(struct merger *merger) {
  *cell(merger, "self_ns") = *cell(merger, "runs") = value_integer(0);
  VECTOR_PUSH(&merger->store->pass_changes, (struct pass_change){0});
  return true;
}

static bool rewrite_pairs(struct merger *merger, const struct block *block) {
  enum { AT_ONCE = 256 };
  struct pass_change *changes = merger->store->pass_changes.items;
  for (size_t next = 0; next < block->row_count;) {
    struct pair_record pairs[AT_ONCE];
    int64_t function = block_row(block, next)[BLOCK_FUNCTION];
    size_t count = 0;
    for (; next < block->row_count && count < AT_ONCE; next++) {
      const int64_t *row = block_row(block, next);
      if (row[BLOCK_FUNCTION] != function)
        break;
      int64_t pass = merge_id(merger, ID_PASS, row[BLOCK_PASS]);
      if (!pass)
        return false;
      changes[pass].self_ns += (uint64_t)row[BLOCK_NS];
      changes[pass].runs += (uint64_t)row[PAIR_RUNS];
      pairs[count++] = (struct pair_record){pass, row[BLOCK_NS], row[PAIR_RUNS]};
    }
    if (!renumber(merger, ID_FUNCTION, &function))
      return false;
    block_add_pairs(&merger->writer, function, pairs, count);
  }
  return true;
}

static bool rewrite_span(struct merger *merger, const int64_t *row) {
  struct span_record span = {row[BLOCK_FUNCTION], row[BLOCK_PASS], row[SPAN_START_NS],
                             row[SPAN_WALL_NS],   row[BLOCK_NS],   row[SPAN_DEPTH],
                             row[SPAN_THREAD]};
  bool known =
      renumber(merger, ID_FUNCTION, &span.function) && renumber(merger, ID_PASS, &span.pass);
  block_add_span(&merger->writer, &span);
  return known;
}

static bool rewrite_frontend(struct merger *merger, const int64_t *row) {
  struct frontend_record record = {row[FRONTEND_NAME], row[FRONTEND_PARENT], row[BLOCK_NS],
                                   row[FRONTEND_COUNT], row[FRONTEND_SELF_NS]};
  bool known = renumber(merger, ID_FRONTEND_NAME, &record.name) &&
               renumber(merger, ID_FRONTEND_NAME, &record.parent);
  block_add_frontend(&merger->writer, &record);
  return known;
}

// This stores the renumbered block, and returns false so that the original row is not copied.
bool merge_adjust_block(struct merger *merger) {
  int64_t kind = cell(merger, "kind")->integer;
  if (kind < 0 || kind >= BLOCK_KINDS)
    return damaged(merger, "times");
  struct block *block = &merger->blocks[kind];
  struct slice data = bytes_of(cell(merger, "data"));
  merger->writer.kind = block->kind = (enum block_kind)kind;
  bool whole = block_decode(block, data.bytes, data.length, cell(merger, "row_count")->integer);
  if (kind == BLOCK_PAIRS)
    whole = whole && rewrite_pairs(merger, block);
  for (size_t i = 0; whole && kind != BLOCK_PAIRS && i < block->row_count; i++)
    whole = (kind == BLOCK_SPANS ? rewrite_span : rewrite_frontend)(merger, block_row(block, i));
  if (!whole)
    return damaged(merger, "times");
  block_store(&merger->writer, &merger->store->database, cell(merger, "module_id")->integer);
  return false;
}

static bool rewrite_ids(struct merger *merger, const char *column, enum id_kind kind,
                        struct buffer *out) {
  struct slice list = bytes_of(cell(merger, column));
  struct cursor ids = cursor_over(list.bytes, list.length);
  out->length = 0;
  while (cursor_left(&ids) && !ids.failed) {
    int64_t id = (int64_t)cursor_varint(&ids);
    ids.failed |= !renumber(merger, kind, &id);
    buffer_append_varint(out, (uint64_t)id);
  }
  *cell(merger, column) = value_bytes(out);
  return !ids.failed;
}

// The remarks are unpacked only to check them: one bad block would fail queries on the whole merge.
bool merge_adjust_remarks(struct merger *merger) {
  return (packer_unpack(&merger->store->packer, bytes_of(cell(merger, "data")),
                        REMARK_BLOCK_MAX_BYTES, &merger->blobs[0]) &&
          rewrite_ids(merger, "functions", ID_FUNCTION, &merger->blobs[0]) &&
          rewrite_ids(merger, "files", ID_FILE, &merger->blobs[1])) ||
         damaged(merger, "remarks");
}

bool merge_adjust_code(struct merger *merger) {
  struct packer *packer = &merger->store->packer;
  if (!code_block_decode(packer, bytes_of(cell(merger, "data")), &merger->code))
    return damaged(merger, "code bytes");
  VECTOR_FOR_EACH(row, &merger->code.rows)
    if (!renumber(merger, ID_FUNCTION, &row->function))
      return damaged(merger, "code bytes");
  code_block_encode(packer, &merger->code, &merger->blobs[0]);
  *cell(merger, "data") = value_bytes(&merger->blobs[0]);
  return true;
}

bool merge_adjust_history(struct merger *merger) {
  struct packer *packer = &merger->store->packer;
  SCOPED(history_list) list = {0};
  bool whole = history_decode(packer, bytes_of(cell(merger, "steps")), &merger->blobs[0], &list);
  VECTOR_FOR_EACH(entry, &list.entries)
    whole = whole && renumber(merger, ID_PASS, &entry->pass);
  if (whole) {
    history_encode_steps(packer, &list, &merger->blobs[1]);
    *cell(merger, "steps") = value_bytes(&merger->blobs[1]);
  }
  return whole || damaged(merger, "IR");
}

// Keeps the first text of each source file, and notes files whose texts differ. Equal texts
// compress to equal bytes, so they are compared without unpacking.
bool merge_adjust_source(struct merger *merger) {
  struct store *store = merger->store;
  struct value file = *cell(merger, "file_id"), data = *cell(merger, "data");
  bool has_text = false;
  SQL_FOR_EACH(row, &store->database,
               "SELECT data <> ?, text FROM source JOIN file ON id = file_id WHERE file_id = ?"
               " AND data NOT NULL AND NOT ?",
               data, file, merger->source_is_newer) {
    has_text = true;
    if (column_integer(row, 0) && !merger->first_disputed)
      merger->first_disputed = column_copy(row, 1, &store->arena);
    if (column_integer(row, 0))
      map_add(&merger->disputed_sources, (uint64_t)file.integer);
  }
  if (!has_text)
    SQL_RUN(&store->database, "DELETE FROM source WHERE file_id = ?", file);
  return !has_text && file.type != VALUE_NULL;
}
