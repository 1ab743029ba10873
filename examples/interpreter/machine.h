// A small register machine. One of its functions is far more expensive to compile than it looks.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { REGISTERS = 16 };

struct machine {
  uint32_t registers[REGISTERS];
};

// An instruction is one byte: the register to change, and the register to mix into it.
void machine_run(struct machine *machine, const uint8_t *program, size_t length);

void program_generate(uint8_t *program, size_t length, uint32_t seed);
