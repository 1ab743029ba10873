#include "front/cli/command.h"
#include "front/mcp/server.h"

static int run(struct invocation *invocation) {
  const char *input = NULL, *compiles = NULL, *runs = NULL;
  const struct option_spec specs[] = {
      {"allow-compile", 0, NULL, "add the tools that compile again, and let `why` try fixes",
       &compiles},
      {"allow-run", 0, NULL, "also those that run the build, or any command that the agent gives",
       &runs},
      INPUT_OPTION(&input),
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE))
    return options_status(invocation);
  if (invocation->arguments[0])
    return options_misuse(invocation, "unexpected argument '%s'", invocation->arguments[0]);
  struct mcp_options options = {input, runs ? RUNS_COMMANDS : compiles ? COMPILES : ONLY_READS};
  mcp_serve(&options, &invocation->error);
  return options_status(invocation);
}

const struct command command_mcp = {
    "mcp",
    "every question as a tool for an agent, by the Model Context Protocol",
    "[--allow-compile | --allow-run] [-i FILE]",
    "An agent's client starts it, in the project's folder, and talks to it on standard input\n"
    "and output. Without an option it only reads files, and starts no program. Each call reads\n"
    "the recording as it is then.\n"
    "\n"
    "Examples:\n"
    "  optscope mcp\n"
    "  optscope mcp --allow-compile -i build/optscope.db\n",
    run,
};
