#include "cli/command.h"

static int run(struct invocation *invocation) {
  return options_misuse(invocation, "guid is not built yet");
}

const struct command command_guid = {"guid", "not built yet", "", "", run};
