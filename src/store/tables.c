// The stored tables. They have singular names, and the views over them in views.c plural ones.
//
// A released statement must never change: schema_check() compares a recording's tables with this
// text. A new format adds tables.
#include "store/schema.h"

static const char *const format_3[] = {
    // `root` is the folder that paths are relative to.
    "CREATE TABLE recording(root TEXT NOT NULL, written_by TEXT NOT NULL)",

    // One `record` or `import`. `other_ns` is the CPU time outside the processes recorded below.
    "CREATE TABLE run(id INTEGER PRIMARY KEY, command TEXT, directory TEXT, start_ns INTEGER,"
    "  wall_ns INTEGER, other_ns INTEGER, exit_status INTEGER, signal INTEGER, probes INTEGER)",
    "CREATE TABLE warning(run_id INTEGER NOT NULL, text TEXT NOT NULL)",

    // An update replaces the modules of earlier processes with the same `product`: all of them if
    // the new process is `whole`, else those that it has compiled again or, if it knows
    // `all_modules`, no longer has. `cacheable_modules` is how many it had to compile or reuse.
    "CREATE TABLE process(id INTEGER PRIMARY KEY, run_id INTEGER NOT NULL, identity INTEGER UNIQUE,"
    "  pid INTEGER, host TEXT, program TEXT, llvm_version TEXT, directory TEXT, command TEXT,"
    "  frontend_command TEXT, subject TEXT, product TEXT, whole INTEGER, cacheable_modules INTEGER,"
    "  start_ns INTEGER, wall_ns INTEGER, cpu_ns INTEGER, peak_bytes INTEGER, exited INTEGER,"
    "  all_modules TEXT)",

    // `sized_after` and `sized_code` tell a function that is gone from one that was not measured.
    "CREATE TABLE module(id INTEGER PRIMARY KEY, process_id INTEGER NOT NULL, number INTEGER,"
    "  name TEXT, source TEXT, object TEXT, target TEXT, phase TEXT, opt_level TEXT,"
    "  optimizer_ns INTEGER DEFAULT 0, codegen_ns INTEGER DEFAULT 0,"
    "  unattributed_ns INTEGER DEFAULT 0, recorder_ns INTEGER DEFAULT 0,"
    "  generates_code INTEGER DEFAULT 0, sized_after INTEGER DEFAULT 0,"
    "  sized_code INTEGER DEFAULT 0, complete INTEGER DEFAULT 1, UNIQUE(process_id, number))",

    "CREATE TABLE pass(id INTEGER PRIMARY KEY, name TEXT NOT NULL, pipeline_name TEXT, stage TEXT,"
    "  kind TEXT, self_ns INTEGER DEFAULT 0, runs INTEGER DEFAULT 0)",

    // Source names are several times the size of symbols, and are worked out when they are shown.
    "CREATE TABLE symbol(id INTEGER PRIMARY KEY, text TEXT NOT NULL, template_id INTEGER)",
    "CREATE TABLE template(id INTEGER PRIMARY KEY, text TEXT NOT NULL)",
    "CREATE TABLE file(id INTEGER PRIMARY KEY, text TEXT NOT NULL)",

    // Whatever a pass runs on: a function in a module; the module itself, with no symbol; or a
    // cycle of the call graph, with its size. `origin_id` is the symbol before LTO renamed it,
    // `file_id` the source of a local function.
    "CREATE TABLE function(id INTEGER PRIMARY KEY, module_id INTEGER NOT NULL, symbol_id INTEGER,"
    "  cycle_size INTEGER, linkage INTEGER, guid INTEGER, origin_id INTEGER, file_id INTEGER,"
    "  self_ns INTEGER, instructions_before INTEGER, blocks_before INTEGER,"
    "  instructions_after INTEGER, blocks_after INTEGER, code_bytes INTEGER, shape INTEGER)",
    "CREATE INDEX function_by_module ON function(module_id)",

    // The innermost pass that a compiler never finished, and the names of those around it.
    "CREATE TABLE interruption(module_id INTEGER NOT NULL, function_id INTEGER, pass_id INTEGER,"
    "  stack TEXT, cpu_ns INTEGER, running INTEGER)",

    // See block.h. The columns before `data` let a query pass over a block without reading it.
    "CREATE TABLE block(id INTEGER PRIMARY KEY, module_id INTEGER NOT NULL, kind INTEGER,"
    "  row_count INTEGER, first_function INTEGER, last_function INTEGER,"
    "  largest_ns INTEGER, data BLOB)",
    "CREATE INDEX block_by_module ON block(module_id, kind, largest_ns, row_count,"
    "  first_function, last_function)",

    // See remark_block.h. `remark_file` tells which blocks have a place in a file.
    "CREATE TABLE remark_block(id INTEGER PRIMARY KEY, module_id INTEGER NOT NULL, row_count "
    "INTEGER,"
    "  functions BLOB, files BLOB, data BLOB)",
    "CREATE INDEX remark_block_by_module ON remark_block(module_id, row_count)",
    "CREATE TABLE remark_file(file_id INTEGER, block_id INTEGER, PRIMARY KEY(file_id, block_id))"
    "  WITHOUT ROWID",
    // A module whose remarks have no locations, and how to get them.
    "CREATE TABLE unlocated(module_id INTEGER PRIMARY KEY, advice TEXT)",
    // What `record` was told to leave out.
    "CREATE TABLE remark_filter(run_id INTEGER, options TEXT)",
    // A file that remarks point to. `standing` is an enum source_standing; `data` its packed text.
    "CREATE TABLE source(file_id INTEGER PRIMARY KEY, standing INTEGER, bytes INTEGER, data BLOB)",
    // One for each stage: see struct input_record. `bytes` is the size of the bitcode, unpacked.
    "CREATE TABLE input(module_id INTEGER NOT NULL, stage INTEGER, bytes INTEGER, recipe BLOB,"
    "  digests BLOB, bitcode BLOB)",
    "CREATE INDEX input_by_module ON input(module_id, stage, bytes)",
    "CREATE TABLE asset(hash INTEGER PRIMARY KEY, data BLOB)",
    "CREATE TABLE asset_use(module_id INTEGER, hash INTEGER, PRIMARY KEY(module_id, hash)) WITHOUT "
    "ROWID",
    // See history.h.
    "CREATE TABLE history(module_id INTEGER NOT NULL, function_id INTEGER, stage INTEGER, steps "
    "BLOB,"
    "  texts BLOB)",
    "CREATE INDEX history_by_function ON history(function_id)",
    "CREATE INDEX history_by_module ON history(module_id, function_id)",

    // See struct given_name. One text may be several symbols, since JITs reuse their counters.
    "CREATE TABLE given_name(symbol_id INTEGER PRIMARY KEY, name TEXT, signature TEXT, wrapper "
    "TEXT)",
    // See code_block.h.
    "CREATE TABLE code_block(module_id INTEGER NOT NULL, data BLOB)",
    "CREATE INDEX code_block_by_module ON code_block(module_id)",
    // Modules whose times are wall times, because that is all that an imported file has.
    "CREATE TABLE wall_clock(module_id INTEGER PRIMARY KEY)",

    // A module whose front end was traced, on the wall clock. The last two are sums of self times.
    "CREATE TABLE frontend(module_id INTEGER PRIMARY KEY, total_ns INTEGER, header_ns INTEGER,"
    "  instantiation_ns INTEGER)",
    // The headers, instantiations and template sets that blocks name.
    "CREATE TABLE frontend_name(id INTEGER PRIMARY KEY, text TEXT NOT NULL)",

    // One `profile`, or one imported `file`. `rate` is in samples a second.
    "CREATE TABLE profile(id INTEGER PRIMARY KEY, command TEXT, file TEXT, event TEXT, rate "
    "INTEGER)",
    "CREATE TABLE profile_warning(profile_id INTEGER NOT NULL, text TEXT NOT NULL)",
    // A program or library. `in_build` is whether it has functions of the recording.
    "CREATE TABLE sampled_file(id INTEGER PRIMARY KEY, profile_id INTEGER NOT NULL, path TEXT,"
    "  in_build INTEGER, has_fs_discriminators INTEGER)",
    // The symbols and paths of the next three tables, most of which the build never had.
    "CREATE TABLE sample_text(id INTEGER PRIMARY KEY, text TEXT NOT NULL)",
    // All the samples at one address. They have a symbol, or else say why they are `unattributed`.
    "CREATE TABLE sample(id INTEGER PRIMARY KEY, file_id INTEGER NOT NULL, address INTEGER, count "
    "INTEGER,"
    "  symbol_id INTEGER, function_id INTEGER, unattributed TEXT, probes TEXT, exact INTEGER)",
    "CREATE INDEX sample_by_function ON sample(function_id, count)",
    // A sample's inline stack, from depth 0 for the instruction to the function that holds it.
    "CREATE TABLE sample_frame(sample_id INTEGER, depth INTEGER, symbol_id INTEGER, path_id "
    "INTEGER,"
    "  line INTEGER, column INTEGER, PRIMARY KEY(sample_id, depth)) WITHOUT ROWID",
    // See profile_tree.h. `number` and `parent` count within a file's tree of one basis.
    "CREATE TABLE profile_node(file_id INTEGER, basis INTEGER, number INTEGER, parent INTEGER,"
    "  site INTEGER, discriminator INTEGER, symbol_id INTEGER, checksum INTEGER, count INTEGER,"
    "  PRIMARY KEY(file_id, basis, number)) WITHOUT ROWID",
    NULL,
};

static const char *const format_4[] = {
    // The options of `record` or `import` that a later update repeats: see store_note_option().
    "CREATE TABLE run_option(run_id INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL)",
    // The file that a process wrote, as it was when its build ended: see outputs.h. `path` is null
    // if there was no such file then.
    "CREATE TABLE output(process_id INTEGER PRIMARY KEY, path TEXT, bytes INTEGER,"
    "  modified_ns INTEGER, hash INTEGER, had_source INTEGER)",
    // Repeats each warning which says that compiles are missing. `kind` is of gap_kind_names.
    "CREATE TABLE gap(run_id INTEGER NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL)",
    // A compile that was seen to start, and was not recorded.
    "CREATE TABLE missed(run_id INTEGER NOT NULL, program TEXT NOT NULL, source TEXT NOT NULL)",
    // The sections of the object file that a module became.
    "CREATE TABLE object_size(module_id INTEGER PRIMARY KEY, code_bytes INTEGER,"
    "  read_only_bytes INTEGER, data_bytes INTEGER, bss_bytes INTEGER)",
    // Hashes of the paths of the sources and objects in the tree that no recorded compile used.
    "CREATE TABLE leftover(hash INTEGER PRIMARY KEY)",
    NULL,
};

static const char *const format_5[] = {
    // `tier` is a LOG_TIER_ name, and `library` the file that held the process's LLVM.
    "CREATE TABLE process_llvm(process_id INTEGER PRIMARY KEY, tier TEXT NOT NULL, library TEXT)",
    NULL,
};

static const char *const format_6[] = {
    // See reference_block.h.
    "CREATE TABLE reference_block(module_id INTEGER NOT NULL, data BLOB)",
    "CREATE INDEX reference_block_by_module ON reference_block(module_id)",
    // A program or shared library that the build linked: see linked_file.h.
    "CREATE TABLE linked_file(path TEXT NOT NULL, output TEXT NOT NULL, is_tool INTEGER,"
    "  modified_ns INTEGER, hash INTEGER, data BLOB)",
    NULL,
};

static const char *const format_7[] = {
    // See digests.h.
    "CREATE TABLE digest(kind INTEGER, number INTEGER, module_id INTEGER, data BLOB)",
    "CREATE INDEX digest_by_kind ON digest(kind, number)",
    NULL,
};

const char *const *tables_added_in(int format) {
  static const char *const *const formats[] = {format_3, format_4, format_5, format_6, format_7};
  return formats[format - SCHEMA_OLDEST_VERSION];
}
