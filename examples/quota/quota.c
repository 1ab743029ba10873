#include "quota.h"

#include <limits.h>

int add_block(int used) {
  if (used + 4096 < used)
    return -1;
  return used + 4096;
}
