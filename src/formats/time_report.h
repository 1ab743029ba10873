// Times per pass, in the layout of LLVM's -time-passes. It never ends the process, so liboptscope
// uses it too.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct time_row {
  const char *name;
  uint64_t self_ns;
  bool is_analysis;
};

// Writes the table of passes and then, if there are any, that of analyses. Sorts `rows`. Every
// column holds the one time that is known, since readers differ in which they look at.
void time_report_write(FILE *out, struct time_row *rows, size_t count);
