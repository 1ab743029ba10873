#include "base/progress.h"

#include "base/clock.h"
#include "base/text.h"

#include <unistd.h>

#define DELAY_NS (500 * MILLISECOND)
#define INTERVAL_NS (100 * MILLISECOND)

static _Thread_local uint64_t due_ns; // 0 while it is not enabled
static _Thread_local bool is_shown;

void progress_enable(void) {
  const char *terminal = getenv("TERM");
  if (isatty(STDERR_FILENO) && terminal && terminal[0] && strcmp(terminal, "dumb") != 0)
    due_ns = clock_read(CLOCK_MONOTONIC_COARSE) + DELAY_NS;
}

void progress_show(const char *what, int64_t done, int64_t total) {
  uint64_t now = due_ns ? clock_read(CLOCK_MONOTONIC_COARSE) : 0;
  if (!due_ns || now < due_ns)
    return;
  due_ns = now + INTERVAL_NS;
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (foreground >= 0 && foreground != getpgrp())
    return;
  if (total > 0)
    fprintf(stderr, "\roptscope: %s: %.0f%%\033[K", what,
            done < total ? 100.0 * (double)done / (double)total : 100);
  else
    fprintf(stderr, "\roptscope: %s: %s\033[K", what, text_count(done).text);
  is_shown = true;
}

void progress_clear(void) {
  if (is_shown)
    fputs("\r\033[K", stderr);
  is_shown = false;
}
