// Allocation for the optscope program, which ends when memory runs out. Code that runs inside a
// compiler must not use it, nor the arena, buffer and vector built on it; it is not linked there.
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> // MIN and MAX

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void memory_exhausted(void);

// Both results are released with free(). memory_allocate's is zeroed.
void *memory_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));

// Declares local variables that are freed when their scope ends. `SCOPED(buffer) text = {0};` is a
// `struct buffer` on which buffer_free() is then called. Initialize it before any `return`.
#define SCOPED(type) SCOPED_BY(type##_free) struct type
#define SCOPED_BY(release) __attribute__((cleanup(release)))

static inline void memory_end_scope(void *variable) {
  void *block;
  memcpy((void *)&block, variable, sizeof block);
  free(block);
}

// Goes before the declaration of pointers that are released with free().
#define SCOPED_MEMORY SCOPED_BY(memory_end_scope)
