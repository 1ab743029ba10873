// Opens the recording for a command that is not a `struct question`, and makes sure that the user
// sees the recording's warnings, such as that its build failed.
#pragma once

#include "front/cli/command.h"
#include "store/database.h"

// Like store_read(). It also puts the recording's warnings in `invocation->request.notes`, and
// main() prints those that are still there at the end.
bool input_open(struct invocation *invocation, struct database *database, const char *path);

// Prints those warnings to standard error now, for a command that has more to say after them.
void input_print_warnings(struct invocation *invocation);
