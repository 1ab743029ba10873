#include "copies.h"
int step(int value) {
  return value * 3;
}
int other(int *values, int count) {
  bump(values, count + 1);
  return total(values, count);
}
