// A file or pipe read from start to end, and decompressed if it is gzip or zstd.
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct stream;

// "-" is standard input. NULL, with the error set, if it cannot be opened.
struct stream *stream_open(const char *path, struct error *error);
// Reads bytes that are in memory, as they are.
struct stream *stream_over(struct slice bytes);
void stream_close(struct stream *stream);

// Its first 16 kB, or all if it is shorter. Only before stream_read(), which gives them again.
struct slice stream_head(struct stream *stream);

// Returns less than `bytes` only at the end, or after a failure.
size_t stream_read(struct stream *stream, char *out, size_t bytes);

// Why it ended early, or NULL.
const char *stream_failure(const struct stream *stream);
