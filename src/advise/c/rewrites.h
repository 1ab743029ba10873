// The rewrites of loops in C and C++, for remedies.c. Each returns false unless the new loop
// computes the same as the old, given the rewrite's promise.
#pragma once

#include "advise/draft.h"

// hoist.c. For an `a[i]` of unknown type, the first assumes that `a` is a pointer, and the second
// that it is a container with `.data()`.
bool c_hoist(struct draft *draft);
bool c_hoist_containers(struct draft *draft);

// indices.c
bool c_widen_counter(struct draft *draft);
bool c_read_ahead(struct draft *draft);
bool c_split_at_element(struct draft *draft);

// distribute.c
bool c_distribute(struct draft *draft);

// interchange.c
bool c_interchange(struct draft *draft);
bool c_run_rows_together(struct draft *draft);

// peel.c
bool c_unswitch(struct draft *draft);
bool c_peel(struct draft *draft);

// recurrence.c
bool c_carry_in_variables(struct draft *draft);
bool c_add_carried_last(struct draft *draft);

// select.c
bool c_make_selects(struct draft *draft);

// blocks.c
bool c_split_exit(struct draft *draft);
bool c_skip_blocks(struct draft *draft);

// lanes.c
bool c_use_lanes(struct draft *draft);
