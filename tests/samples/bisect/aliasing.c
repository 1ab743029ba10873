// Fails when optimized. Each sample here marks the lines that are to blame with "fault".
#include <stdint.h>

struct header {
  uint16_t low, high;
};

int sum_of(const int *values, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++)
    sum += values[i];
  return sum;
}

__attribute__((noinline)) int reset(struct header *header, void *raw, int seed) {
  int scaled = seed * 3;
  header->high = 7; // fault
  scaled += seed / 5;
  *(uint32_t *)raw = 0;         // fault
  return header->high + scaled; // fault
}

int check(int one) {
  struct header header;
  return reset(&header, &header, one) != 3;
}
