// The difference between two texts of a function, by the identities of their lines.
#pragma once

#include "formats/ir_text.h"

#define IR_NO_PARTNER SIZE_MAX

// Returns, for each old line, the index of the matching new line or IR_NO_PARTNER, and then one
// more IR_NO_PARTNER. Free the result.
size_t *ir_match_lines(const uint64_t *old, size_t old_count, const uint64_t *new,
                       size_t new_count);

// The same for the lines of two texts.
size_t *ir_match_texts(const struct ir_text *before, const struct ir_text *after);

// Makes two texts comparable whose marks are numbered independently, as those of two stages are. It
// pairs their instructions by their text, and gives those of `after` their partners' numbers.
void ir_carry_numbers(struct ir_text *before, struct ir_text *after);

// Appends the hunks of a unified diff. The lines around a change are those of `after`.
void ir_append_diff(struct buffer *out, const struct ir_text *before, const struct ir_text *after,
                    size_t context);
