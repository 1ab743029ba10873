// Binary search.
#pragma once

#include <stddef.h>

// The number of leading indexes `index`, of those below `count`, for which `condition` holds. It
// must hold for none after the first for which it does not. For example, in a sorted array,
// COUNT_LEADING(i, count, numbers[i] < 7) is the index of the first number that is 7 or more.
#define COUNT_LEADING(index, count, condition)                                                     \
  __extension__({                                                                                  \
    size_t low_ = 0;                                                                               \
    for (size_t high_ = (count); low_ < high_;) {                                                  \
      size_t index = low_ + (high_ - low_) / 2;                                                    \
      if (condition)                                                                               \
        low_ = (index) + 1;                                                                        \
      else                                                                                         \
        high_ = (index);                                                                           \
    }                                                                                              \
    low_;                                                                                          \
  })
