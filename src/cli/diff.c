#include "cli/command.h"

static int run(struct invocation *invocation) {
  return options_misuse(invocation, "diff is not built yet");
}

const struct command command_diff = {"diff", "not built yet", "", "", run};
