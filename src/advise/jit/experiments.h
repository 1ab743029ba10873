// What differs when the compiler is Julia or Numba. Its loops have causes that LLVM does not
// report, and so optscope's own remarks (wire/jit_remarks.h) both explain a loop and judge a fix.
#pragma once

#include "advise/remedy.h"
#include "wire/jit_remarks.h"

static inline bool jit_is_verdict(const struct verdict *verdict) {
  return strcmp(verdict->module->phase, "jit") == 0 &&
         (verdict->language & (LANGUAGE_JULIA | LANGUAGE_PYTHON));
}

// The first remark of that name in the verdict's loop, in the recording; or NULL.
const struct note *jit_note(const struct verdict *verdict, const char *name);

// Whether the cause is dispatch, boxing or allocation. Vectorizing such a loop would not help.
bool jit_calls_runtime(const struct verdict *verdict);

// ---- For the tables. The first four are for a row's `gain`.

const char *jit_gain_in_dispatch(const struct trial *trial);
const char *jit_gain_in_allocation(const struct trial *trial);
const char *jit_gain_in_strides(const struct trial *trial);
const char *jit_gain_in_threads(const struct trial *trial);

// For a row that helps to vectorize. Its rewrite may apply only once the loop has another shape.
void jit_propose_for_vectors(struct proposal *proposal);

// For a row that reshapes the loop for the sake of vectors or the cache.
void jit_propose_shape(struct proposal *proposal);

// ---- For attempts.c and compiler_experiments.c

// Whether a new run of the unchanged script has the dispatch or allocation that is the cause.
bool jit_repeats_cause(struct verdict *verdict, struct replay *baseline);

// Whether the changed loop still walks an array by a stride, so that its vectors would gather.
bool jit_has_strides(const struct trial *trial);

// Whether `name`, of a function in the result of a run, stands for the verdict's function. An edit
// may change the types of the arguments, which are a part of the name.
bool jit_is_same_function(const struct verdict *verdict, struct database *result, const char *name);

// ---- For `why` and `tune`

// Where nothing could be tried, advises the edits that fit the cause.
void jit_advise_untried(struct verdict *verdict);

// In place of verdict_list_fixes(). An experiment would take about as long as a run that is timed,
// so none is made.
void jit_list_fixes(struct verdict *verdict);
