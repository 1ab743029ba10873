// The assembly of a recorded module, from a replay.
#pragma once

#include "base/buffer.h"
#include "rerun/replay.h"

// Runs a replay that has not run yet, or takes its result from the cache.
bool assembly_of_module(struct replay *replay, struct buffer *text, struct error *error);

// Appends the lines of one function. False if the module has no code for it.
bool assembly_cut_function(const char *module, const char *symbol, bool with_debug,
                           struct buffer *out);
