// The stored tables have singular names, and the views over them in views.c plural ones.
#include "store/schema.h"

#include "store/samples.h"

static const char tables[] =
    // `root` is the folder that paths are relative to.
    "CREATE TABLE recording(root TEXT NOT NULL, written_by TEXT NOT NULL);"

    // One `record` or `import`. `other_ns` is the CPU time outside the processes recorded below.
    "CREATE TABLE run(id INTEGER PRIMARY KEY, command TEXT, directory TEXT, start_ns INTEGER,"
    "  wall_ns INTEGER, other_ns INTEGER, exit_status INTEGER, signal INTEGER, probes INTEGER);"
    "CREATE TABLE warning(run_id INTEGER NOT NULL, text TEXT NOT NULL);"

    // An update replaces the modules of earlier processes with the same `product`: all of them if
    // the new process is `whole`, else those that it has compiled again or, if it knows
    // `all_modules`, no longer has. `cacheable_modules` is how many it had to compile or reuse.
    "CREATE TABLE process(id INTEGER PRIMARY KEY, run_id INTEGER NOT NULL, identity INTEGER UNIQUE,"
    "  pid INTEGER, host TEXT, program TEXT, llvm_version TEXT, directory TEXT, command TEXT,"
    "  frontend_command TEXT, subject TEXT, product TEXT, whole INTEGER, cacheable_modules INTEGER,"
    "  start_ns INTEGER, wall_ns INTEGER, cpu_ns INTEGER, peak_bytes INTEGER, exited INTEGER,"
    "  all_modules TEXT);"

    // `sized_after` and `sized_code` tell a function that is gone from one that was not measured.
    "CREATE TABLE module(id INTEGER PRIMARY KEY, process_id INTEGER NOT NULL, number INTEGER,"
    "  name TEXT, source TEXT, object TEXT, target TEXT, phase TEXT, opt_level TEXT,"
    "  optimizer_ns INTEGER DEFAULT 0, codegen_ns INTEGER DEFAULT 0,"
    "  unattributed_ns INTEGER DEFAULT 0, recorder_ns INTEGER DEFAULT 0,"
    "  generates_code INTEGER DEFAULT 0, sized_after INTEGER DEFAULT 0,"
    "  sized_code INTEGER DEFAULT 0, complete INTEGER DEFAULT 1, UNIQUE(process_id, number));"

    "CREATE TABLE pass(id INTEGER PRIMARY KEY, name TEXT NOT NULL, pipeline_name TEXT, stage TEXT,"
    "  kind TEXT, self_ns INTEGER DEFAULT 0, runs INTEGER DEFAULT 0);"

    // Source names are several times the size of symbols, and are worked out when they are shown.
    "CREATE TABLE symbol(id INTEGER PRIMARY KEY, text TEXT NOT NULL, template_id INTEGER);"
    "CREATE TABLE template(id INTEGER PRIMARY KEY, text TEXT NOT NULL);"
    "CREATE TABLE file(id INTEGER PRIMARY KEY, text TEXT NOT NULL);"

    // Whatever a pass runs on: a function in a module; the module itself, with no symbol; or a
    // cycle of the call graph, with its size. `origin_id` is the symbol before LTO renamed it,
    // `file_id` the source of a local function.
    "CREATE TABLE function(id INTEGER PRIMARY KEY, module_id INTEGER NOT NULL, symbol_id INTEGER,"
    "  cycle_size INTEGER, linkage INTEGER, guid INTEGER, origin_id INTEGER, file_id INTEGER,"
    "  self_ns INTEGER, instructions_before INTEGER, blocks_before INTEGER,"
    "  instructions_after INTEGER, blocks_after INTEGER, code_bytes INTEGER, shape INTEGER);"
    "CREATE INDEX function_by_module ON function(module_id);"

    // The innermost pass that a compiler never finished, and the names of those around it.
    "CREATE TABLE interruption(module_id INTEGER NOT NULL, function_id INTEGER, pass_id INTEGER,"
    "  stack TEXT, cpu_ns INTEGER, running INTEGER);"

    // See block.h. The columns before `data` let a query pass over a block without reading it.
    "CREATE TABLE block(id INTEGER PRIMARY KEY, module_id INTEGER NOT NULL, kind INTEGER,"
    "  row_count INTEGER, first_function INTEGER, last_function INTEGER,"
    "  largest_ns INTEGER, data BLOB);"
    "CREATE INDEX block_by_module ON block(module_id, kind, largest_ns, row_count,"
    "  first_function, last_function);";

// What later formats have added. Each follows CREATE, or CREATE TEMP, and each list ends with NULL.
static const char *const format_2_tables[] = {
    // See remark_block.h. `remark_file` tells which blocks have a place in a file.
    "TABLE remark_block(id INTEGER PRIMARY KEY, module_id INTEGER NOT NULL, row_count INTEGER,"
    "  functions BLOB, files BLOB, data BLOB);"
    "CREATE INDEX remark_block_by_module ON remark_block(module_id, row_count)",
    "TABLE remark_file(file_id INTEGER, block_id INTEGER, PRIMARY KEY(file_id, block_id))"
    "  WITHOUT ROWID",
    // A module whose remarks have no locations, and how to get them.
    "TABLE unlocated(module_id INTEGER PRIMARY KEY, advice TEXT)",
    // What `record` was told to leave out.
    "TABLE remark_filter(run_id INTEGER, options TEXT)",
    // A file that remarks point to. `standing` is an enum source_standing; `data` its packed text.
    "TABLE source(file_id INTEGER PRIMARY KEY, standing INTEGER, bytes INTEGER, data BLOB)",
    // One for each stage: see struct input_record. `bytes` is the size of the bitcode, unpacked.
    "TABLE input(module_id INTEGER NOT NULL, stage INTEGER, bytes INTEGER, recipe BLOB,"
    "  digests BLOB, bitcode BLOB);"
    "CREATE INDEX input_by_module ON input(module_id, stage, bytes)",
    "TABLE asset(hash INTEGER PRIMARY KEY, data BLOB)",
    "TABLE asset_use(module_id INTEGER, hash INTEGER, PRIMARY KEY(module_id, hash)) WITHOUT ROWID",
    // See history.h.
    "TABLE history(module_id INTEGER NOT NULL, function_id INTEGER, stage INTEGER, steps BLOB,"
    "  texts BLOB);"
    "CREATE INDEX history_by_function ON history(function_id);"
    "CREATE INDEX history_by_module ON history(module_id, function_id)",
    NULL,
};

static const char *const format_3_tables[] = {
    // See struct given_name. One text may be several symbols, since JITs reuse their counters.
    "TABLE given_name(symbol_id INTEGER PRIMARY KEY, name TEXT, signature TEXT, wrapper TEXT)",
    // See code_block.h.
    "TABLE code_block(module_id INTEGER NOT NULL, data BLOB);"
    "CREATE INDEX code_block_by_module ON code_block(module_id)",
    // Modules whose times are wall times, because that is all that an imported file has.
    "TABLE wall_clock(module_id INTEGER PRIMARY KEY)",
    NULL,
};

static const char *const frontend_tables[] = {
    // A module whose front end was traced, on the wall clock. The last two are sums of self times.
    "TABLE frontend(module_id INTEGER PRIMARY KEY, total_ns INTEGER, header_ns INTEGER,"
    "  instantiation_ns INTEGER)",
    // The headers, instantiations and template sets that blocks name.
    "TABLE frontend_name(id INTEGER PRIMARY KEY, text TEXT NOT NULL)",
    NULL,
};

static const struct addition {
  int64_t since;
  const char *const *tables;
  const char *optional; // the first table, if a recording of that format may lack them all
} additions[] = {{2, format_2_tables, NULL},
                 {3, format_3_tables, NULL},
                 {3, sample_tables, "profile"},
                 {3, frontend_tables, "frontend"}};

static bool lacks(struct database *database, int64_t version, const struct addition *addition) {
  return version < addition->since ||
         (addition->optional && !SQL_RUN(database, "SELECT 1 FROM sqlite_master WHERE name = ?",
                                         value_text(addition->optional)));
}

void schema_upgrade(struct database *database, bool for_good) {
  int64_t version = SQL_RUN(database, "PRAGMA user_version");
  struct arena arena = {0};
  for (size_t i = 0; i < COUNT_OF(additions); i++)
    if (lacks(database, version, &additions[i]))
      for (const char *const *table = additions[i].tables; *table; table++)
        database_script(database,
                        arena_format(&arena, "CREATE %s%s", for_good ? "" : "TEMP ", *table));
  if (for_good)
    database_script(database, arena_format(&arena, "PRAGMA user_version=%d", SCHEMA_VERSION));
  arena_free(&arena);
}

void schema_create(struct database *database) {
  struct arena arena = {0};
  database_script(database,
                  arena_format(&arena, "PRAGMA application_id=%d", SCHEMA_APPLICATION_ID));
  database_script(database, tables);
  schema_upgrade(database, true);
  arena_free(&arena);
}

void schema_mark_unfinished(struct database *database) {
  database_script(database, "CREATE TABLE unfinished(last_log TEXT)");
}

bool schema_is_unfinished(struct database *database) {
  return SQL_RUN(database, "SELECT 1 FROM sqlite_master WHERE name = 'unfinished'");
}

void schema_check(struct database *database) {
  if (SQL_RUN(database, "PRAGMA application_id") != SCHEMA_APPLICATION_ID) {
    if (sqlite3_errcode(database->handle) == SQLITE_NOTADB)
      database->failed = false; // it is said better below
    database_fail(database, "not an optscope recording");
  }
  int64_t version = SQL_RUN(database, "PRAGMA user_version");
  if (version < 1 || version > SCHEMA_VERSION) {
    struct error cause;
    error_set(&cause, "the recording has format %lld and this optscope reads format %d; %s",
              (long long)version, SCHEMA_VERSION,
              version > SCHEMA_VERSION ? "use a newer optscope" : "it is damaged");
    database_fail(database, cause.message);
  }
}
