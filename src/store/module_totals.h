// The digests that spare `top` reading every function and pair: for each module, the totals of each
// pass and of each template.
#pragma once

#include "store/digests.h"

struct module_total {
  int64_t id;    // of the pass or the template; 0 for all that is no template's
  int64_t count; // the pass's pairs, or the template's copies
  int64_t self_ns;
  union {
    int64_t largest_ns, instructions; // of the pass's slowest pair; of the copies' input
  };
  union {
    int64_t runs, code_bytes;
  };
  int64_t functions; // that the pass ran on. A JIT's function may have several pairs of one pass
};

// The next total in a digest of DIGEST_TEMPLATE_TOTALS or DIGEST_PASS_TOTALS. If `wanted` is not
// NULL, it skips the ids for which that is false, and those from `wanted_count` on.
bool module_totals_next(struct digest *digest, const bool *wanted, size_t wanted_count,
                        struct module_total *total);

void module_totals_make(struct digest_update *update);
