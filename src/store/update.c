// `record --update`: dropping what an incremental build has replaced.
#include "store/state.h"

static const char *const deletions[] = {
    "DELETE FROM block WHERE module_id IN replaced",
    "DELETE FROM function WHERE module_id IN replaced",
    "DELETE FROM interruption WHERE module_id IN replaced",
    // A process that keeps some of its modules keeps its time, less that of the others.
    "UPDATE process SET cpu_ns = max(0, cpu_ns - (SELECT sum(optimizer_ns + codegen_ns) FROM module"
    "  WHERE process_id = process.id AND id IN replaced))"
    "  WHERE id IN (SELECT process_id FROM module WHERE id IN replaced)",
    "DELETE FROM module WHERE id IN replaced",
    "DELETE FROM process WHERE run_id < (SELECT max(id) FROM run)"
    "  AND id NOT IN (SELECT process_id FROM module)",
    "DELETE FROM run WHERE id < (SELECT max(id) FROM run) AND id NOT IN (SELECT run_id FROM "
    "process)",
    "DELETE FROM warning WHERE run_id NOT IN (SELECT id FROM run)",
};

int64_t store_drop_replaced(struct store *store) {
  struct database *database = &store->database;
  database_script(database, "CREATE TEMP TABLE replaced(id INTEGER PRIMARY KEY)");
  SQL_RUN(
      database,
      "WITH rebuilt AS MATERIALIZED (SELECT product, whole, name, phase FROM process"
      "  JOIN module ON process_id = process.id WHERE run_id = ?1)"
      " INSERT INTO replaced SELECT module.id FROM process JOIN module ON process_id = process.id"
      " WHERE run_id <> ?1 AND (product IN (SELECT product FROM rebuilt WHERE whole)"
      "  OR (product, name, phase) IN (SELECT product, name, phase FROM rebuilt))",
      value_integer(store->run));
  store_count_blocks(store, "SELECT id FROM block WHERE kind = 0 AND module_id IN replaced AND ?",
                     -1);
  for (size_t i = 0; i < COUNT_OF(deletions); i++)
    database_script(database, deletions[i]);
  return SQL_RUN(database, "SELECT count(*) FROM replaced");
}

void store_drop_unused_names(struct store *store) {
  database_script(
      &store->database,
      "DELETE FROM symbol WHERE id NOT IN (SELECT symbol_id FROM function WHERE symbol_id NOT NULL)"
      "  AND id NOT IN (SELECT origin_id FROM function WHERE origin_id NOT NULL);"
      "DELETE FROM template WHERE id NOT IN"
      "  (SELECT template_id FROM symbol WHERE template_id NOT NULL);"
      "DELETE FROM file WHERE id NOT IN (SELECT file_id FROM function WHERE file_id NOT NULL)");
}
