// The report printed after samples are added, mainly the share that is unattributed.
#pragma once

#include "base/arena.h"

// Prints to standard error.
void sample_notes_print(struct arena *arena, const char *recording);
