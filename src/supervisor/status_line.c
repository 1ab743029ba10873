#include "supervisor/status_line.h"

#include "base/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { LONGEST_TEXT = 1000 }; // a longer write might be split

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"

void status_line_enable(struct status_line *line) {
  const char *terminal = getenv("TERM");
  line->enabled = isatty(STDERR_FILENO) && terminal && terminal[0] && strcmp(terminal, "dumb") != 0;
}

// In one write, so that the build's output cannot come between.
static void send(struct status_line *line, struct buffer *codes) {
  if (write(STDERR_FILENO, codes->bytes, codes->length) < 0)
    line->enabled = false;
}

static bool in_background(void) {
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground >= 0 && foreground != getpgrp();
}

void status_line_show(struct status_line *line, const char *text) {
  if (!line->enabled || in_background())
    return;
  struct winsize size = {0};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row) // a bare pty has no size
    size = (struct winsize){.ws_row = 24, .ws_col = 80};
  if (size.ws_row < 3 || (line->rows && strcmp(text, buffer_string(&line->shown)) == 0))
    return;
  line->shown.length = 0;
  buffer_append_string(&line->shown, text);

  SCOPED(buffer) codes = {0};
  if (!line->rows) { // free the last row: move down (which scrolls at the bottom) and back up
    line->rows = size.ws_row;
    buffer_format(&codes, "\033D\033M" SAVE_CURSOR "\033[1;%ur" RESTORE_CURSOR, line->rows - 1);
  }
  buffer_format(&codes, SAVE_CURSOR "\033[%u;1H\033[0;7m", line->rows);
  // With wrapping off, what does not fit is lost from the end, where it matters least.
  buffer_append_string(&codes, "\033[?7l");
  size_t start = codes.length;
  text_append_printable(&codes, text);
  text_shorten(&codes, start, LONGEST_TEXT);
  buffer_append_string(&codes, "\033[0m\033[K\033[?7h" RESTORE_CURSOR);
  send(line, &codes);
}

void status_line_hide(struct status_line *line) {
  buffer_free(&line->shown);
  if (!line->rows)
    return;
  SCOPED(buffer) codes = {0};
  // After a resize the line may be anywhere below the cursor.
  buffer_append_string(&codes, SAVE_CURSOR "\033[r" RESTORE_CURSOR "\033[J");
  line->rows = 0;
  send(line, &codes);
}
