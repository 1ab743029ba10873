// Makes printed IR compress better, by storing numbers such as %12 and !34 as differences from
// earlier ones. Otherwise, deleting one value renumbers all that follow, and the compressor finds
// little that matches the previous version.
#pragma once

#include "base/buffer.h"

// Appends to `out`. Decoding restores any text exactly. MIR's registers keep their numbers.
void relative_encode(struct slice text, bool is_mir, struct buffer *out);

// Replaces the contents of `out`. False if it is damaged, or stands for more than `limit` bytes.
bool relative_decode(struct slice coded, size_t limit, struct buffer *out);

// The same for the struct log_mark of each instruction: it is stored as its difference from the
// previous one. The length does not change.
void relative_encode_marks(struct slice marks, struct buffer *out);
void relative_decode_marks(struct buffer *marks);
