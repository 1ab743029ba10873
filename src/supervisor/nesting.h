// Supports a `record` inside the build of another `record`. A compiler writes its log only to the
// inner one's folder. So the inner `record` has the compilers collect what either wants, stores its
// own part, and then moves each log to the outer one's folder.
#pragma once

#include "wire/log_format.h"
#include "wire/settings.h"

// The log folder of the `record` that this process runs under, or NULL.
const char *nesting_find_outer(void);

// Adds to `settings` what the outer `record` collects.
void nesting_add_outer_settings(const char *outer_folder, struct settings *settings);

// Moves a log, and its compiler's front-end trace, to the outer `record`.
void nesting_move_log(const char *outer_folder, const char *path, uint32_t pid,
                      uint64_t start_wall_ns);
