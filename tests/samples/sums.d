module sums;

T largest(T)(T[] values) {
  T best = values[0];
  foreach (value; values)
    best = value > best ? value : best;
  return best;
}

float total(const(float)[] values) {
  float sum = 0;
  foreach (value; values)
    sum += value;
  return sum;
}

long both(int[] small, long[] large) {
  return largest(small) + largest(large);
}
