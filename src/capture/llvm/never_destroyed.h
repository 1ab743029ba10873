// An object for the whole process that takes no memory from the heap, so making it cannot fail.
#pragma once

#include <new>

namespace optscope {

// There is one of each type. It is never destroyed, because threads may outlive exit().
template <typename T> T &never_destroyed() {
  alignas(T) static char storage[sizeof(T)];
  static T *const object = new (storage) T;
  return *object;
}

} // namespace optscope
