// What the remarks of one module say of its loops and calls, sorted by function.
#pragma once

#include "model/catalogue.h"
#include "model/outcome.h"
#include "model/source.h"

// As outcome_of(), for a remark whose type is not known.
enum outcome outcome_of_remark(const char *pass, const char *name);

enum note_kind {
  NOTE_SITE,    // a loop or a call, with its outcome
  NOTE_REASON,  // of the vectorizer
  NOTE_RELOAD,  // a load that could not be moved out of a loop
  NOTE_CLOBBER, // a load, and in `other` what may have changed its value
  NOTE_IDIOM,   // a store that became a call of the C library
  NOTE_UNROLL,  // a loop that was unrolled in part
};

struct note {
  enum note_kind kind;
  enum outcome outcome;
  const char *name, *message;
  const struct spot *places; // its own, then the calls that it was inlined through; at least one
  size_t place_count;
  struct spot other; // where a callee is defined, or the other access of a dependence
  const char *callee;
  int64_t cost, threshold; // of a call; both 0 if it has none
  int64_t unroll_count;

  const struct catalogue_entry *entry; // of a reason or a site; may be NULL
  struct note **reasons;               // of a loop, in LLVM's order
  size_t reason_count;
  struct note *later; // a site whose outcome overrules this one's
};

struct function_notes {
  VECTOR(struct note *) notes;
};

struct dossier {
  struct map functions, sites; // pointers, by the hash of a symbol and by key
  VECTOR(struct function_notes *) all;
  size_t note_count;
  struct arena arena;
};

// Its places are valid as long as the reader.
void dossier_read(struct dossier *dossier, struct remark_reader *reader, int64_t module);
void dossier_free(struct dossier *dossier);

// Tells a remark on a site from all others in its module, but for its repetitions.
uint64_t dossier_key(const struct remark *remark, int64_t function, enum outcome outcome);

// The last word on the site that has this key, or NULL.
const struct note *dossier_site(const struct dossier *dossier, uint64_t key);

// Never NULL.
const struct function_notes *dossier_function(const struct dossier *dossier, const char *symbol);

// The innermost of a note's places that is in `file` or else in the user's own code.
struct spot note_place(const struct note *note, const struct stored_file *file);

// Whether it is a call that was not inlined: on a path that LLVM expects never or rarely to be
// taken; of a function that is not the user's to change.
bool note_is_cold_call(const struct note *note);
bool note_calls_library(const struct note *note);
