// A digest has functions of one module with consecutive ids. Each is its flags, the hash of its
// name, its key if HAS_OWN_KEY, and the numbers in the order of add_row().
#include "store/function_rows.h"

#include "names/names.h"

// The bits below these are the linkage. Without HAS_OWN_KEY, the key follows from the name.
enum { IS_GENERIC = 8, HAS_KEY = 16, HAS_OWN_KEY = 32 };

// So that a digest of a huge module stays small.
enum { MOST_ROWS = 65536 };

#define FUNCTION_ROWS                                                                              \
  "SELECT f.id, module_id, s.template_id, file_id, self_ns, instructions_before, blocks_before,"   \
  " instructions_after, blocks_after, code_bytes, s.text, linkage,"                                \
  " iif(cycle_size = 0, iif(origin_id IS NULL, s.id, o.id), NULL),"                                \
  " iif(origin_id IS NULL, s.template_id, o.template_id), g.name, o.text FROM function f"          \
  " LEFT JOIN symbol s ON s.id = f.symbol_id LEFT JOIN symbol o ON o.id = origin_id"               \
  " LEFT JOIN given_name g ON g.symbol_id = f.symbol_id"

uint64_t function_key(struct buffer *scratch, const char *symbol) {
  scratch->length = 0;
  names_stable_key(scratch, symbol, NULL);
  return map_hash_string(buffer_string(scratch), 0) | 1;
}

static bool next_in_table(struct function_rows *rows) {
  enum { SYMBOL = 10, LINKAGE, EARLIER_ID, EARLIER_TEMPLATE, GIVEN_NAME, ORIGIN };
  sqlite3_stmt *row = rows->query;
  if (!database_next(rows->database, row))
    return false;
  uint64_t earlier = (uint64_t)column_integer(row, EARLIER_ID);
  bool has_linkage = sqlite3_column_type(row, LINKAGE) != SQLITE_NULL &&
                     (uint64_t)column_integer(row, LINKAGE) < STORE_UNSEEN;
  rows->row = (struct function_row){
      column_integer(row, 0),
      column_integer(row, 1),
      column_integer(row, 2),
      column_integer(row, 3),
      column_integer(row, 4),
      column_integer(row, 5),
      column_integer(row, 6),
      column_integer(row, 7),
      column_integer(row, 8),
      column_integer(row, 9),
      column_hash(row, SYMBOL),
      .linkage = has_linkage ? (enum store_linkage)column_integer(row, LINKAGE) : STORE_UNSEEN,
      .is_generic = earlier && column_integer(row, EARLIER_TEMPLATE)};
  if (earlier && rows->keys)
    rows->row.key = MAP_CACHED(
        rows->keys, earlier,
        function_key(&rows->scratch, column_text(row, column_text(row, GIVEN_NAME)[0] ? GIVEN_NAME
                                                      : column_text(row, ORIGIN)[0]   ? ORIGIN
                                                                                      : SYMBOL)));
  return true;
}

static bool next_in_digest(struct function_rows *rows) {
  struct digest *digest = &rows->digest;
  struct function_row *row = &rows->row;
  add_wrapping(&row->id, 1);
  while (!digest_has_more(digest)) {
    if (!digest_next(digest))
      return false;
    row->id = digest->number;
    row->module = digest->module;
  }
  uint64_t flags = digest_number(digest);
  row->linkage = (enum store_linkage)MIN(flags % IS_GENERIC, STORE_UNSEEN);
  row->is_generic = flags & IS_GENERIC;
  row->name = digest_hash(digest);
  row->key = flags & HAS_OWN_KEY ? digest_hash(digest) : flags & HAS_KEY ? row->name | 1 : 0;
  row->template = (int64_t)digest_number(digest);
  row->file = (int64_t)digest_number(digest);
  row->self_ns = (int64_t)digest_number(digest);
  row->ir_before = (int64_t)digest_number(digest);
  row->blocks_before = (int64_t)digest_number(digest);
  row->ir_after = (int64_t)digest_number(digest);
  row->blocks_after = (int64_t)digest_number(digest);
  row->code_bytes = (int64_t)digest_number(digest);
  return !digest->data.failed || digest_check(digest);
}

bool function_rows_next(struct function_rows *rows) {
  if (!rows->has_begun && digests_exist(rows->database))
    rows->digest = (struct digest){rows->database, .kind = DIGEST_FUNCTIONS};
  else if (!rows->has_begun)
    rows->query = SQL_ROWS(rows->database, FUNCTION_ROWS " WHERE NOT ? OR code_bytes > 0",
                           rows->only_with_code);
  rows->has_begun = true;
  while (rows->digest.database ? next_in_digest(rows) : next_in_table(rows))
    if (!rows->only_with_code || rows->row.code_bytes > 0)
      return true;
  buffer_free(&rows->scratch);
  return false;
}

static void add_row(struct digest_update *update, const struct function_row *row) {
  bool has_own_key = row->key && row->key != (row->name | 1);
  digest_add_number(update, row->linkage | (row->is_generic ? IS_GENERIC : 0) |
                                (row->key ? HAS_KEY : 0) | (has_own_key ? HAS_OWN_KEY : 0));
  digest_add_hash(update, row->name);
  if (has_own_key)
    digest_add_hash(update, row->key);
  DIGEST_ADD_NUMBERS(update, row->template, row->file, row->self_ns, row->ir_before,
                     row->blocks_before, row->ir_after, row->blocks_after, row->code_bytes);
}

void function_rows_make(struct digest_update *update) {
  VECTOR_FOR_EACH(module, &update->plan->modules) {
    SCOPED(map) keys = {0};
    struct function_rows rows = {
        update->database, &keys, .has_begun = true,
        .query = SQL_ROWS(update->database, FUNCTION_ROWS " WHERE module_id = ? ORDER BY f.id",
                          *module)};
    uint64_t first = 0, count = 0;
    while (function_rows_next(&rows)) {
      if (count && ((uint64_t)rows.row.id != first + count || count == MOST_ROWS)) {
        digest_store(update, DIGEST_FUNCTIONS, (int64_t)first, *module);
        count = 0;
      }
      if (!count++)
        first = (uint64_t)rows.row.id;
      add_row(update, &rows.row);
    }
    if (count)
      digest_store(update, DIGEST_FUNCTIONS, (int64_t)first, *module);
  }
}
