// A quick hash of words, for telling whether IR has changed. It is never stored.
#pragma once

#include <llvm/ADT/Hashing.h>
#include <llvm/ADT/StringRef.h>

namespace optscope {

// LLVM uniques types, constants, attributes and metadata, so hashing their addresses is enough.
class Hasher {
public:
  uint64_t value = 0x2d358dccaa6c78a5U;

  template <typename First, typename Second, typename... Rest>
  void add(First first, Second second, Rest... rest) {
    // The factors count too: the product is 0 when `second` is the value of an equal Hasher.
    uint64_t left = word(first) ^ 0x9e3779b97f4a7c15U, right = word(second) ^ value;
    __uint128_t product = __uint128_t(left) * right;
    value = (left + right) ^ uint64_t(product) ^ uint64_t(product >> 64);
    if constexpr (sizeof...(rest) != 0)
      add(rest...);
  }

  template <typename Only> void add(Only only) { add(0, only); }

private:
  template <typename Part> static uint64_t word(Part part) {
    if constexpr (std::is_pointer_v<Part>)
      return reinterpret_cast<uintptr_t>(part);
    else if constexpr (std::is_same_v<Part, llvm::StringRef>)
      return hash_value(part);
    else
      return uint64_t(part);
  }
};

template <typename... Parts> uint64_t hash_of(Parts... parts) {
  Hasher hash;
  hash.add(parts...);
  return hash.value;
}

} // namespace optscope
