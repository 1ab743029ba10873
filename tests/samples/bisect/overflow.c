#include <limits.h>

static int would_overflow(int base, int extra) {
  int half = base / 2;
  if (half == 17)
    return 2;
  return base + 100 < base + extra * 0; // fault
}

int check(int one) {
  int total = 0;
  for (int i = 0; i < one; i++)
    total += would_overflow(INT_MAX - one, i);
  return total != 1;
}
