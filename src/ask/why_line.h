// What `why PATH:LINE` says when LLVM reported no call on that line, and no loop around it.
#pragma once

#include "model/places.h"
#include "model/rows.h"
#include "store/database.h"

// If the line is in a function that was inlined, moves `place` to the call, and returns true. Sets
// the title of `notes` to say so, or to say that the code is not optimized at all.
bool why_line_follow(struct database *database, struct place_filter *place,
                     struct row_notes *notes);
