// Causes of a slow function that only its IR shows: a few instructions that the back end expands,
// and debug records that outnumber the instructions.
#pragma once

#include "advise/slow/study.h"

// Each text is NULL if that cause does not hold.
struct code_findings {
  const char *expansion, *expansion_advice;
  const char *path; // of the operation that expands, if that is known
  uint32_t line;

  const char *debug, *debug_advice;
  double debug_share; // the records, as a share of the records and the instructions together
};

// If the function's sizes or its compiler's flags allow one of the causes, this compiles its module
// again, and takes one from `tries`. With none left, it tells only what the sizes show.
struct code_findings function_code_examine(struct study *study, int64_t function, size_t *tries);
