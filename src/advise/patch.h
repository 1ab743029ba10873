// Changes to source files, as a unified diff that `patch -p1` and `git apply` take.
#pragma once

#include "model/source.h"

// Puts `text` in place of a span, which may be empty.
struct splice {
  const struct source *source;
  struct span span;
  const char *text;
};

typedef VECTOR(struct splice) splice_list;

static inline struct splice splice_insertion(const struct source *source, size_t at,
                                             const char *text) {
  return (struct splice){source, {at, at}, text};
}

// Inserts `line` above the line that holds `at`, with the same indentation and line ending.
struct splice splice_line_before(struct arena *arena, const struct source *source, size_t at,
                                 const char *line);

// For qsort(): by file, and then by place.
int splice_compare(const void *first, const void *second);

// Appends the diff to `out`, and sorts `splices` in place. They must not overlap.
void patch_append(struct buffer *out, struct splice *splices, size_t count);
