template <typename T> inline T total(const T *values, int count) {
  T sum = 0;
  for (int i = 0; i < count; i++)
    sum += values[i];
  return sum;
}
__attribute__((noinline)) inline void bump(int *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] += 3;
}
int step(int value);
int other(int *values, int count);
