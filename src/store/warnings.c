// The warnings of a store. They stay in memory until the end, so that a full disk loses none.
#include "store/state.h"

#include "base/text.h"

const char *const gap_kind_names[GAP_KINDS] = {
    [GAP_CACHE] = "cache",         [GAP_GCC] = "gcc",         [GAP_COMPILER] = "compiler",
    [GAP_LINK] = "link",           [GAP_REMOTE] = "remote",   [GAP_BUILD] = "build",
    [GAP_RECORDING] = "recording", [GAP_REMARKS] = "remarks", [GAP_OUTDATED] = "outdated",
    [GAP_ASSEMBLY] = "assembly",
};

__attribute__((format(printf, 2, 0))) static const char *
add_warning(struct store *store, const char *format, va_list arguments) {
  const char *warning = arena_vformat(&store->arena, format, arguments);
  VECTOR_PUSH(&store->warnings, warning);
  return warning;
}

void store_warn(struct store *store, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add_warning(store, format, arguments);
  va_end(arguments);
}

void store_warn_gap(struct store *store, enum gap_kind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  VECTOR_PUSH(&store->gaps, (struct gap){kind, add_warning(store, format, arguments)});
  va_end(arguments);
}

void store_add_missed(struct store *store, const char *program, const char *source) {
  SQL_RUN(&store->database, "INSERT INTO missed VALUES(?, ?, ?)", store->run, program, source);
}

// Counts the modules that came from a cache, except those that an earlier run has recorded.
static void warn_of_cache_hits(struct store *store) {
  int64_t hits = SQL_RUN(
      &store->database,
      "SELECT total(max(0, cacheable_modules - (SELECT count(*) FROM process p JOIN module"
      "  ON process_id = p.id WHERE p.product = process.product AND phase = 'thin-lto'"
      "  AND (p.id = process.id OR p.run_id < process.run_id))))"
      " FROM process WHERE run_id = ? AND cacheable_modules AND all_modules IS NULL AND exited",
      store->run);
  if (hits)
    store_warn_gap(store, GAP_CACHE,
                   "%lld ThinLTO cache hit%s: a cached module runs no passes and is not recorded. "
                   "Link without the cache, or empty it, to record it",
                   COUNTED(hits));
  hits = SQL_RUN(&store->database,
                 "SELECT total(cacheable_modules - (SELECT count(DISTINCT name) FROM process p"
                 "  JOIN module ON process_id = p.id WHERE p.product = process.product"
                 "  AND instr(process.all_modules, char(10) || name || char(10))))"
                 " FROM process WHERE run_id = ? AND all_modules NOT NULL",
                 store->run);
  if (hits)
    store_warn_gap(store, GAP_CACHE,
                   "rustc reused %lld codegen unit%s from its incremental cache, which runs no "
                   "passes and is not recorded. Set CARGO_INCREMENTAL=0 to compile and record all",
                   COUNTED(hits));
}

static void warn_of_doubled_remarks(struct store *store) {
  if (store_is_update(store) &&
      SQL_RUN(
          &store->database,
          "WITH pointing AS (SELECT file_id, run_id, host FROM remark_file JOIN remark_block b ON"
          "  b.id = block_id JOIN module m ON m.id = module_id JOIN process p ON p.id = process_id)"
          " SELECT 1 FROM process WHERE run_id = ?1 AND host = 'import' AND EXISTS (SELECT file_id"
          "  FROM pointing WHERE run_id = ?1 INTERSECT SELECT file_id FROM pointing"
          "  WHERE host <> 'import') LIMIT 1",
          store->run))
    store_warn(store, "recorded and imported remarks point to the same files; those of one compile "
                      "are counted twice");
}

// A run's ccache hits leave no gap once another run has recorded each of those sources, and no
// output has changed since it was recorded.
static const char forget_covered_ccache_hits[] =
    "CREATE TEMP TABLE hit AS SELECT rowid AS id, run_id, source FROM missed"
    "  WHERE program LIKE '%ccache' AND program NOT LIKE '%sccache';"
    "CREATE TEMP TABLE recorded AS SELECT source, run_id FROM module"
    "  JOIN process ON process.id = process_id WHERE host = 'clang' AND EXISTS (SELECT 1 FROM hit);"
    "CREATE INDEX recorded_by_source ON recorded(source);"
    "CREATE TEMP TABLE covered AS SELECT run_id FROM hit"
    "  WHERE NOT EXISTS (SELECT 1 FROM gap WHERE kind = 'outdated')"
    "  EXCEPT SELECT run_id FROM hit GROUP BY run_id, source HAVING count(*) >"
    "    (SELECT count(*) FROM recorded r WHERE r.source = hit.source AND r.run_id <> hit.run_id);"
    "DELETE FROM missed WHERE run_id IN covered AND rowid IN (SELECT id FROM hit);"
    "DELETE FROM warning WHERE run_id IN covered AND text LIKE '% ccache hit%';"
    "DELETE FROM gap WHERE run_id IN covered AND text LIKE '% ccache hit%'";

void store_save_warnings(struct store *store) {
  struct value run = value_integer(store->run);
  warn_of_cache_hits(store);
  warn_of_doubled_remarks(store);
  VECTOR_FOR_EACH(warning, &store->warnings)
    SQL_RUN(&store->database, "INSERT INTO warning VALUES(?, ?)", run, *warning);
  VECTOR_FOR_EACH(gap, &store->gaps)
    SQL_RUN(&store->database, "INSERT INTO gap VALUES(?, ?, ?)", run, gap_kind_names[gap->kind],
            gap->text);
  if (store_is_update(store))
    database_script(&store->database, forget_covered_ccache_hits);
}
