// Decides from the arguments of `clang -cc1` whether it can be made to track source locations for
// remarks without changing its output. The preload library acts on this; ingest explains it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Whether clang tracks locations anyway (-g, -Rpass, ...), or its input is already IR.
bool clang_needs_no_locations(const char *const *arguments, size_t count);

// Why tracking locations could change the output: a feature such as "LTO", or else the first
// argument that is not known to be harmless. NULL if tracking them is safe.
const char *clang_obstacle_to_locations(const char *const *arguments, size_t count);
