// Adding to a store what a replay starts from, and the histories that it or a build has made.
#include "store/state.h"

#include "base/cursor.h"

enum { LARGE_BITCODE_BYTES = 32 << 20 };

int64_t store_add_asset(struct store *store, struct slice bytes) {
  int64_t hash = (int64_t)(map_hash(bytes.bytes, bytes.length, 0) >> 1);
  if (store->options.unwanted & COLLECT_INPUTS ||
      SQL_RUN(&store->database, "SELECT 1 FROM asset WHERE hash = ?", hash))
    return hash;
  SCOPED(buffer) packed = {0};
  packer_pack(&store->packer, bytes, &packed);
  SQL_RUN(&store->database, "INSERT INTO asset VALUES(?, ?)", hash, value_bytes(&packed));
  return hash;
}

void store_use_asset(struct store *store, int64_t hash) {
  if (store->options.unwanted & COLLECT_INPUTS)
    return;
  SQL_RUN(&store->database, "INSERT OR IGNORE INTO asset_use VALUES(?, ?)", store->module, hash);
}

// Returns the size of the packed bitcode, and writes it to `blob` unless that is NULL.
static int pack_in_pieces(struct store *store, const struct input_record *input,
                          sqlite3_blob *blob) {
  SCOPED(buffer) packed = {0};
  int length = 0;
  packer_start_writing(&store->packer, input->bitcode.length);
  for (struct cursor rest = cursor_over(input->bitcode.bytes, input->bitcode.length);
       cursor_left(&rest); length += (int)packed.length) {
    struct cursor piece = cursor_take(&rest, MIN(cursor_left(&rest), 1 << PAGES_PART_BITS));
    pages_visit(input->pages, piece.at);
    packer_write(&store->packer, cursor_slice(&piece), !cursor_left(&rest), &packed);
    if (blob && sqlite3_blob_write(blob, packed.bytes, (int)packed.length, length) != SQLITE_OK)
      database_fail(&store->database, NULL);
  }
  return length;
}

// The bitcode of a whole program is too large to hold. SQLite takes a value in pieces only if it
// knows the size, so this packs it twice.
static void add_large_bitcode(struct store *store, const struct input_record *input, int64_t row) {
  struct database *database = &store->database;
  SQL_RUN(database, "UPDATE input SET bitcode = zeroblob(?) WHERE rowid = ?",
          pack_in_pieces(store, input, NULL), row);
  sqlite3_blob *blob = NULL;
  if (sqlite3_blob_open(database->handle, "main", "input", "bitcode", row, true, &blob) !=
      SQLITE_OK)
    database_fail(database, NULL);
  else if (!database->failed)
    pack_in_pieces(store, input, blob);
  sqlite3_blob_close(blob);
}

void store_add_input(struct store *store, const struct input_record *input) {
  if (store->options.unwanted & COLLECT_INPUTS)
    return;
  SCOPED(buffer) recipe = {0}, bitcode = {0};
  packer_pack(&store->packer, input->recipe, &recipe);
  bool is_large = input->bitcode.bytes && input->bitcode.length > LARGE_BITCODE_BYTES;
  if (input->bitcode.bytes && !is_large)
    packer_pack(&store->packer, input->bitcode, &bitcode);
  int64_t row =
      SQL_INSERT(&store->database, "INSERT INTO input VALUES(?, ?, ?, ?, ?, ?)", store->module,
                 store->stage.stage,
                 value_count(input->bitcode.bytes ? (int64_t)input->bitcode.length : UNKNOWN),
                 value_bytes(&recipe), value_blob(input->digests.bytes, input->digests.length),
                 bitcode.length ? value_bytes(&bitcode) : (struct value){0});
  if (is_large)
    add_large_bitcode(store, input, row);
}

void store_add_history(struct store *store, int64_t function, const struct history_list *list) {
  if (store->options.unwanted & COLLECT_IR)
    return;
  SCOPED(buffer) steps = {0}, texts = {0};
  history_encode(&store->packer, list, &steps, &texts);
  SQL_RUN(&store->database, "INSERT INTO history VALUES(?, ?, ?, ?, ?)", store->module, function,
          store->stage.stage, value_bytes(&steps), value_bytes(&texts));
}
