#include "copies.h"
int main(int count, char **words) {
  int *values = reinterpret_cast<int *>(words[0]);
  bump(values, count);
  for (int i = 0; i < count; i++)
    values[i] = step(values[i]);
  return other(values, count) + total(reinterpret_cast<float *>(words[1]), count);
}
