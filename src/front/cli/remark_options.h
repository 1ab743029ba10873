// The options that choose remarks, which several commands take.
#pragma once

#include "front/cli/command.h"
#include "model/remark_scan.h"

struct remark_options {
  const char *kind, *min_hotness, *min_samples, *hidden;
  struct remark_filters filters;
};

#define REMARK_OPTIONS(options)                                                                    \
  {"kind", 0, "LIST", "only passed, missed, analysis or failure", &(options)->kind},               \
      {"pass", 0, "PASS", "only this pass, such as loop-vectorize", &(options)->filters.pass},     \
      {"name", 0, "NAME", "only remarks of this name, such as TooCostly",                          \
       &(options)->filters.name},                                                                  \
      {"function", 0, "NAME", "only in this function", &(options)->filters.function},              \
      {"module", 0, "PATH", "only from this module", &(options)->filters.module},                  \
      {"phase", 0, "PHASE", "only compile, pre-link, thin-lto or full-lto",                        \
       &(options)->filters.phase},                                                                 \
      {"min-hotness", 0, "N", "only with a profile count of at least N", &(options)->min_hotness}, \
      {"min-samples", 0, "N", "only with at least N samples from `optscope profile`",              \
       &(options)->min_samples},                                                                   \
  {                                                                                                \
    "hidden", 0, NULL, "also system headers, dependencies and routine remarks", &(options)->hidden \
  }

// Completes `options->filters`. `place` is an operand, or NULL. False, with the error set, on
// misuse.
bool remark_options_finish(struct remark_options *options, struct invocation *invocation,
                           const char *place);
