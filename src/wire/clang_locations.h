// Whether clang can be made to track source locations for remarks without changing what it writes.
// The preload library acts on this, and the recording explains it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Both take the arguments of clang's front end.

// Whether its IR has locations already, or it makes no IR of its own.
bool clang_needs_no_locations(const char *const *arguments, size_t count);

// What could make the output differ with them: a name such as "LTO", or else the first argument
// that is not known to be harmless. NULL if nothing could.
const char *clang_obstacle_to_locations(const char *const *arguments, size_t count);
