// The rewrites of loops in C and C++, for remedies.c. Each applies only where the loop then
// does the same, given its promise.
#pragma once

#include "advise/draft.h"

// hoist.c. The second takes arrays of unknown type for containers, and not for pointers.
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
