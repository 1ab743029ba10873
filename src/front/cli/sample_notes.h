// What a command says after it has added samples: above all, the share that is unattributed.
#pragma once

#include "base/arena.h"

// To standard error, after samples were added to the recording.
void sample_notes_print(struct arena *arena, const char *recording);
