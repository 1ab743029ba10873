// Changes to source files, as a unified diff that `patch -p1` and `git apply` take.
#pragma once

#include "model/source.h"

// Puts `text` in place of a span, which may be empty.
struct splice {
  const struct source *source;
  struct span span;
  const char *text;
};

// Puts a line before the one that holds `at`, indented like it and ended like it.
struct splice splice_line_before(struct arena *arena, const struct source *source, size_t at,
                                 const char *line);

// The splices must not overlap. They are sorted.
void patch_append(struct buffer *out, struct splice *splices, size_t count);
