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
};

// A remedy makes one change for each parameter or callee that it could apply to.
struct change {
  const struct remedy *remedy;
  const char *subject; // or NULL
  const char *edit;
  struct splice splice; // it has no source if the user must make the change, or it is flags
  int argument;         // the one that it marks as not aliased, or -1
};

enum { MOST_CHANGES = 64 };

struct changes {
  struct change items[MOST_CHANGES];
  size_t count;
};

// From the smallest to the largest. Those of one remedy are together. `facts` is the report
// of an experiment without changes.
void remedies_propose(struct changes *changes, struct verdict *verdict,
                      const struct experiments *experiments, const struct report *facts);

// The advice for a set of changes, a bit for each.
const char *remedies_describe(struct verdict *verdict, const struct changes *changes, uint64_t set);

// Gives the verdict that advice, with its promise and its edit.
void remedies_prescribe(struct verdict *verdict, const struct changes *changes, uint64_t set);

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

// NULL if there is no room.
struct change *proposal_add(struct proposal *proposal, const char *subject, const char *edit);

void propose_no_alias(struct proposal *proposal);
void propose_float_pragma(struct proposal *proposal);
void propose_inlining(struct proposal *proposal);
void propose_loop_pragma(struct proposal *proposal);
