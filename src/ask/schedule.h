// When each compiler ran, and its longest passes. Times count from the first compiler's start, and
// the runs of a recording that was updated follow one another without their gaps.
#pragma once

#include "model/rows.h"
#include "store/database.h"

bool query_compilers(struct database *database, struct row_sink *sink, struct error *error);

// The longest runs of passes that lie at least partly between those times. A `to_ns` of 0 stands
// for the end.
bool query_long_passes(struct database *database, int64_t from_ns, int64_t to_ns, size_t limit,
                       struct row_sink *sink, struct error *error);
