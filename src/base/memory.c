#include "base/memory.h"

#include <stdio.h>

void memory_exhausted(void) {
  fputs("optscope: out of memory\n", stderr);
  exit(2);
}

void *memory_allocate(size_t count, size_t size) {
  void *block = calloc(count ? count : 1, size);
  if (!block)
    memory_exhausted();
  return block;
}

void *memory_resize(void *block, size_t count, size_t size) {
  block = reallocarray(block, count ? count : 1, size);
  if (!block)
    memory_exhausted();
  return block;
}
