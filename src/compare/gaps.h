// Gaps: the parts of a build that a comparison could not see. A gate fails if a gap may hide what
// it looks for, unless the user has allowed gaps of that kind.
#pragma once

#include "compare/comparison.h"
#include "store/writer.h"

// The gap kinds that only a comparison finds. They continue enum gap_kind, which is stored.
enum {
  GAP_UNBUILT = GAP_KINDS, // one side did not compile a file, because its object was up to date
  GAP_SIZES,
  ALL_GAP_KINDS
};

const char *gap_name(int kind);

// ALL_GAP_KINDS if there is none of that name.
int gap_named(struct slice name);
