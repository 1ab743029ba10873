// The totals of each pass over the whole recording, which spare `top --by pass` a scan of all
// blocks.
#include "store/state.h"

struct total {
  int64_t self_ns, runs;
};

void store_total_passes(struct store *store, const char *query, int64_t sign) {
  struct database *database = &store->database;
  uint64_t count = (uint64_t)SQL_RUN(database, "SELECT count(*) FROM pass") + 1; // ids are dense
  struct total *totals = memory_allocate(count, sizeof *totals);
  struct block *block = &store->pairs;
  sqlite3_stmt *ids = SQL_ROWS(database, query, value_integer(store->run));
  while (database_next(database, ids)) {
    block_load(block, database, column_integer(ids, 0));
    for (size_t i = 0; i < block->row_count; i++) {
      const int64_t *row = block_row(block, i);
      if ((uint64_t)row[BLOCK_PASS] < count) {
        add_wrapping(&totals[row[BLOCK_PASS]].self_ns, row[BLOCK_NS]);
        add_wrapping(&totals[row[BLOCK_PASS]].runs, row[PAIR_RUNS]);
      }
    }
  }
  block->row_count = 0;
  for (uint64_t pass = 1; pass < count; pass++)
    SQL_RUN(database,
            "UPDATE pass SET self_ns = self_ns + ?1 * ?2, runs = runs + ?1 * ?3 WHERE id = ?4",
            value_integer(sign), value_integer(totals[pass].self_ns),
            value_integer(totals[pass].runs), value_unsigned(pass));
  free(totals);
}
