// The changes that may be advised. Each pairs what the user would do with the edit that does the
// same to the IR (worker/llvm/experiment_edits.cpp).
#pragma once

#include "advise/experiments.h"
#include "advise/patch.h"

struct proposal;

// In its texts, {} stands for the names of the parameters or callees that it is applied to.
struct remedy {
  const char *assumption;
  unsigned languages;
  void (*propose)(struct proposal *proposal);
  const char *edit, *flags; // for a remedy that is only flags
  const char *advice, *promise;
  const char *targets; // a pattern for fnmatch() that the triple must match, or NULL for any
};

// A remedy makes one change for each parameter or callee that it could apply to.
struct change {
  const struct remedy *remedy;
  const char *subject; // or NULL
  const char *edit;
  struct splice splice;     // splice.source is NULL for flags, or if the user must edit by hand
  struct splice by_hand[2]; // such an edit, if it is known well enough for the compiler to try it
  int argument;             // the index of the IR argument that it marks noalias, or -1
};

enum { MOST_CHANGES = 64 };

struct changes {
  struct change items[MOST_CHANGES];
  size_t count;
};

// Fills `changes`, least invasive first, with those of one remedy together. `facts` is the report
// of an experiment without changes.
void remedies_propose(struct changes *changes, struct verdict *verdict,
                      const struct experiments *experiments, const struct report *facts);

// The advice for a set of changes. Bit i of `set` stands for changes->items[i].
const char *remedies_describe(struct verdict *verdict, const struct changes *changes, uint64_t set);

// Sets the verdict's advice, promise, flags and patch from such a set.
void remedies_prescribe(struct verdict *verdict, const struct changes *changes, uint64_t set);

// Whether the module is for a GPU, where threads do what the lanes of a vector do on a CPU.
bool remedies_is_for_gpu(const struct stored_module *module);

// hint.c: what to try, going by the cause alone. NULL if there is nothing.
const char *remedies_guess(const struct verdict *verdict, const char **promise);

// ---- For remedy_source.c

struct proposal {
  const struct remedy *remedy;
  struct changes *changes;
  struct verdict *verdict;
  const struct experiments *experiments;
  const struct report *facts;
  struct function_syntax owner;
};

// Adds a change. NULL if `changes` is full, or already has one with this `edit`.
struct change *proposal_add(struct proposal *proposal, const char *subject, const char *edit);

void propose_no_alias(struct proposal *proposal);
void propose_float_pragma(struct proposal *proposal);
void propose_inlining(struct proposal *proposal);
void propose_loop_pragma(struct proposal *proposal);
