// The totals of each pass over the whole recording, which spare `top --by pass` a scan of all
// blocks.
#include "store/state.h"

void store_count_blocks(struct store *store, const char *query, int64_t sign) {
  struct database *database = &store->database;
  SCOPED(block) block = {.kind = BLOCK_PAIRS};
  SQL_FOR_EACH(ids, database, query, store->run) {
    block_load(&block, database, column_integer(ids, 0));
    for (size_t i = 0; i < block.row_count; i++) {
      const int64_t *row = block_row(&block, i);
      if ((uint64_t)row[BLOCK_PASS] >= store->pass_changes.count)
        continue;
      struct pass_change *change = &store->pass_changes.items[row[BLOCK_PASS]];
      change->self_ns += (uint64_t)sign * (uint64_t)row[BLOCK_NS];
      change->runs += (uint64_t)sign * (uint64_t)row[PAIR_RUNS];
    }
  }
}

void store_save_pass_changes(struct store *store) {
  for (size_t pass = 1; pass < store->pass_changes.count; pass++)
    SQL_RUN(&store->database, "UPDATE pass SET self_ns = self_ns + ?, runs = runs + ? WHERE id = ?",
            store->pass_changes.items[pass].self_ns, store->pass_changes.items[pass].runs, pass);
}
