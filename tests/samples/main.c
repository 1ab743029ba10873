// With mixed.c, a program. Each has a static function called helper.
int sum(const int *values, int count);
int choose(int which, int value);

static volatile int calls;

__attribute__((noinline)) static int helper(int value) {
  calls++;
  return value ^ 5;
}

int external(int value) {
  return helper(value);
}

int main(int argc, char **argv) {
  (void)argv;
  int values[] = {argc, 2, 3};
  return sum(values, argc) + choose(argc, calls) == 12345;
}
