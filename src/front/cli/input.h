// How a command opens the recording that it reads. Going through here is all that it takes for the
// user to get the recording's warnings, such as that its build failed.
#pragma once

#include "front/cli/command.h"
#include "store/database.h"

// Like store_read(). It also puts the recording's warnings in `invocation->input_notes`.
// output_finish() gives them with the command's own warnings; in a command that has no `struct
// output`, or that fails, main() prints them.
bool input_open(struct invocation *invocation, struct database *database, const char *path);

// Prints those warnings to standard error now, for a command that has more to say after them.
void input_print_warnings(struct invocation *invocation);
