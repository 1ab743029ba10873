// A growable array of any type. All zeros is an empty vector. Pushing may move the items.
#pragma once

#include "base/map.h"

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

#define VECTOR_APPEND(vector, other)                                                               \
  VECTOR_FOR_EACH(appended_, other)                                                                \
  VECTOR_PUSH(vector, *appended_)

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

// A pointer to the item under `key`. NULL if there is none, or if the key is ambiguous.
#define VECTOR_FIND(vector, index, key)                                                            \
  __extension__({                                                                                  \
    uint64_t number_ = map_get_unique(index, key);                                                 \
    number_ ? &(vector)->items[number_ - 1] : NULL;                                                \
  })

// Declares `item` as a pointer to each item in turn.
#define VECTOR_FOR_EACH(item, vector)                                                              \
  for (__typeof__(*(vector)->items) *(item) = (vector)->items;                                     \
       (item) && (item) < (vector)->items + (vector)->count; (item)++)

// The vector must not be empty.
#define VECTOR_LAST(vector) (&(vector)->items[(vector)->count - 1])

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

// SCOPED() for vectors: one of any `type` of item, and one of a type such as string_list.
#define SCOPED_VECTOR(type) SCOPED_MEMORY VECTOR(type)
#define SCOPED_LIST(list_type) SCOPED_MEMORY list_type

// The result of a qsort comparison that puts smaller numbers first.
#define ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))

// Defines a qsort comparison of two items `a` and `b`, in which the first of up to 8 comparisons
// that tells them apart decides: DEFINE_ORDER(by_cost, struct row, DOWN(cost), UP(id)).
#define DEFINE_ORDER(name, type, ...)                                                              \
  static int name(const void *first, const void *second) {                                         \
    __typeof__(type) const *a = first, *b = second;                                                \
    return FIRST_ORDER_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0);                                      \
  }
#define FIRST_ORDER_(s, t, u, v, w, x, y, z, ...)                                                  \
  __extension__((s) ?: (t) ?: (u) ?: (v) ?: (w) ?: (x) ?: (y) ?: (z))
#define UP(member) ASCENDING(a->member, b->member)
#define DOWN(member) ASCENDING(b->member, a->member)

typedef VECTOR(const char *) string_list;
