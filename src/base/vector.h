// A growable array of any type. All zeros is an empty vector. Pushing may move the items.
#pragma once

#include "base/memory.h"

#include <stdlib.h>

#define VECTOR(type)                                                                               \
  struct {                                                                                         \
    __typeof__(type) *items;                                                                       \
    size_t count, capacity;                                                                        \
  }

static inline void *vector_make_room(void *items, size_t count, size_t *capacity, size_t size) {
  if (count < *capacity)
    return items;
  *capacity = *capacity ? 2 * *capacity : 16;
  return memory_resize(items, *capacity, size);
}

#define VECTOR_PUSH(vector, ...)                                                                   \
  do {                                                                                             \
    (vector)->items = (__typeof__((vector)->items))vector_make_room(                               \
        (void *)(vector)->items, (vector)->count, &(vector)->capacity,                             \
        sizeof(__typeof__(*(vector)->items)));                                                     \
    (vector)->items[(vector)->count] = (__VA_ARGS__);                                              \
    (vector)->count++;                                                                             \
  } while (0)

// Declares `item` as a pointer to each item in turn.
#define VECTOR_FOR_EACH(item, vector)                                                              \
  for (__typeof__(*(vector)->items) *(item) = (vector)->items;                                     \
       (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define VECTOR_SORT(vector, compare)                                                               \
  do {                                                                                             \
    if ((vector)->count > 1)                                                                       \
      qsort((void *)(vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)),        \
            compare);                                                                              \
  } while (0)

#define VECTOR_FREE(vector)                                                                        \
  do {                                                                                             \
    free((void *)(vector)->items);                                                                 \
    (vector)->items = NULL;                                                                        \
    (vector)->count = (vector)->capacity = 0;                                                      \
  } while (0)

// The result of a qsort comparison that puts smaller numbers first.
#define ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))

typedef VECTOR(const char *) string_list;
