// Writing a recording. It is built in a scratch file and takes its place only when it is whole.
//
// Errors are sticky: after one, such as a full disk, all that was added since the last
// store_commit() is dropped and later additions are ignored. store_finish() keeps the rest.
#pragma once

#include "base/pages.h"
#include "names/names.h"
#include "store/code_block.h"
#include "store/history.h"
#include "store/remark_block.h"

struct store;

// What to keep of the recording that is already at the path. That file is always saved as PATH.old.
enum store_mode {
  STORE_REPLACE,  // keep nothing
  STORE_CONTINUE, // keep what an incremental build did not rebuild: see carry_over.h
  STORE_UPDATE,   // keep everything that this run does not replace
};

struct store_options {
  const char *path;
  const char *scratch_folder;
  // Absolute; paths are stored relative to it. An update keeps the earlier root, unless the tree
  // has moved. So does STORE_CONTINUE if `is_default_root` and the earlier build ran in `root`.
  const char *root;
  bool is_default_root;
  enum store_mode mode;
  bool force;            // replace a file that is no recording
  uint32_t unwanted;     // bits of enum collect: data of these kinds is not stored
  const char *abandoned; // if set, continue the scratch file that a killed run left here
};

#define STORE_SCRATCH_NAME "recording.db"

// The strings of `options` must outlive the store. All that was committed survives a kill.
struct store *store_open(const struct store_options *options, struct error *error);
void store_close(struct store *store);

const char *store_root(const struct store *store);
void store_commit(struct store *store);
bool store_failed(const struct store *store);

// Starts to write to the disk what has been added, without waiting. Then store_publish() has less
// to wait for.
void store_start_flush(struct store *store);

// Remembers the names of the logs that were added last, with a slash between each two. If optscope
// is killed before it deletes them, a later import, with `abandoned` set, must not add them again.
void store_note_logs(struct store *store, const char *names);
bool store_has_log(struct store *store, const char *name);

void store_warn(struct store *store, const char *format, ...) PRINTF_LIKE(2);

// Why compiles, or a part of what was asked of them, are missing from a recording.
enum gap_kind {
  GAP_CACHE,
  GAP_GCC,
  GAP_COMPILER,
  GAP_LINK,
  GAP_REMOTE,
  GAP_BUILD,
  GAP_RECORDING,
  GAP_REMARKS,
  GAP_OUTDATED, // an output was rebuilt without optscope, after its module was recorded
  GAP_ASSEMBLY,
  GAP_KINDS
};

extern const char *const gap_kind_names[GAP_KINDS]; // these are stored

// A warning that compiles are missing. It also goes into the table `gap`, which `diff --fail-on`
// reads.
void store_warn_gap(struct store *store, enum gap_kind kind, const char *format, ...)
    PRINTF_LIKE(3);

// Notes a compile that started and was not recorded. Call store_warn_gap() as well.
void store_add_missed(struct store *store, const char *program, const char *source);

// Whether store_join_earlier() has added this run to an earlier recording.
bool store_is_update(const struct store *store);

// An option of this run, by its name on the command line. `value` is "" for a flag.
void store_note_option(struct store *store, const char *name, const char *value);

// Replaces the table `leftover`, of the files in the tree that no recorded compile used. Each hash
// is the map_hash_string() of a path relative to the root.
void store_set_leftovers(struct store *store, const uint64_t *hashes, size_t count);

// Adds the same hash of each recorded compile's source and output to `hashes`.
void store_list_compiled_paths(struct store *store, struct map *hashes);

// ---- Processes and passes

struct process_record {
  uint64_t identity;
  int64_t pid;
  const char *host, *program, *llvm_version, *directory, *command, *frontend_command;
  const char *tier, *library; // how it was recorded, and the file that held its LLVM; or NULL
  const char *subject;        // what it compiles, as shown to the user
  const char *product;        // its output; a later process with the same one replaces it
  bool whole;                 // true if it compiles all modules; false if it may reuse some
  int64_t cacheable_modules;  // how many modules it had to compile or take from a cache
  int64_t start_ns, wall_ns, cpu_ns, peak_bytes;
  int64_t exited; // 1, 0 or UNKNOWN
};

// Returns its id. A process with several logs is added once for each, and keeps its latest figures.
int64_t store_add_process(struct store *store, const struct process_record *process);

// For an incremental rustc: all modules of its crate, compiled or reused, each name between line
// breaks.
void store_note_all_modules(struct store *store, int64_t process, const char *names, int64_t count);

// Whether the recording that is being updated already holds the process.
bool store_had_process(struct store *store, uint64_t identity);

enum store_stage { STORE_OPTIMIZER, STORE_CODEGEN };

// Returns its id. `pipeline_name` may be NULL.
int64_t store_add_pass(struct store *store, const char *name, const char *pipeline_name,
                       enum store_stage stage, const char *kind);

// The id of the pass that stands for the time of a stage that is in no real pass.
int64_t store_add_unattributed_pass(struct store *store, enum store_stage stage);

// ---- A stage: one run of the optimizer or the code generator. Those of one module may come in any
// order, but each must end before the next begins.

struct stage_record {
  int64_t process, module_number;
  enum store_stage stage;
  const char *name;   // of the module, for users
  const char *source; // the source file as the compiler was given it
  const char *object; // in a link, the file that the module was read from
  const char *target, *phase, *opt_level;
  bool on_wall_clock;
  bool defines_module; // false if `phase` and `opt_level` are only guesses
};

// These numbers are stored.
enum store_linkage {
  STORE_EXTERNAL,
  STORE_LOCAL,
  STORE_SHARED,
  STORE_IMPORTED,
  STORE_INTERNALIZED,
  STORE_UNSEEN // stored as null: the function was only timed
};

struct function_size {
  int64_t instructions, blocks; // UNKNOWN if this stage did not count them
};

struct function_record {
  const char *symbol; // NULL for the module itself
  int64_t cycle_size; // 0 for a function
  enum store_linkage linkage;
  struct function_size before, after;
  int64_t code_bytes, shape; // or UNKNOWN
  struct given_name given;   // all NULL if the symbol tells the name
};

// The row for passes that run on the whole module: it has no symbol, and all its sizes are UNKNOWN.
extern const struct function_record store_whole_module;

struct pair_record {
  int64_t pass, self_ns, runs;
};

struct span_record {
  int64_t function, pass, start_ns, wall_ns, cpu_ns, depth, thread;
};

struct interruption_record {
  int64_t function, pass; // 0 between passes
  const char *stack;
  int64_t cpu_ns;
  bool running; // the compiler had not died: the recording ended first
};

struct stage_result {
  int64_t unattributed_ns, recorder_ns;
  bool sized_after, sized_code, complete;
};

void store_begin_stage(struct store *store, const struct stage_record *stage);

// Returns the function's id. Each function is added once in a stage, with all its pairs.
int64_t store_add_function(struct store *store, const struct function_record *function,
                           const struct pair_record *pairs, size_t pair_count);

// In the order of their start.
void store_add_span(struct store *store, const struct span_record *span);
void store_add_interruption(struct store *store, const struct interruption_record *interruption);
void store_end_stage(struct store *store, const struct stage_result *result);

// ---- Remarks, which belong to the current stage, and their sources

// These numbers are stored.
enum source_standing {
  SOURCE_ORDINARY,
  SOURCE_SYSTEM,     // the compiler was told that it is a system header
  SOURCE_UNRESOLVED, // its path is relative to a folder that no one knows
};

enum { SOURCE_MAX_BYTES = 256 << 20 };

// Returns the file's id. `text` has no bytes if it is not to be stored.
int64_t store_add_source(struct store *store, const char *path, enum source_standing standing,
                         struct slice text);

// `file_ids` has one for each of the batch's files.
void store_add_remarks(struct store *store, const struct remark_batch *batch,
                       const int64_t *file_ids);
void store_note_unlocated(struct store *store, const char *advice);

// The options of this run that leave out remarks.
void store_note_remark_filter(struct store *store, const char *options);

void store_add_code(struct store *store, const struct code_block *block);

struct object_size {
  int64_t code_bytes, read_only_bytes, data_bytes, bss_bytes;
};

// The sizes of a module's several objects add up, but a JIT's replace the earlier ones.
void store_add_object_size(struct store *store, const struct object_size *size);

// ---- What a replay of the current stage needs, and IR

enum { INPUT_MAX_BYTES = 900 << 20 };

struct stored_digest {
  uint64_t symbol, value; // the first is a map_hash()
};

struct input_record {
  struct slice recipe;  // words, each ending in a NUL
  struct slice digests; // of the functions that the stage left
  struct slice bitcode; // no bytes if an earlier stage has it
  struct pages *pages;  // of the file that holds the bitcode, or NULL
};

void store_add_input(struct store *store, const struct input_record *input);

// A file such as a profile, which is stored once however many modules use it. Returns its hash.
int64_t store_add_asset(struct store *store, struct slice bytes);
void store_use_asset(struct store *store, int64_t hash);

void store_add_history(struct store *store, int64_t function, const struct history_list *list);

// ---- The front end

// A template set is the instantiations that differ only in their arguments.
enum frontend_kind {
  FRONTEND_HEADERS,
  FRONTEND_INSTANTIATIONS,
  FRONTEND_TEMPLATE_SETS,
  // A declaration that was slow to parse has the name "PATH:LINE:COLUMN". For the evaluation of a
  // constant, a line break and the variable follow; the place or the variable may be empty.
  FRONTEND_DECLARATIONS,
  FRONTEND_KINDS
};

// The time of one header or instantiation directly inside one other. A `parent` of 0 is the source
// file itself.
struct frontend_record {
  int64_t name, parent;
  int64_t total_ns, count;
  int64_t self_ns; // without the headers and instantiations inside it
};

struct frontend_times {
  int64_t total_ns;
  VECTOR(struct frontend_record) rows[FRONTEND_KINDS];
};

// Returns its id.
int64_t store_add_frontend_name(struct store *store, const char *text);

// The times go to the first module of the process, and are dropped if it has none.
void store_add_frontend(struct store *store, int64_t process, const struct frontend_times *times);

// ---- The end

struct run_record {
  const char *command, *directory;
  int64_t start_ns, wall_ns;
  int64_t cpu_ns;              // of the whole process tree
  int64_t exit_status, signal; // any of the numbers may be UNKNOWN
  int64_t probes;              // configure tests that were left out
};

struct store_outcome {
  int64_t modules;          // of this run
  int64_t replaced_modules; // of earlier runs, which were dropped
  bool is_another_build;    // STORE_CONTINUE found that the earlier recording is of another build
  const string_list *warnings;
  const char *scratch_path; // where the finished recording is until published
};

// Notes the state of the files that this run's compiles wrote. Call it when the build has ended.
void store_note_outputs(struct store *store);

// Waits for other writers of the path, and keeps them out until the store is closed.
void store_lock(struct store *store);

// Calls store_lock(), and copies in what the mode keeps of the earlier recording. Ids from before
// the call are then invalid, and no more processes can be added.
// store_finish() calls this if no one has. If it fails, the store holds only this run, and
// store_publish() fails.
void store_join_earlier(struct store *store, const struct run_record *run);

// Whether the earlier recording was joined or, before store_join_earlier(), may still be.
bool store_keeps_earlier(const struct store *store);

// Whether there is no recording at the path, or an empty one.
bool store_is_first(const struct store *store);

// Completes the recording in its scratch file. Nothing can be added afterwards.
bool store_finish(struct store *store, const struct run_record *run, struct store_outcome *outcome,
                  struct error *error);

// Moves it to its path, and keeps the file that was there as PATH.old.
bool store_publish(struct store *store, struct error *error);
