// A text as the Language Server Protocol sees it. A line ends with "\n", "\r\n" or "\r", and the
// line after the last line break exists too. Lines count from 0.
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

// The unit in which the client counts the characters of a line.
enum position_encoding { COUNTS_UTF8, COUNTS_UTF16, COUNTS_UTF32 };

// Call lines_index() after each change of `text`.
struct lines {
  struct buffer text;
  VECTOR(size_t) starts;
};

void lines_index(struct lines *lines);
void lines_free(struct lines *lines);

// Without its line break, and without a byte order mark. Past the end, it is empty.
struct slice lines_get(const struct lines *lines, size_t line);

// The same for a line in Latin-1 and for that line in UTF-8, which is how an editor sends it.
uint64_t lines_hash(struct slice line);

// The offset in `text` of a position. One that is past the end of its line gives that end.
size_t lines_offset(const struct lines *lines, int64_t line, int64_t character,
                    enum position_encoding encoding);

// Appends the position of `at`, which points into that line, as JSON.
void lines_append_position(struct buffer *out, const struct lines *lines, size_t line,
                           const char *at, enum position_encoding encoding);

// Appends the range of `part`, which lies in that line.
void lines_append_range(struct buffer *out, const struct lines *lines, size_t line,
                        struct slice part, enum position_encoding encoding);

// ---- line_map.c

#define LINE_GONE UINT32_MAX

// For each line of `old`, its number in `new`. A line that was changed or deleted gets LINE_GONE,
// and so does one that could be either of two. Free the result.
uint32_t *lines_map(const struct lines *old, const struct lines *new);
