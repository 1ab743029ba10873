#include "cli/colour.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool colour_wanted(struct invocation *invocation, const char *when) {
  const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
  if (!when || strcmp(when, "auto") == 0)
    return isatty(STDOUT_FILENO) && !(refused && refused[0]) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
  if (strcmp(when, "always") != 0 && strcmp(when, "never") != 0)
    options_misuse(invocation, "--color takes always, never or auto, not '%s'", when);
  return strcmp(when, "always") == 0;
}
