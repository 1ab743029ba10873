#include "quota.h"

#include <limits.h>
#include <stdio.h>

int main(void) {
  int total = add_block(INT_MAX);
  if (total != -1) {
    printf("FAILED: expected -1, got %d\n", total);
    return 1;
  }
  puts("ok");
  return 0;
}
