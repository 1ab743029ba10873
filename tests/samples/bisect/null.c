#include <stddef.h>

__attribute__((nonnull, noinline)) size_t count_zeros(const char *bytes, size_t length) {
  size_t count = 0;
  while (length--)
    count += !*bytes++;
  return count;
}

__attribute__((noinline)) int describe(const char *bytes, size_t length, const char *other) {
  size_t zeros = count_zeros(bytes, length);
  if (other == NULL)
    return -2;
  if (bytes == NULL) // fault
    return -1;
  return (int)zeros;
}

int check(int one) {
  return describe(one ? NULL : "a", (size_t)one - 1, "b") != -1;
}
