// What a new run takes from the recording that is already at its path, before the build starts.
#pragma once

#include "base/arena.h"

// The value that the latest run of the recording gave an option (see store_note_option()), or NULL
// if it gave none or there is no recording.
const char *earlier_option(struct arena *arena, const char *path, const char *name);
