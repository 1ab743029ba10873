// Two loops that are not vectorized for the same reason. The second does nearly all the work.
#include <stdlib.h>

enum { LENGTH = 4096 };

static inline float square(float x) {
  return x * x;
}

__attribute__((noinline)) float cold_sum(const float *values, int length) {
  float sum = 0;
  for (int i = 0; i < length; i++)
    sum += values[i];
  return sum;
}

__attribute__((noinline)) float hot_sum(const float *values, int length) {
  float sum = 0;
  for (int i = 0; i < length; i++) {
    float term = square(values[i]);
    sum += term;
  }
  return sum;
}

float values[LENGTH];

int main(int count, char **arguments) {
  int rounds = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 40000;
  values[0] = cold_sum(values, LENGTH - count);
  for (int round = 0; round < rounds; round++)
    values[round % 2] = hot_sum(values, LENGTH - count);
  return values[0] != 0;
}
