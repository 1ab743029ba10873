#include "machine.h"

#include <stdio.h>

int main(void) {
  uint8_t program[1000];
  struct machine machine = {{1}};
  program_generate(program, sizeof program, 42);
  machine_run(&machine, program, sizeof program);
  printf("%08x\n", (unsigned)machine.registers[0]);
  return 0;
}
