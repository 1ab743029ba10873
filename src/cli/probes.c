#include "cli/command.h"

static int run(struct invocation *invocation) {
  return options_misuse(invocation, "probes is not built yet");
}

const struct command command_probes = {"probes", "not built yet", "", "", run};
