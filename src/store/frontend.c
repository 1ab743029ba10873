// Adding the front end's times to a store.
#include "store/state.h"

int64_t store_add_frontend_name(struct store *store, const char *text) {
  if (store->options.unwanted & COLLECT_FRONTEND)
    return 1;
  return store_intern(store, &store->frontend_names, "INSERT INTO frontend_name VALUES(NULL, ?)",
                      text);
}

void store_add_frontend(struct store *store, int64_t process, const struct frontend_times *times) {
  struct database *database = &store->database;
  int64_t module = SQL_RUN(database, "SELECT min(id) FROM module WHERE process_id = ?", process);
  if (!module || store->options.unwanted & COLLECT_FRONTEND ||
      SQL_RUN(database, "SELECT 1 FROM frontend WHERE module_id = ?", module))
    return;
  int64_t self_ns[FRONTEND_KINDS] = {0};
  for (int kind = 0; kind < FRONTEND_KINDS; kind++) {
    SCOPED(block_writer) writer = {.kind = block_kind_of((enum frontend_kind)kind)};
    VECTOR_FOR_EACH(row, &times->rows[kind]) {
      if (writer.row_count == BLOCK_MAX_ROWS)
        block_store(&writer, database, module);
      block_add_frontend(&writer, row);
      add_wrapping(&self_ns[kind], row->self_ns);
    }
    block_store(&writer, database, module);
  }
  SQL_RUN(database, "INSERT INTO frontend VALUES(?1, max(?2, ?3 + ?4), ?3, ?4)", module,
          times->total_ns, self_ns[FRONTEND_HEADERS], self_ns[FRONTEND_INSTANTIATIONS]);
}

// Only the rows' names are looked at, since every parent is also the name of another row.
void store_drop_unused_frontend_names(struct store *store) {
  struct database *database = &store->database;
  SCOPED(map) used = {0};
  SCOPED(block) block = {.kind = BLOCK_HEADERS};
  SQL_FOR_EACH(row, database, "SELECT id FROM block WHERE kind >= ?", BLOCK_HEADERS) {
    block_load(&block, database, column_integer(row, 0));
    for (size_t i = 0; i < block.row_count; i++)
      map_add(&used, (uint64_t)block_row(&block, i)[FRONTEND_NAME]);
  }
  MAP_FOR_EACH(name, &store->frontend_names)
    if (!map_get(&used, name->value))
      SQL_RUN(database, "DELETE FROM frontend_name WHERE id = ?", name->value);
}
