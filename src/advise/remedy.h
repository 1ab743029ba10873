// The changes that may be advised. Each language has a table of them, such as advise/c/remedies.c.
#pragma once

#include "advise/draft.h"
#include "advise/experiments.h"
#include "model/function_syntax.h"

struct proposal;

// At which step the search tries a remedy. The search ends with the first step that has a fix.
enum step {
  STEP_LOCAL,     // it promises little; it is combined with those of this and earlier steps
  STEP_FILE_WIDE, // likewise, but its promise is about a whole file
  STEP_LAST,      // likewise, but it needs another CPU, or overrules LLVM
  STEP_RESHAPES,  // it gives the loop another shape; each step is tried with one of these at a time
  STEP_TIMED,     // no compile can show what it gains, so only `tune` tries it
};

// The results of the user's compiler on the recorded sources (before) and on a draft (after).
struct trial {
  const struct draft *draft;
  struct replay *before, *after;
  const struct report *report_before, *report_after;
};

// A row has `flags`, a `rewrite`, or a `propose` that makes splices. The least invasive comes
// first. Of two rows with one assumption, the later is the stronger, and they are never combined.
struct remedy {
  const char *assumption; // one word that names it
  enum step step;
  // In these, {} stands for the subjects of its changes. A row with flags needs no advice.
  const char *advice, *promise;

  const char *flags; // "{}" for its change's subject
  bool (*rewrite)(struct draft *draft);
  // Adds the row's changes with proposal_add(). If NULL, the row makes one change: its flags, or
  // its rewrite if that applies.
  void (*propose)(struct proposal *proposal);
  // The same change as an edit of the IR, for the quick search (worker/llvm/experiment_edits.cpp);
  // or NULL.
  const char *edit;

  const char *targets; // a pattern for fnmatch() that the triple must match, or NULL for any
  const char *unless;  // not if the compile has one of these flags; see verdict_has_flag()
  // Returns false if the row cannot help, or the code visibly breaks its promise. May be NULL.
  bool (*fits)(struct proposal *proposal);
  bool is_for_calls; // it is also tried for a call that was not inlined
  bool changes_floats;
  // For a gain other than a vectorized loop. Says what is better in the trial, or returns NULL.
  const char *(*gain)(const struct trial *trial);
};

// Each ends with a row without an assumption.
extern const struct remedy remedies_clang[], remedies_rust[], remedies_zig[], remedies_julia[],
    remedies_numba[];

// A remedy makes one change for each parameter or callee that it could apply to.
struct change {
  const struct remedy *remedy;
  const char *subject;      // or NULL
  const char *edit;         // of the IR, or NULL
  struct splice splices[2]; // in the recorded texts; one without a source is not made
  bool is_no_alias;
  unsigned argument; // the index of the IR argument that such a change marks
};

enum { MOST_CHANGES = 64 };

// In a set of them, bit i stands for items[i].
struct changes {
  struct change items[MOST_CHANGES];
  size_t count;
};

// False if the user would have to make it by hand.
static inline bool change_can_be_compiled(const struct change *change) {
  return change->remedy->flags || change->remedy->rewrite || change->splices[0].source;
}

// Fills `changes` in the table's order. `facts` is the worker's report on the unchanged IR, or
// NULL.
void remedies_propose(struct changes *changes, struct verdict *verdict,
                      const struct experiments *experiments, const struct report *facts);

// Makes the changes of a set in a new draft, and describes them in `fix`. Returns those that were
// made: a rewrite may no longer apply after another.
uint64_t remedies_apply(const struct changes *changes, uint64_t set, struct draft *draft,
                        struct fix *fix);

// Whether the module is for a GPU, where threads do what the lanes of a vector do on a CPU.
bool remedies_is_for_gpu(const struct stored_module *module);

// hint.c: what to try, going by the cause alone. NULL if there is nothing.
const char *remedies_guess(struct verdict *verdict, const char **promise);

// ---- For the tables

struct proposal {
  const struct remedy *remedy;
  struct changes *changes;
  struct verdict *verdict;
  const struct experiments *experiments;
  const struct report *facts; // or NULL
  struct node owner;          // the function whose text holds the verdict's place
};

// Adds a change. NULL if `changes` is full, or already has one with this `edit`.
struct change *proposal_add(struct proposal *proposal, const char *subject, const char *edit);

// Adds the row's change with this `edit`, if its rewrite applies.
void proposal_add_rewrite(struct proposal *proposal, const char *edit);

// An edit of the IR that sets the fast-math flags of the row's `edit` within a span of the source.
const char *proposal_relax_edit(struct proposal *proposal, struct span span);

// For a row whose `edit` is "cpu NEW FEATURE".
void propose_cpu(struct proposal *proposal);

// For `fits`. The first: whether the build was made on this machine, for its kind of processor. The
// second is false only if that is so and this machine lacks AVX-512.
bool proposal_is_for_this_machine(struct proposal *proposal);
bool proposal_may_use_avx512(struct proposal *proposal);

// The gain of a row that lets the SLP vectorizer join statements of the loop.
const char *gain_of_packing(const struct trial *trial);

// remedy_no_alias.c. `mark` edits a parameter of the owner, or gives a splice without a source.
void propose_no_alias(struct proposal *proposal,
                      struct splice (*mark)(struct proposal *, struct parameter_syntax));
struct change *proposal_add_no_alias(struct proposal *proposal, const char *name);

// A call that passes two pointers into one object to the function, one of them as `name` if that is
// not NULL. Returns its place, or NULL if the source shows none.
const char *remedy_find_overlap(struct verdict *verdict, struct node function, const char *name);

// The expression that a pointer is derived from, as far as its function shows. Two pointers into
// one object have equal origins. Gives no node for a null pointer, and for a call such as
// malloc(n), which may give a new object each time.
struct node remedy_origin_of(struct node node);

// `mark` edits the definition of a callee that was not inlined, and returns false if no edit may.
// If the user would have to do it by hand, it leaves `splice` without a source.
void propose_inlining(struct proposal *proposal,
                      bool (*mark)(struct proposal *, struct node callee, bool is_noinline,
                                   struct splice *splice));

#define NO_OVERLAP                                                                                 \
  "while the function runs, memory that is reached through {} and is changed is reached in no "    \
  "other way"
#define ANY_ORDER                                                                                  \
  "results may be rounded differently, since sums and products are done in another order"
#define GROWTH "the program may grow by a copy of {} for every call"

// The rows for other CPUs, given the language's flag for each.
#define CPU_REMEDY(flag, ir_edit, need, triples, ...)                                              \
  {"cpu",           STEP_LAST,         .promise = "the program runs only on " need,                \
   .flags = (flag), .edit = (ir_edit), .targets = (triples),                                       \
   __VA_ARGS__}
#define REMEDY_FOR_AVX2(flag, set)                                                                 \
  CPU_REMEDY(flag, "cpu x86-64-v3 avx2", "CPUs with AVX2 and FMA, and FMA may round differently",  \
             "x86_64*", .propose = propose_cpu, .unless = (set))
#define REMEDY_FOR_AVX512(flag, set)                                                               \
  CPU_REMEDY(flag, "cpu x86-64-v4 avx512f", "CPUs with AVX-512", "x86_64*",                        \
             .propose = propose_cpu, .unless = (set), .fits = proposal_may_use_avx512)
// Apple's processors have no SVE.
#define REMEDY_FOR_SVE(flag, ir_edit)                                                              \
  CPU_REMEDY(flag, ir_edit, "CPUs with SVE", "aarch64-!(apple*)", .unless = "*+sve*")
#define REMEDY_FOR_WASM_SIMD(flag)                                                                 \
  CPU_REMEDY(flag, "feature +simd128", "engines with WebAssembly's SIMD", "wasm*",                 \
             .unless = "*+simd128*")
