#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>

enum { CHUNK_BYTES = 32 * 1024 };

struct arena_chunk {
  struct arena_chunk *older;
  size_t capacity;
  alignas(max_align_t) char bytes[];
};

void *arena_allocate(struct arena *arena, size_t size) {
  size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (!arena->newest || arena->newest->capacity - arena->used < size) {
    size_t capacity = MAX(size, CHUNK_BYTES);
    struct arena_chunk *chunk = memory_resize(NULL, 1, sizeof *chunk + capacity);
    chunk->older = arena->newest;
    chunk->capacity = capacity;
    arena->newest = chunk;
    arena->used = 0;
  }
  void *block = arena->newest->bytes + arena->used;
  arena->used += size;
  return block;
}

char *arena_copy(struct arena *arena, const char *text, size_t length) {
  char *copy = arena_allocate(arena, length + 1);
  if (length)
    memcpy(copy, text, length);
  copy[length] = '\0';
  return copy;
}

char *arena_string(struct arena *arena, const char *text) {
  return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments) {
  char *text;
  int length = vasprintf(&text, format, arguments);
  if (length < 0)
    memory_exhausted();
  char *copy = arena_copy(arena, text, (size_t)length);
  free(text);
  return copy;
}

char *arena_format(struct arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_vformat(arena, format, arguments);
  va_end(arguments);
  return text;
}

void arena_free(struct arena *arena) {
  while (arena->newest) {
    struct arena_chunk *older = arena->newest->older;
    free(arena->newest);
    arena->newest = older;
  }
  arena->used = 0;
}
