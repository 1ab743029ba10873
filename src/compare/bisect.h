// Finds the pass runs that make a test fail, by building the program again and again with some of
// them skipped. Each such build, with its runs of the test, is a *trial*. The steps are:
//
//   bisect_trials.c    builds a plan in a scratch tree, compiling only the modules that it changes
//   bisect_verdicts.c  runs the test, notices if it is flaky, and keeps verdicts for a resume
//   bisect_search.c    narrows down to modules, then to functions, then to pass runs
//   bisect_cause.c     finds the kind of undefined behaviour and its lines
//   bisect_pair.c      the same between two builds, by mixing their objects and functions
//   bisect_sources.c   the hunks in which the sources of two builds differ, and mixes of them
//   bisect_changes.c   narrows down to the hunks that are to blame
//   bisect_slower.c    the function and the pass, if the test is only slower
//   bisect_portable.c  stands in for the adapter where clang has none
//
// wire/bisect.h has the keys, and what the compilers are told.
#pragma once

#include "model/rows.h"
#include "rerun/benchmark.h"
#include "rerun/build_setup.h"
#include "supervisor/environment.h"
#include "wire/bisect.h"

// ---- What a build compiles

struct bisect_object {
  uint64_t key;
  const char *path;        // as clang was given it; empty for a temporary file
  const char *replacement; // the old build's object, or NULL
  const char *divided;     // a copy of this one with a section for each function, or NULL
};

struct bisect_module {
  uint64_t key;
  const char *source;     // absolute; NULL for the module of a full LTO link
  const char *identifier; // LLVM's; NULL if no adapter has seen it
  bool is_unoptimized;
  VECTOR(struct bisect_object) objects; // only from clang
};

// There is also one for each module's own passes. It has the module's key, and no symbol.
struct bisect_function {
  uint64_t key, module;
  const char *symbol, *file;
  uint32_t line, last_line;
  uint32_t assumptions; // a bit for each that it has a site of
};

struct report_record {
  struct bisect_record is;
  const char *texts[BISECT_TEXTS];
};

struct report {
  struct report_record *items;
  size_t count;
};

// Declares `record` as a pointer to each record of that type.
#define FOR_EACH_RECORD(record, report, wanted)                                                    \
  VECTOR_FOR_EACH(record, report)                                                                  \
    if ((record)->is.type == (wanted))

struct bisect_tree {
  struct contender contender;
  struct map states; // by module: a hash of the orders and the flags that it was compiled with
};

// One of the user's builds.
struct bisect_build {
  struct build build;
  struct database recording; // open only when two builds are compared
  const char *folder;        // for the files of wire/bisect.h, and the compilers' logs
  struct environment environment;
  VECTOR(struct bisect_module) modules;
  VECTOR(struct bisect_function) functions;
  struct map module_numbers, function_numbers;
  // `whole` stays as the user builds it, but for a flag on a few modules. Trials go on in `work`.
  struct bisect_tree whole, work;
  struct map reports;    // by the hash of a plan
  uint64_t divided_plan; // the hash of the plan that `work` has, if that is for mixing functions
  bool ignores_times;    // touching a source does not make it compile, so each trial builds afresh
};

// ---- How the sources of two builds differ

struct bisect_file {
  const char *path;    // in the new build
  struct slice text;   // the new one
  const bool *is_user; // by module: whether it may read this file
};

struct bisect_hunk {
  size_t file;               // an index of `changed_files`
  uint32_t line, line_count; // in the new text
  struct slice old, new;     // `new` lies in the file's `text`
};

// ---- Plans

// Orders that are carried out here, and not by a compiler.
enum {
  ORDER_USE_OLD_OBJECTS = ORDER_DROP + ASSUMPTIONS,
  ORDER_USE_MIXED_OBJECTS, // those of bisect_plan_old_functions()
  ORDER_ADD_FLAGS,
  ORDER_USE_OLD_LINES, // its subject is the index of a hunk, and it has no module
};

struct plan_order {
  uint64_t module, subject;
  unsigned order;
  uint64_t value;
};

// All zeros is the user's own build.
struct plan {
  VECTOR(struct plan_order) orders;
  const char *flags;         // for clang, with spaces between; for modules with ORDER_ADD_FLAGS
  const char *dumped_symbol; // that of the function with ORDER_DUMP
  bool is_in_whole_tree;
  bool may_misbehave; // so its output is checked before it is timed
};

static inline void plan_free(struct plan *plan) {
  VECTOR_FREE(&plan->orders);
}

static inline void plan_add(struct plan *plan, uint64_t module, uint64_t subject, unsigned order,
                            uint64_t value) {
  VECTOR_PUSH(&plan->orders, (struct plan_order){module, subject, order, value});
}

uint64_t plan_value(const struct plan *plan, uint64_t subject, unsigned order); // 0 for none
uint64_t plan_hash(const struct plan *plan);

// ---- The result

struct bisect_place {
  const char *file; // absolute
  uint32_t line;
  const char *symbol;
  const char *role; // such as "the read"; may be NULL
  uint32_t weight;
};

struct bisect_cause {
  const char *kind, *description; // NULL if none was found
  const char *confirmed_by;       // a flag, or NULL
  const char *evidence;           // a sentence
  bool may_be_llvm_bug;
};

// A pass run that the failure needs; or just a module or a function, if the search ended there.
struct bisect_finding {
  uint64_t module, function;
  const char *symbol; // that the pass ran on, or NULL
  const char *pass;
  uint32_t step, run_of_pass;
  const char *before, *after;          // the IR
  VECTOR(struct bisect_place) changed; // the lines that the pass changed, the likeliest first
  VECTOR(struct bisect_place) places;  // the lines of the cause, the likeliest first
  struct bisect_cause cause;           // all zeros if it has none of its own
};

struct bisect {
  // ---- Set by the caller
  struct bisect_build new, old; // `old` has no command unless two builds are compared
  struct benchmark test;        // a `limit_ns` of 0 is chosen from the time that it takes
  bool is_by_time;
  void (*progress)(const char *status); // NULL erases the status; may be NULL itself
  void (*log)(const char *line);        // may be NULL
  struct row_notes *notes;
  struct arena *arena;
  struct error *error;

  // ---- The answer
  VECTOR(struct bisect_finding) findings;
  string_list also_needed; // functions that must be optimized too, and have no finding of their own
  struct bisect_cause cause; // for each finding that has none of its own
  const char *failure;       // how the test fails, as in "exits with code 1"
  unsigned trials, resumed_trials;

  // ---- While it runs
  bool has_stopped; // by an error. Then every trial fails at once, so that each search soon ends
  bool build_has_failed; // that error is of the latest trial's build
  const char *activity;
  struct scratch scratch;
  struct map verdicts, earlier_verdicts; // by the hash of a plan
  const char *journal;
  double slowdown;
  struct expected_output expected; // of both builds, if they are timed
  VECTOR(struct bisect_file) changed_files;
  VECTOR(struct bisect_hunk) hunks; // by file and line
  bool failure_is_hang;
  struct map culprit_modules, culprit_functions; // sets of keys
  bool mixes_objects;                            // some module has old objects
};

#define BISECT_TEXT(...) arena_format(bisect->arena, __VA_ARGS__)

// Each function that returns false has set the error and `has_stopped`, unless it says otherwise.
bool bisect_run(struct bisect *bisect);
void bisect_free(struct bisect *bisect);

// ---- bisect_trials.c

bool bisect_stop(struct bisect *bisect, const char *format, ...) PRINTF_LIKE(2);
void bisect_log(struct bisect *bisect, const char *format, ...) PRINTF_LIKE(2);
void bisect_show(struct bisect *bisect, const char *step);

// NULL if the build has none with this key.
struct bisect_module *bisect_module(const struct bisect_build *build, uint64_t key);
struct bisect_function *bisect_function(const struct bisect_build *build, uint64_t key);

// For messages: a path from the working folder, and a function's name in the source.
const char *bisect_path(struct bisect *bisect, const char *path);
const char *bisect_module_name(struct bisect *bisect, const struct bisect_module *module);
const char *bisect_function_name(struct bisect *bisect, const struct bisect_function *function);

// Whether two symbols are of one function, but for hashes and the suffixes of LTO.
bool bisect_is_same_function(struct bisect *bisect, const char *first, const char *second);

// Lines of a file as the build sees it; and a line of the new build, without its indentation.
struct slice bisect_source_lines(struct bisect *bisect, const struct bisect_build *build,
                                 const char *file, uint32_t first, uint32_t last);
const char *bisect_line_text(struct bisect *bisect, const struct bisect_place *place);

// Makes the `whole` tree, and lists the modules and functions.
bool bisect_build_first(struct bisect *bisect, struct bisect_build *build);

// Returns the tree that now has the plan's program, or NULL.
struct bisect_tree *bisect_build(struct bisect *bisect, struct bisect_build *build,
                                 const struct plan *plan);

// If the search has stopped only because a trial's build failed, lets it go on, and returns why the
// build failed. Else NULL.
const char *bisect_forgive_build(struct bisect *bisect);

// What the compilers said of the plan's functions with ORDER_LIMIT or ORDER_DROP. It builds the
// plan if no trial has. Empty after an error.
const struct report *bisect_report(struct bisect *bisect, struct bisect_build *build,
                                   const struct plan *plan);

// Compiles the culprit modules as the user does, under `optscope record`. Returns the recording's
// path, or NULL.
const char *bisect_record_culprits(struct bisect *bisect);

// ---- bisect_verdicts.c

enum { BISECT_RUNS = 2, BISECT_CAREFUL_RUNS = 5 };

// Runs the test `runs` times. Results that differ are an error: the test is flaky.
bool bisect_test_fails(struct bisect *bisect, struct contender *contender, unsigned runs);

// Whether the contender takes more than this fraction of the new build's time.
bool bisect_takes_longer(struct bisect *bisect, struct contender *contender, double fraction);

// Runs the test once on a plan's program, before that is timed. If it fails, or its output is not
// as expected, that counts as a failure of the build.
bool bisect_check_program(struct bisect *bisect, const struct plan *plan,
                          struct contender *contender);

// Times a contender against the new build until there is a verdict. The second builds it first.
bool bisect_time(struct bisect *bisect, struct contender *contender, struct timing *timing);
bool bisect_time_plan(struct bisect *bisect, const struct plan *plan, struct timing *timing);

// As in "is 1.31 times as fast (1.25 to 1.36), which is 92% of the slowdown".
const char *bisect_describe_gain(struct bisect *bisect, const struct timing *timing);

// A trial of the new build, or its verdict from before.
bool bisect_fails(struct bisect *bisect, const struct plan *plan);
bool bisect_fails_in_runs(struct bisect *bisect, const struct plan *plan, unsigned runs);

// Checks that the test passes with `good` and fails in the new build, and opens the journal.
// `good_name` is as in "with every optional pass skipped".
bool bisect_check_ends(struct bisect *bisect, struct contender *good, const char *good_name);

// ---- bisect_search.c

// A list of items, of which the test passes with none and fails with all.
struct search {
  const char *noun; // "module"
  size_t count;
  size_t likely_count; // of the first items, which are tried by themselves first; may be 0
  void (*make_plan)(struct bisect *bisect, const void *items, size_t count, const bool *is_chosen,
                    struct plan *plan);
  const void *items;
};

// Returns a flag for each item, set for a few that make the test fail, and that are all needed for
// that. NULL, and no error, if the trials agree with no such set.
const bool *bisect_minimal_set(struct bisect *bisect, const struct search *search);

// Fills in `culprit_modules`.
bool bisect_find_modules(struct bisect *bisect);

// Makes `plan` leave out the optimizations of all but the culprit modules, or else functions.
void bisect_plan_modules(struct bisect *bisect, struct plan *plan);
void bisect_plan_functions(struct bisect *bisect, struct plan *plan);

// Adds a finding for a BISECT_RUN, with the IR and the lines from the report of its ORDER_DUMP.
struct bisect_finding *bisect_add_finding(struct bisect *bisect, const struct bisect_build *build,
                                          const struct report_record *run,
                                          const struct report *dump);

// The place of a BISECT_LINE or a BISECT_SITE.
struct bisect_place bisect_place_of(struct bisect *bisect, const struct bisect_build *build,
                                    const struct report_record *record);

// Whether a BISECT_INLINED is of this function.
bool bisect_names_inlined(const struct report_record *record,
                          const struct bisect_function *function);

// ---- bisect_pair.c

// Builds the old side, and gives each of the new side's objects its `replacement`.
bool bisect_pair_objects(struct bisect *bisect);
void bisect_unpair_objects(struct bisect *bisect);
bool bisect_has_old_objects(const struct bisect_module *module);

// NULL if the old build has no such module.
const struct bisect_module *bisect_old_module(const struct bisect *bisect,
                                              const struct bisect_module *module);

// Makes `plan` use objects for the module in which the functions with these symbols are the old
// build's, as `old_plan` compiles them. Returns how many it took: 0 if they cannot be mixed.
int bisect_plan_old_functions(struct bisect *bisect, const struct bisect_module *module,
                              const string_list *symbols, const struct plan *old_plan,
                              struct plan *plan);
const char *bisect_mixed_path(struct bisect *bisect, const struct bisect_object *object);

// For culprit modules that fail even without optimization: finds the functions that do.
void bisect_find_changed_functions(struct bisect *bisect);

// ---- bisect_sources.c

// Gives the tree the sources that the build's recording has, where they have been changed since.
bool bisect_restore_sources(struct bisect *bisect, struct bisect_build *build,
                            const struct scratch_tree *tree);

// Fills in `changed_files` and `hunks`.
bool bisect_compare_sources(struct bisect *bisect);

// `is_old` has a flag for each hunk. NULL stands for all.
void bisect_plan_old_lines(const struct bisect *bisect, const bool *is_old, struct plan *plan);

// A hash of the hunks of the file that have their old lines; 0 if none has.
uint64_t bisect_file_state(const struct bisect *bisect, const struct bisect_file *file,
                           const struct plan *plan);
bool bisect_write_sources(struct bisect *bisect, struct bisect_tree *tree, const struct plan *plan);

// ---- The rest

void bisect_find_cause(struct bisect *bisect);

// Returns false, with no error, unless the test passes when the new build has the old sources.
bool bisect_find_changes(struct bisect *bisect);

// The first profiles the fast build, and returns what the second needs to locate the slowdown.
const char *bisect_profile(struct bisect *bisect, struct contender *contender, const char *name);
void bisect_find_slowdown(struct bisect *bisect, const char *fast_profile);

typedef VECTOR(struct report_record) record_list;

// For a module of a clang without an adapter: writes the arguments that carry out the plan, and
// turns what clang then printed into records.
bool bisect_portable_prepare(struct bisect *bisect, const char *folder, uint64_t module,
                             const struct plan *plan);
void bisect_portable_read(struct bisect *bisect, const char *folder, uint64_t module,
                          const struct plan *plan, record_list *records);
