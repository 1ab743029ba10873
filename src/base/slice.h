// Bytes that need not end in a NUL, and that someone else owns.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct slice {
  const char *bytes;
  size_t length;
};

// NULL gives a slice without bytes.
static inline struct slice slice_of(const char *text) {
  struct slice whole = {text, text ? strlen(text) : 0};
  return whole;
}

static inline bool slice_is(struct slice part, const char *text) {
  return part.length == strlen(text) && (!part.length || !memcmp(part.bytes, text, part.length));
}
