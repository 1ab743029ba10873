// What `why` can say of a line that no loop or call of LLVM's remarks is on or around.
#pragma once

#include "model/places.h"
#include "model/rows.h"
#include "store/database.h"

// If the line is in a function that was inlined, moves `place` to the call, and returns true. Sets
// the title of `notes` if it has anything to tell: that, or that the code is not optimized at all.
bool why_line_follow(struct database *database, struct place_filter *place,
                     struct row_notes *notes);
