// The remarks of one module that can explain a miss, sorted by function: the vectorizer's reasons,
// the inliner's costs, and the loads that LICM and GVN could not remove. Which outcome a loop or
// call has in the end is decided in model/sites.h.
#pragma once

#include "model/catalogue.h"
#include "model/sites.h"

enum note_kind {
  NOTE_SITE,    // it reports an outcome of a loop or call
  NOTE_REASON,  // one of the vectorizer's reasons for missing a loop
  NOTE_RELOAD,  // a load that could not be moved out of a loop
  NOTE_CLOBBER, // a load that GVN kept; `other` is the store or call that may clobber it
  NOTE_IDIOM,   // a store that became a call of the C library
  NOTE_UNROLL,  // a loop that was unrolled in part
  NOTE_JIT,     // one of optscope's own on a JIT's loop: see wire/jit_remarks.h
};

struct note {
  enum note_kind kind;
  enum outcome outcome;
  const char *name, *message;
  const struct spot *places; // its own, then the calls that it was inlined through; at least one
  size_t place_count;
  struct spot other;  // where a callee is defined, or the other access of a dependence
  struct spot caller; // where the function is defined that a call was inlined into
  const char *callee;
  int64_t cost, threshold; // of a call; both 0 if it has none
  int64_t unroll_count;

  const struct catalogue_entry *entry; // of a reason or a site; may be NULL
  struct note **reasons;               // of a loop, in LLVM's order
  size_t reason_count;
};

struct function_notes {
  VECTOR(struct note *) notes;
};

struct evidence {
  struct map functions, sites; // function_notes * by symbol hash; note * by row_key()
  struct map calls;            // note * of a call that was not inlined, by its place
  VECTOR(struct function_notes *) all;
  size_t note_count;
  struct arena arena;
};

// Reads a module's remarks. The files in the notes' places belong to `reader`.
void evidence_read(struct evidence *evidence, struct remark_reader *reader, int64_t module);

// Several times as fast. It is only for evidence_of_copy(), on a miss other than a call of a
// function that the module does not define.
void evidence_read_misses(struct evidence *evidence, struct remark_reader *reader, int64_t module);

// Also faster. It has only what can have made a function larger, such as inlining and unrolling.
void evidence_read_growth(struct evidence *evidence, struct remark_reader *reader, int64_t module);
void evidence_free(struct evidence *evidence);

// The note for the remark that reports a copy's outcome. NULL only if the recording is damaged.
const struct note *evidence_of_copy(const struct evidence *evidence, const struct site_copy *copy);

// A note that the call written at `place` was not inlined, in any function; or NULL.
const struct note *evidence_of_call(const struct evidence *evidence, struct spot place);

// Never NULL.
const struct function_notes *evidence_of_function(const struct evidence *evidence,
                                                  const char *symbol);

// The innermost of a note's places that is in `file` or else in the user's own code.
struct spot note_place(const struct note *note, const struct stored_file *file);

// Whether a call was not inlined because LLVM expects its path to be taken rarely or never.
bool note_is_cold_call(const struct note *note);

// Whether a call that was not inlined is of a library's function, which the user cannot change.
bool note_calls_library(const struct note *note);
