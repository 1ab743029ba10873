// A benchmark that no flag can make faster: each multiplication waits for the one before. Flags do
// change its other code, so each gives another program, which has to be timed.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *multiply(void *result) {
  uint64_t value = 3;
  for (int i = 0; i < 20000000; i++) {
    value *= value | 1;
    __asm__ volatile("" : "+r"(value));
  }
  *(uint64_t *)result = value;
  return NULL;
}

// The argument is the number of threads, 1 or 2.
int main(int argc, char **argv) {
  uint64_t results[2] = {0};
  int threads = argc > 1 && argv[1][0] == '2' ? 2 : 1, cold[64] = {0};
  pthread_t other;
  if (threads == 2)
    pthread_create(&other, NULL, multiply, &results[1]);
  multiply(&results[0]);
  if (threads == 2)
    pthread_join(other, NULL);
  for (int i = 0; i < 32 * argc && i < 64; i++)
    cold[i] = threads == 2 ? i * argc : puts("") * 0 + __builtin_popcount((unsigned)i);
  printf("%llu %d\n", (unsigned long long)results[0] + results[1], cold[results[0] % 64]);
  return 0;
}
