// The public tables of a recording. docs/sql.md describes each column, and a test holds it to that.
#include "store/schema.h"

#include "base/text.h"
#include "names/names.h"

#define FRONTEND_VIEW(view, column, blocks)                                                        \
  "CREATE TEMP VIEW " view " AS SELECT module_id, m.name AS module, n.text AS " column ","         \
  "  p.text AS parent, total_ns, self_ns, count FROM " blocks                                      \
  "  CROSS JOIN module m ON m.id = module_id CROSS JOIN frontend_name n ON n.id = name_id"         \
  "  LEFT JOIN frontend_name p ON p.id = parent_id"

// Whether a function's size was counted, if it existed then. A compiler's own trace has no sizes.
#define IR_WAS_SEEN "(linkage NOT NULL AND (sized_after OR NOT complete))"

// Before format 5 there were only adapters.
#define TIER                                                                                       \
  "coalesce((SELECT tier FROM process_llvm WHERE process_id = p.id),"                              \
  "  iif(llvm_version NOT NULL, 'adapter', NULL)) AS tier"

static const char *const views[] = {
    "CREATE TEMP VIEW warnings AS SELECT run_id, text AS warning FROM warning",

    "CREATE TEMP VIEW processes AS SELECT id AS process_id, run_id, pid, host, program,"
    "  llvm_version, directory, command, frontend_command, subject, start_ns, wall_ns, cpu_ns,"
    "  peak_bytes, exited, " TIER " FROM process p",

    "CREATE TEMP VIEW modules AS SELECT m.id AS module_id, m.name AS module, process_id, host,"
    "  llvm_version, phase, opt_level, target, source, directory, command,"
    "  optimizer_ns + codegen_ns AS self_ns, optimizer_ns, codegen_ns, unattributed_ns,"
    "  recorder_ns, complete, iif(m.id IN wall_clock, 'wall', 'cpu') AS clock,"
    "  (SELECT total_ns FROM frontend WHERE module_id = m.id) AS frontend_wall_ns,"
    "  (SELECT count(*) FROM function f WHERE f.module_id = m.id AND cycle_size = 0) AS functions,"
    "  (SELECT count(*) FROM function f WHERE f.module_id = m.id AND " IR_WAS_SEEN
    "    AND instructions_before IS NULL) AS appeared,"
    "  CASE WHEN sized_after THEN (SELECT count(*) FROM function f WHERE f.module_id = m.id"
    "    AND cycle_size = 0 AND instructions_after IS NULL AND code_bytes IS NULL) END AS vanished,"
    "  (SELECT code_bytes + read_only_bytes + data_bytes + bss_bytes FROM object_size"
    "    WHERE module_id = m.id) AS object_bytes, run_id, " TIER
    "  FROM module m LEFT JOIN process p ON p.id = process_id",

    "CREATE TEMP VIEW passes AS SELECT id AS pass_id, name AS pass, pipeline_name, stage, kind,"
    "  self_ns, runs FROM pass",

    "CREATE TEMP VIEW functions AS SELECT f.id AS function_id, module_id, m.name AS module,"
    "  CASE WHEN cycle_size = 0 THEN coalesce(g.name, source_name(coalesce(o.text, s.text)))"
    "    WHEN cycle_size THEN printf('(cycle of %d, with %s)', cycle_size,"
    "      coalesce(g.name, source_name(s.text)))"
    "    ELSE '(module)' END AS function,"
    "  CASE WHEN cycle_size = 0 THEN s.text END AS symbol,"
    "  CASE WHEN cycle_size = 0 THEN coalesce(g.name, stable_key(coalesce(o.text, s.text), "
    "file.text))"
    "    END AS key, g.signature, g.wrapper,"
    "  CASE WHEN guid IS NOT NULL THEN printf('0x%016llx', guid) END AS guid,"
    "  CASE WHEN cycle_size = 0 THEN (SELECT text FROM template t WHERE t.id = s.template_id) END"
    "    AS template,"
    "  CASE WHEN cycle_size = 0 THEN 'function' WHEN cycle_size THEN 'cycle' ELSE 'module' END"
    "    AS kind,"
    "  CASE linkage WHEN 0 THEN 'external' WHEN 1 THEN 'local' WHEN 2 THEN 'shared'"
    "    WHEN 3 THEN 'imported' WHEN 4 THEN 'internalized' END AS linkage,"
    "  CASE WHEN NOT " IR_WAS_SEEN " THEN NULL"
    "    WHEN sized_after AND instructions_after IS NULL AND code_bytes IS NULL"
    "      THEN iif(instructions_before IS NULL, 'temporary', 'vanished')"
    "    WHEN instructions_before IS NULL THEN 'appeared' WHEN sized_after THEN 'kept' END AS fate,"
    "  self_ns,"
    "  coalesce(instructions_before, iif(" IR_WAS_SEEN ", 0, NULL)) AS instructions_before,"
    "  coalesce(instructions_after, iif(cycle_size = 0 AND sized_after, 0, NULL))"
    "    AS instructions_after,"
    "  coalesce(blocks_before, iif(" IR_WAS_SEEN ", 0, NULL)) AS blocks_before,"
    "  coalesce(blocks_after, iif(cycle_size = 0 AND sized_after, 0, NULL)) AS blocks_after,"
    "  coalesce(code_bytes, iif(cycle_size = 0 AND sized_code, 0, NULL)) AS code_bytes"
    "  FROM function f LEFT JOIN module m ON m.id = module_id"
    "  LEFT JOIN symbol s ON s.id = f.symbol_id LEFT JOIN symbol o ON o.id = origin_id"
    "  LEFT JOIN given_name g ON g.symbol_id = s.id LEFT JOIN file ON file.id = file_id",

    "CREATE TEMP VIEW remarks AS SELECT r.module_id, m.name AS module, phase, r.function_id,"
    "  function, symbol, key, r.kind, pass, r.name, file, line, column, message, hotness, args,"
    "  inline_stack FROM remark_row r CROSS JOIN module m ON m.id = r.module_id"
    "  LEFT JOIN functions f ON f.function_id = r.function_id",

    FRONTEND_VIEW("headers", "header", "header_block"),
    FRONTEND_VIEW("instantiations", "instantiation", "instantiation_block"),

    "CREATE TEMP VIEW interruptions AS SELECT i.module_id, m.name AS module, i.function_id,"
    "  function, symbol, key, i.pass_id, pass, stack, cpu_ns, running FROM interruption i"
    "  JOIN module m ON m.id = i.module_id LEFT JOIN functions f ON f.function_id = i.function_id"
    "  LEFT JOIN passes p ON p.pass_id = i.pass_id",
};

// Each view takes 1% of the time of a short command, so those that only users query are apart.
static const char *const user_views[] = {
    "CREATE TEMP VIEW runs AS SELECT id AS run_id, command, directory, start_ns, wall_ns, other_ns,"
    "  exit_status, signal, probes FROM run",

    "CREATE TEMP VIEW missed_compiles AS SELECT run_id, program, source FROM missed",

    "CREATE TEMP VIEW pairs AS SELECT b.module_id, module, b.function_id, function, symbol, key,"
    "  b.pass_id, pass, stage, b.self_ns, b.runs FROM pair_block b"
    "  JOIN functions f ON f.function_id = b.function_id JOIN passes p ON p.pass_id = b.pass_id",

    "CREATE TEMP VIEW spans AS SELECT b.module_id, module, b.function_id, function, symbol, key,"
    "  b.pass_id, pass, stage, thread, depth, start_ns, wall_ns, cpu_ns FROM span_block b"
    "  JOIN functions f ON f.function_id = b.function_id JOIN passes p ON p.pass_id = b.pass_id",

    "CREATE TEMP VIEW profiles AS SELECT id AS profile_id, command, file, event, rate,"
    "  (SELECT sum(count) FROM sample JOIN sampled_file b ON b.id = file_id"
    "    WHERE profile_id = profile.id) AS samples FROM profile",

    "CREATE TEMP VIEW samples AS SELECT profile_id, b.path AS binary,"
    "  iif(address IS NULL, NULL, printf('0x%llx', address)) AS address, count AS samples,"
    "  unattributed, s.function_id, module_id,"
    "  coalesce(function, source_name(t.text)) AS function,"
    "  t.text AS symbol, coalesce(key, stable_key(t.text, NULL)) AS key,"
    "  (SELECT text FROM sample_text WHERE id = i.path_id) AS file,"
    "  nullif(line, 0) AS line, nullif(column, 0) AS column,"
    "  (SELECT json_group_array(json_object("
    "      'symbol', (SELECT text FROM sample_text WHERE id = c.symbol_id),"
    "      'file', (SELECT text FROM sample_text WHERE id = c.path_id),"
    "      'line', c.line, 'column', c.column))"
    "    FROM sample_frame c WHERE c.sample_id = s.id AND c.depth > 0) AS inline_stack,"
    "  probes, exact AS probes_exact"
    "  FROM sample s JOIN sampled_file b ON b.id = s.file_id"
    "  LEFT JOIN sample_text t ON t.id = s.symbol_id"
    "  LEFT JOIN sample_frame i ON i.sample_id = s.id AND i.depth = 0"
    "  LEFT JOIN functions f ON f.function_id = s.function_id",
};

// A scan of pairs asks for the same function's name hundreds of times in a row.
struct name_cache {
  bool is_key;
  uint64_t hash;
  struct buffer name;
};

static void derive_name(sqlite3_context *context, int count, sqlite3_value **arguments) {
  const char *symbol = (const char *)sqlite3_value_text(arguments[0]);
  const char *file = count > 1 ? (const char *)sqlite3_value_text(arguments[1]) : NULL;
  if (!symbol)
    return;
  struct name_cache *cache = sqlite3_user_data(context);
  uint64_t hash = map_hash_string(symbol, file ? map_hash_string(file, 0) : 0);
  if (hash != cache->hash) {
    cache->hash = hash;
    cache->name.length = 0;
    if (cache->is_key)
      names_stable_key(&cache->name, symbol, file);
    else
      names_source(&cache->name, symbol);
  }
  sqlite3_result_text(context, buffer_string(&cache->name), -1, SQLITE_TRANSIENT);
}

static void free_cache(void *cache) {
  buffer_free(&((struct name_cache *)cache)->name);
  free(cache);
}

static void add_function(struct database *database, const char *name, bool is_key) {
  struct name_cache *cache = memory_allocate(1, sizeof *cache);
  cache->is_key = is_key;
  if (sqlite3_create_function_v2(database->handle, name, is_key ? 2 : 1,
                                 SQLITE_UTF8 | SQLITE_DETERMINISTIC, cache, derive_name, NULL, NULL,
                                 free_cache) != SQLITE_OK)
    database_fail(database, NULL);
}

void schema_add_views(struct database *database) {
  add_function(database, "source_name", false);
  add_function(database, "stable_key", true);
  schema_add_virtual_tables(database);
  database_script(database, "PRAGMA temp_store=MEMORY");
  schema_upgrade(database, false);
  for (size_t i = 0; i < COUNT_OF(views); i++)
    database_script(database, views[i]);
}

void schema_add_user_views(struct database *database) {
  for (size_t i = 0; i < COUNT_OF(user_views); i++)
    database_script(database, user_views[i]);
}
