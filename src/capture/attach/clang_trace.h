// `record --collect frontend`: runs clang with -ftime-trace, and saves the trace beside the log.
#pragma once

#include "capture/attach/clang.h"

// Arranges for the trace of this job to reach the log folder when the process exits. Returns the
// argument to add for that, or NULL if none is to be added.
const char *clang_trace_prepare(struct clang_arguments arguments);
