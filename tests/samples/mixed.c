// A bit of everything, and no headers, so that it compiles for any target.
int external(int value);

static int twice(int value) { // inlined, then gone
  return 2 * value;
}

__attribute__((noinline)) static int helper(int value) {
  return external(value) * 3;
}

static int odd(unsigned number);

static int even(unsigned number) {
  return number ? external(odd(number - 1)) + odd(number / 2) : 1;
}

static int odd(unsigned number) {
  return number ? external(even(number - 1)) - even(number / 3) : 0;
}

int sum(const int *values, int count) {
  int total = 0;
  for (int i = 0; i < count; i++)
    total += twice(values[i]);
  return total;
}

int choose(int which, int value) {
  switch (which) {
  case 0:
    return helper(value);
  case 1:
    return external(value + 1);
  case 2:
    return even((unsigned)value);
  case 3:
    return helper(value) + 7;
  case 4:
    return value / 5;
  default:
    return 0;
  }
}

int ends_in_a_jump(int value) {
  return external(value);
}
