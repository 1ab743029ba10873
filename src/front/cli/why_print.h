// The rows of `why` as paragraphs.
#pragma once

#include "base/map.h"
#include "front/cli/output.h"

// All zeros but `sink`, `colour` and `arena` is a valid start.
struct why_printer {
  struct row_sink sink;
  bool colour;
  struct arena *arena;
  struct row_notes *notes; // its title is printed before the first row
  size_t count;
  const char *next[6]; // the words of the command to suggest, up to a NULL
  struct map seen;     // functions that have been explained
};

void why_print_verdict(struct row_sink *sink, const struct value *values);
void why_print_slow(struct row_sink *sink, const struct value *values);
void why_print_entry(struct row_sink *sink, const struct value *values); // of the catalogue
