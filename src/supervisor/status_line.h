// A status line at the bottom of the terminal. The build writes to that terminal directly, so the
// line is kept out of the scrolling region and the cursor is always put back.
#pragma once

#include "base/buffer.h"

// A zero-initialized line is disabled.
struct status_line {
  bool enabled;
  unsigned rows; // the terminal's height while the line is shown, else 0
  struct buffer shown;
};

// Enables the line if standard error is a terminal that can do it.
void status_line_enable(struct status_line *line);

// Does nothing while this process is in the background.
void status_line_show(struct status_line *line, const char *text);

// Clears the line and resets the scrolling region, until the next status_line_show().
void status_line_hide(struct status_line *line);
