// What an agent is told of a tool, where the help of its command does not do.
#pragma once

#include "ask/question.h"

struct tool_note {
  const char *question;
  const char *details;  // in place of the command's; or NULL
  const char *left_out; // columns that repeat others or are bulky, as for text_is_listed(); or NULL
};

// Never NULL.
const struct tool_note *tool_note_of(const struct question *question);
