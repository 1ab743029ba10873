#include "machine.h"

static inline __attribute__((always_inline)) uint32_t mix(uint32_t target, uint32_t source,
                                                          unsigned rounds) {
  for (unsigned round = 0; round <= rounds % 4; round++)
    target = ((target << 5) | (target >> 27)) ^ (source + rounds);
  return target;
}

// Each of the 256 instructions gets its own copy of mix().
#define CASE(code)                                                                                 \
  case code:                                                                                       \
    registers[(code) >> 4] = mix(registers[(code) >> 4], registers[(code) & 15], code);            \
    break;
#define CASES_4(code) CASE(code) CASE((code) + 1) CASE((code) + 2) CASE((code) + 3)
#define CASES_16(code) CASES_4(code) CASES_4((code) + 4) CASES_4((code) + 8) CASES_4((code) + 12)
#define CASES_64(code)                                                                             \
  CASES_16(code) CASES_16((code) + 16) CASES_16((code) + 32) CASES_16((code) + 48)

void machine_run(struct machine *machine, const uint8_t *program, size_t length) {
  uint32_t *registers = machine->registers;
  for (size_t at = 0; at < length; at++) {
    switch (program[at]) {
      CASES_64(0)
      CASES_64(64)
      CASES_64(128)
      CASES_64(192)
    default:
      break;
    }
  }
}
