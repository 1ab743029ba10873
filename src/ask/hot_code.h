// Where a sampled program spent its time.
#pragma once

#include "model/selection.h"

// Whether `by` is "function", "line" or "binary".
bool hot_code_groups_by(const char *by);

// The rows, with those that are unattributed, add up to all samples. Of the filters it heeds the
// function and the module. Fails if the recording has no samples.
bool query_hot_code(struct database *database, const char *by, const struct filters *filters,
                    size_t limit, struct row_sink *sink, struct row_notes *notes,
                    struct error *error);
