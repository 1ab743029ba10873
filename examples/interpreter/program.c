#include "machine.h"

static uint32_t next_random(uint32_t state) {
  return state * 1664525 + 1013904223;
}

void program_generate(uint8_t *program, size_t length, uint32_t seed) {
  for (size_t at = 0; at < length; at++) {
    seed = next_random(seed);
    program[at] = (uint8_t)(seed >> 24);
  }
}
