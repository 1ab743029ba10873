// The short summary that ends `record` and `import`.
#pragma once

#include "base/arena.h"

// Prints to standard error. `news` says what the run changed, or is NULL.
void summary_print_short(struct arena *arena, const char *recording, const char *news);
