// What is usual in a build: the size of a function, and a pass's time for each instruction.
#pragma once

#include "store/database.h"

// Below this a function's size is not offered as a cause.
enum { LARGE_FUNCTION = 1000 };

// A pass scales badly on a function if it takes this many times its median for each instruction.
enum { FAR_SLOWER = 4 };

struct pass_costs {
  struct database *database;
  struct map sizes;   // the larger of a function's two counts of instructions, or a module's, by id
  double median_size; // 0 if there are too few functions
  struct map medians; // picoseconds for each instruction, plus one, by pass
};

struct pass_costs pass_costs_of(struct database *database);
void pass_costs_free(struct pass_costs *costs);

// In nanoseconds for each instruction; 0 if the pass ran on too few functions.
double pass_costs_median(struct pass_costs *costs, int64_t pass);
