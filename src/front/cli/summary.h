// The short reports that end `record`, `import` and `profile`.
#pragma once

#include "base/arena.h"

// Prints to standard error. `news` says what the run changed, or is NULL.
void summary_print_short(struct arena *arena, const char *recording, const char *news);

// sample_notes.c. Prints to standard error what samples were added, and how many are unattributed.
void sample_notes_print(struct arena *arena, const char *recording);
