// Expands the macros of C and C++, just well enough to see which pragmas they make.
#pragma once

#include "advise/verdict.h"

// Set the first two members, and zero the rest.
struct macros {
  struct verdict *verdict; // without a module, no header is read
  const struct source *source;

  bool has_read_headers;
  VECTOR(struct source *) headers;
  unsigned expansions;
};

// Appends `text` with its macros expanded, and without white space. If a macro has several
// definitions, it appends each.
void macros_expand(struct macros *macros, const char *text, struct buffer *out);
void macros_free(struct macros *macros);
