// The difference between two texts of a function, by the identities of their lines.
#pragma once

#include "ir/text.h"

// Appends the hunks of a unified diff. The lines around a change are those of `after`.
void ir_append_diff(struct buffer *out, const struct ir_text *before, const struct ir_text *after,
                    size_t context);
