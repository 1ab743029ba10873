// Without optimization, `found` lies where clear() has left zeros.
__attribute__((noinline)) void clear(void) {
  volatile char stack[256];
  for (int i = 0; i < 256; i++)
    stack[i] = 0;
}

__attribute__((noinline)) int contains(const int *values, int count, int wanted) {
  volatile char above[64];
  int found; // fault
  above[0] = 0;
  for (int i = 0; i < count; i++)
    if (values[i] == wanted)
      found = 1;
  return found; // fault
}

int check(int one) {
  static const int values[] = {2, 3, 4};
  clear();
  return contains(values, one + 2, one);
}
