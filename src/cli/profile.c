#include "cli/command.h"

static int run(struct invocation *invocation) {
  return options_misuse(invocation, "profile is not built yet");
}

const struct command command_profile = {"profile", "not built yet", "", "", run};
