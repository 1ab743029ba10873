// Deleting the modules of earlier runs that a later build has replaced.
#include "store/state.h"

#include "base/path.h"
#include "store/samples.h"

#include <unistd.h>

static const char *const deletions[] = {
    "DELETE FROM block WHERE module_id IN replaced",
    "DELETE FROM remark_block WHERE module_id IN replaced",
    "DELETE FROM remark_file WHERE block_id NOT IN (SELECT id FROM remark_block)",
    "DELETE FROM input WHERE module_id IN replaced",
    "DELETE FROM asset_use WHERE module_id IN replaced",
    "DELETE FROM asset WHERE hash NOT IN (SELECT hash FROM asset_use)",
    "DELETE FROM code_block WHERE module_id IN replaced",
    "DELETE FROM reference_block WHERE module_id IN replaced",
    "DELETE FROM digest WHERE module_id IN replaced",
    "DELETE FROM history WHERE module_id IN replaced",
    "DELETE FROM unlocated WHERE module_id IN replaced",
    "DELETE FROM wall_clock WHERE module_id IN replaced",
    "DELETE FROM object_size WHERE module_id IN replaced",
    "DELETE FROM frontend WHERE module_id IN replaced",
    // Detach samples, as lines may have moved. `profile_node` stays: LLVM detects stale counts.
    "INSERT INTO outdated SELECT sample.id FROM sample JOIN function"
    "  ON function.id = function_id WHERE module_id IN replaced",
    "DELETE FROM sample_frame WHERE sample_id IN outdated",
    "UPDATE sample SET function_id = NULL, symbol_id = NULL, probes = NULL, exact = NULL,"
    "  unattributed = '" UNATTRIBUTED_REBUILT "' WHERE id IN outdated",
    "DELETE FROM function WHERE module_id IN replaced",
    "DELETE FROM interruption WHERE module_id IN replaced",
    // A process that keeps some of its modules keeps its time, less that of the others.
    "UPDATE process SET cpu_ns = max(0, cpu_ns - (SELECT sum(optimizer_ns + codegen_ns) FROM module"
    "  WHERE process_id = process.id AND id IN replaced))"
    "  WHERE id IN (SELECT process_id FROM module WHERE id IN replaced)",
    "INSERT OR IGNORE INTO touched SELECT process_id FROM module WHERE id IN replaced",
    "DELETE FROM module WHERE id IN replaced",
    "DELETE FROM process WHERE id IN touched AND id NOT IN (SELECT process_id FROM module)",
    "DELETE FROM process_llvm WHERE process_id NOT IN (SELECT id FROM process)",
    "DELETE FROM output WHERE process_id NOT IN (SELECT id FROM process)",
    // Delete old runs with no processes. Two kinds stay while an earlier run has processes: a merge
    // (`probes` is null), and a run with a gap, whose missed compiles made older modules out of
    // date.
    "DELETE FROM run WHERE id < (SELECT max(id) FROM run)"
    "  AND id NOT IN (SELECT run_id FROM process)"
    "  AND (probes NOT NULL AND id NOT IN (SELECT run_id FROM gap)"
    "    OR NOT EXISTS (SELECT 1 FROM process WHERE run_id < run.id))",
    "DELETE FROM gap WHERE run_id NOT IN (SELECT id FROM run)",
    "DELETE FROM missed WHERE run_id NOT IN (SELECT id FROM run)",
    "DELETE FROM remark_filter WHERE run_id NOT IN (SELECT id FROM run)",
    "DELETE FROM run_option WHERE run_id NOT IN (SELECT id FROM run)",
    "DELETE FROM warning WHERE run_id NOT IN (SELECT id FROM run)",
};

// Temporary tables of ids: `replaced` modules, `touched` processes (deleted if they have no module
// left), and `outdated` samples.
static void start_lists(struct database *database) {
  database_script(database, "CREATE TEMP TABLE replaced(id INTEGER PRIMARY KEY);"
                            "CREATE TEMP TABLE touched(id INTEGER PRIMARY KEY);"
                            "CREATE TEMP TABLE outdated(id INTEGER PRIMARY KEY)");
}

static void drop_listed(struct store *store) {
  struct database *database = &store->database;
  store_count_blocks(store, "SELECT id FROM block WHERE kind = 0 AND module_id IN replaced AND ?",
                     -1);
  for (size_t i = 0; i < COUNT_OF(deletions); i++)
    database_script(database, deletions[i]);
  store->replaced_modules += SQL_RUN(database, "SELECT count(*) FROM replaced");
  database_script(database, "DROP TABLE replaced; DROP TABLE touched; DROP TABLE outdated");
}

void store_drop_processes(struct store *store, const int64_t *ids, size_t count) {
  struct database *database = &store->database;
  start_lists(database);
  for (size_t i = 0; i < count; i++)
    SQL_RUN(database, "INSERT INTO touched VALUES(?)", ids[i]);
  SQL_RUN(database, "INSERT INTO replaced SELECT id FROM module WHERE process_id IN touched");
  drop_listed(store);
}

// A build rule that compiles to a temporary name and renames the object has a new `product` each
// time. So recompiling a source also replaces its earlier modules whose object is gone.
static void replace_those_without_objects(struct store *store) {
  struct database *database = &store->database;
  SCOPED(arena) arena = {0};
  SQL_FOR_EACH(
      row, database,
      "SELECT module.id, rtrim(product, '-') FROM process JOIN module ON process_id = process.id"
      " WHERE run_id <> ? AND host = 'clang' AND (name, phase) IN (SELECT name, phase FROM "
      "rebuilt)",
      store->run)
    if (access(path_resolve(&arena, store->options.root, column_text(row, 1)), F_OK) != 0)
      SQL_RUN(database, "INSERT OR IGNORE INTO replaced VALUES(?)", column_integer(row, 0));
}

void store_drop_replaced(struct store *store) {
  struct database *database = &store->database;
  start_lists(database);
  SQL_RUN(database,
          "CREATE TEMP TABLE rebuilt AS SELECT product, name, phase FROM process"
          " JOIN module ON process_id = process.id WHERE run_id = ?",
          store->run);
  SQL_RUN(
      database,
      "INSERT INTO replaced SELECT module.id FROM process old JOIN module ON process_id = old.id"
      " WHERE run_id <> ?1 AND ((product, name, phase) IN (SELECT product, name, phase FROM "
      "rebuilt)"
      "  OR host = 'rustc' AND EXISTS (SELECT 1 FROM process WHERE run_id = ?1"
      "    AND product = old.product AND NOT instr(all_modules, char(10) || name || char(10))))",
      store->run);
  replace_those_without_objects(store);
  drop_listed(store);
}

void store_drop_unused_names(struct store *store) {
  store_drop_unused_frontend_names(store);
  database_script(
      &store->database,
      "DELETE FROM symbol WHERE id NOT IN (SELECT symbol_id FROM function WHERE symbol_id NOT NULL)"
      "  AND id NOT IN (SELECT origin_id FROM function WHERE origin_id NOT NULL);"
      "DELETE FROM given_name WHERE symbol_id NOT IN (SELECT id FROM symbol);"
      "DELETE FROM template WHERE id NOT IN"
      "  (SELECT template_id FROM symbol WHERE template_id NOT NULL);"
      // Only remarks tell which modules a file belongs to. While there is work from a run that
      // stored sources without remarks, any file may still be needed.
      "DELETE FROM source WHERE file_id NOT IN (SELECT file_id FROM remark_file) AND NOT EXISTS"
      "  (SELECT 1 FROM run_option JOIN process USING (run_id) WHERE name = 'collect' AND"
      "   NOT instr(value, 'remarks') AND (instr(value, 'inputs') OR instr(value, 'bytes')));"
      "DELETE FROM file WHERE id NOT IN (SELECT file_id FROM function WHERE file_id NOT NULL)"
      "  AND id NOT IN (SELECT file_id FROM source)");
}
