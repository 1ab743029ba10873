// The manual page and the shells' completions. They are made from what `--help` prints, so they
// cannot fall behind it.
#pragma once

#include "front/cli/command.h"

// The lists end with NULL.
void generate_manual(const struct command *const *commands, const char *examples);

// False if there are none for this shell.
bool generate_completions(const struct command *const *commands, const char *shell);
