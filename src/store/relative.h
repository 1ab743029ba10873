// Printed IR with its running numbers as differences. One deleted value renumbers all that follow,
// which would leave a compressor little to find in the version before.
#pragma once

#include "base/buffer.h"
#include "base/slice.h"

// Appends to `out`. Any bytes come back as they were. MIR's registers keep their numbers.
void relative_encode(struct slice text, bool is_mir, struct buffer *out);

// Replaces the contents of `out`. False if it is damaged, or stands for more than `limit` bytes.
bool relative_decode(struct slice coded, size_t limit, struct buffer *out);

// The same for a text's marks, each less the one before. They keep their length.
void relative_encode_marks(struct slice marks, struct buffer *out);
void relative_decode_marks(struct buffer *marks);
