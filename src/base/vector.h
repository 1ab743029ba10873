// A growable array of any type. All zeros is an empty vector. Pushing may move the items.
#pragma once

#include "base/map.h"

#include <stdlib.h>
#include <string.h>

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

// For a vector with an index, which is a map from keys to the numbers of items, counted from 1.
// Gives the number under `key`. If there is none, it first evaluates the last argument, and pushes
// that as the key's item.
#define VECTOR_INTERN(vector, index, key, ...)                                                     \
  __extension__({                                                                                  \
    uint64_t key_ = (key), number_ = map_get(index, key_);                                         \
    if (!number_) {                                                                                \
      VECTOR_PUSH(vector, __VA_ARGS__);                                                            \
      map_put(index, key_, number_ = (vector)->count);                                             \
    }                                                                                              \
    number_;                                                                                       \
  })

// The same, but gives a pointer to the item.
#define VECTOR_FIND_OR_PUSH(vector, index, key, ...)                                               \
  __extension__({                                                                                  \
    uint64_t found_ = VECTOR_INTERN(vector, index, key, __VA_ARGS__);                              \
    &(vector)->items[found_ - 1];                                                                  \
  })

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

static inline void vector_end_scope(void *vector) {
  void *items;
  memcpy((void *)&items, vector, sizeof items);
  free(items);
}

// SCOPED() for vectors: one of any `type` of item, and one of a type such as string_list.
#define SCOPED_VECTOR(type) __attribute__((cleanup(vector_end_scope))) VECTOR(type)
#define SCOPED_LIST(list_type) __attribute__((cleanup(vector_end_scope))) list_type

// The result of a qsort comparison that puts smaller numbers first.
#define ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))

typedef VECTOR(const char *) string_list;
