// The manual page, the reference, the shells' completions and the page's types. They are made from
// the declarations of the commands and questions, so they cannot fall behind.
#pragma once

#include "front/cli/command.h"

// The lists end with NULL.
void generate_manual(const struct command *const *commands, const char *examples);

// False if there are none for this shell.
bool generate_completions(const struct command *const *commands, const char *shell);

// In Markdown: every command's options, and every question's columns.
void generate_reference(const struct command *const *commands);

// What the server answers to each question, for web/src/answers.ts.
void generate_typescript(void);
