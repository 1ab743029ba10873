#include "cli/command.h"

static int run(struct invocation *invocation) {
  return options_misuse(invocation, "why is not built yet");
}

const struct command command_why = {"why", "not built yet", "", "", run};
