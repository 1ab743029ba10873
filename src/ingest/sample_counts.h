// Estimates from time samples how often each pseudo probe and source line ran.
#pragma once

#include "binary/symbolize.h"
#include "store/profile_tree.h"

// `hits` are sorted by address. Both trees get only the functions that have samples.
void sample_counts_estimate(struct symbolizer *symbolizer, const struct placed_hit *hits,
                            size_t hit_count, struct profile_tree *by_lines,
                            struct profile_tree *by_probes);
