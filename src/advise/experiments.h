// Running experiments, and reading their reports. They run in the worker (worker/llvm/experiment.h)
// on the stored IR, or in the build's own compiler on the source.
#pragma once

#include "advise/verdict.h"

// Set the members before `has_worker`, and zero the rest. The experiments on one module share a
// replay, so that its files are unpacked once.
struct experiments {
  struct database *database;
  const struct replay_options *options;
  bool uses_whole_modules;    // --whole-module: never cut the function out of its module
  uint64_t deadline_ns;       // by CLOCK_MONOTONIC, after which no more changes are tried; or 0
  bool flags_reach_all_files; // as `tune` gives them, and not only the module's

  bool has_worker;
  struct replay replay; // the worker's
  struct error refusal; // why there is no worker
  int64_t optimizer_ns;

  struct replay compiled;        // the compiler's job without changes
  struct error compiler_refusal; // why that cannot be run; empty if it can
  const char *baseline_failure;  // why it failed, or NULL
};

// Selects the module for the experiments that follow. False if neither can run on it.
bool experiments_use_module(struct experiments *experiments, const struct stored_module *module);
bool experiments_are_late(const struct experiments *experiments); // past their deadline
void experiments_free(struct experiments *experiments);

// How many copies of the loop or call were not optimized, were vectorized or inlined, or are gone.
struct tally {
  unsigned missed, won, removed;
};

struct pointer_argument {
  unsigned index, position;
  uint32_t line, column; // of a use, or 0
  const char *name;      // or ""
};

// The result of one experiment. Its strings are in the verdict's arena.
struct report {
  const char *failure;            // NULL if LLVM ran to its end
  bool was_rejected;              // the failure is that the changed source does not compile
  struct tally in_root, anywhere; // in the function that was asked about, and in all functions
  unsigned idioms;                // loops that became a call of memset or the like
  unsigned packed; // how often the SLP vectorizer made vectors in the loop; only the compiler tells
  // For each loop with an outcome, by the hash of its location: LLVM's message if it is in the root
  // function and was vectorized, and else "".
  struct map loops;
  string_list reasons; // the names of the remarks on the misses in the root function
  const char *won_message, *missed_message; // LLVM's
  const char *won_symbol; // of the function with `won_message`; only the compiler tells
  const char
      *won_ir;   // the text of the root function if the loop was vectorized; only the worker tells
  uint64_t idle; // a bit for each edit that found nothing to change

  // The function whose source text holds the loop or call.
  const char *owner; // its symbol, or NULL
  uint32_t owner_line;
  unsigned argument_count;
  VECTOR(struct pointer_argument) pointers;
  uint64_t overlapping; // a bit for each argument that a caller aliases with another
  const char *overlap_place;

  // The reasons that report_add() has seen since the last remark with an outcome.
  string_list pending;
  const char *first_pending_message;
};

// A remark of a loop pass, or one of the inliner on the verdict's call.
struct reported_remark {
  bool in_root, is_here; // in the verdict's function; at its place
  enum remark_type type;
  const char *name;
  uint64_t where; // a hash of its location
  const char *message;
  const char *symbol; // of its function; may be NULL
};

// Call it for each remark, in LLVM's order. The report keeps the strings.
void report_add(struct report *report, const struct verdict *verdict,
                const struct reported_remark *remark);

#define EXPERIMENT_EXTRACT "extract.bc"

// Runs one experiment on the verdict's loop or call in the worker. `words` say what to change and
// what to report.
void experiments_run(struct experiments *experiments, struct verdict *verdict,
                     const string_list *words, struct report *report);
void report_free(struct report *report);

// A place in the form that the worker reads.
const char *experiments_place(struct arena *arena, struct spot place);

// The text of the progress line for the verdict's next experiment.
const char *experiments_activity(struct arena *arena, const struct verdict *verdict);

// compiler_experiments.c: the same in the build's compiler, without changes or on a draft with
// further flags. The caller frees `replay`.
struct draft;
void compiler_run_baseline(struct experiments *experiments, struct verdict *verdict,
                           struct report *report);
void compiler_run_draft(struct experiments *experiments, const struct draft *draft,
                        const string_list *flags, struct replay *replay, struct report *report);

// Runs a Julia or Python script with the draft to its end, since an edit may compile and then
// throw. Returns the error, unless the unchanged script has one too; or NULL.
const char *compiler_find_script_failure(struct experiments *experiments,
                                         const struct draft *draft);

// Compiles that draft once more, to judge the vector loop that it gave in the function `symbol`.
struct vector_quality compiler_judge_vectors(struct experiments *experiments,
                                             const struct draft *draft, const string_list *flags,
                                             const char *symbol);
