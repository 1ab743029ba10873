// The rewrites of loops in C and C++, for remedies_clang.c. Each applies only where the loop then
// does the same, given its promise.
#pragma once

#include "advise/draft.h"

// c_hoist.c. The second takes arrays of unknown type for containers, and not for pointers.
bool c_hoist(struct draft *draft);
bool c_hoist_containers(struct draft *draft);

// c_indices.c
bool c_widen_counter(struct draft *draft);
bool c_read_ahead(struct draft *draft);
bool c_split_at_element(struct draft *draft);

// c_distribute.c
bool c_distribute(struct draft *draft);

// c_interchange.c
bool c_interchange(struct draft *draft);
bool c_run_rows_together(struct draft *draft);

// c_peel.c
bool c_unswitch(struct draft *draft);
bool c_peel(struct draft *draft);

// c_recurrence.c
bool c_carry_in_variables(struct draft *draft);
bool c_add_carried_last(struct draft *draft);

// c_select.c
bool c_make_selects(struct draft *draft);

// c_blocks.c
bool c_split_exit(struct draft *draft);
bool c_skip_blocks(struct draft *draft);

// c_lanes.c
bool c_use_lanes(struct draft *draft);
