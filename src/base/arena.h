// Memory that is released all at once. All zeros is an empty arena.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdarg.h>

struct arena {
  struct arena_chunk *newest;
  size_t used;
};

// The memory is aligned for any type, and not zeroed.
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));

// A pointer to a copy of a value, as in ARENA_NEW(arena, (struct point){1, 2}).
#define ARENA_NEW(arena, ...)                                                                      \
  __extension__({                                                                                  \
    __auto_type new_ = (__VA_ARGS__);                                                              \
    (__typeof__(new_) *)memcpy(arena_allocate(arena, sizeof new_), &new_, sizeof new_);            \
  })

// Copies `length` bytes and ends them with a NUL.
char *arena_copy(struct arena *arena, const char *text, size_t length);

// NULL stays NULL.
char *arena_string(struct arena *arena, const char *text);

char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vformat(struct arena *arena, const char *format, va_list arguments);

// Leaves the arena empty and usable.
void arena_free(struct arena *arena);
