// The reproducer of what `bisect` has found.
#pragma once

#include "ask/bisect.h"

// The `write_reproducer` of struct bisect_extras.
bool export_bisect_repro(struct request *request, struct database *recording,
                         const struct culprit *culprit, const char *failure,
                         const char *source_fault);
