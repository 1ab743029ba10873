// Annotated source, as text for people.
#pragma once

#include "ask/annotate.h"

struct listing {
  struct line_sink sink;
  bool colour;
  bool columns_are_characters; // and not bytes
  int64_t all_samples;         // 0 if the margin has no shares
  uint32_t last_line;
  struct buffer out, copy;
  VECTOR(uint32_t) cells; // screen column of each source column; empty if they are the same
};

void listing_start(struct listing *listing, bool colour);

// Prints what is left, and frees it.
void listing_finish(struct listing *listing);
