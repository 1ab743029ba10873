// The rewrites of julia_remedies.c that have files of their own, and what causes.c asks of
// them.
#pragma once

#include "advise/jit/syntax.h"

// ---- julia_types.c: against dynamic dispatch

bool julia_make_globals_const(struct draft *draft);
bool julia_declare_global_types(struct draft *draft);
bool julia_make_fields_concrete(struct draft *draft);
bool julia_rebind_captures(struct draft *draft);

// Each gives the first use in the loop of such a variable or field, or none.
struct node julia_untyped_global(struct node loop);
struct node julia_abstract_field(struct node loop);
struct node julia_boxed_capture(struct node loop);

// ---- julia_views.c

bool julia_make_views(struct draft *draft);

// The first slice in the loop that makes a copy, on that line or with 0 on any; or none.
struct node julia_copying_slice(struct node loop, uint32_t line);
