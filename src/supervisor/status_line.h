// A line at the bottom of the terminal. The build writes to the same terminal, unseen by us, so the
// line is kept out of the region that scrolls and the cursor is always put back.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

// All zeros is a line that is never shown.
struct status_line {
  bool enabled;
  unsigned rows; // of the terminal when the line was reserved; 0 while it is not
  struct buffer shown;
};

// Enables the line if standard error is a terminal that can do it.
void status_line_enable(struct status_line *line);

// Does nothing while this process is in the background.
void status_line_show(struct status_line *line, const char *text);

// Gives the terminal back. The next status_line_show() takes it again.
void status_line_hide(struct status_line *line);
