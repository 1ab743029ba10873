#include "base/path.h"
#include "front/cli/command.h"
#include "front/lsp/server.h"

static int run(struct invocation *invocation) {
  static const char *const choices[] = {
      [HINTS_HOT] = "hot", [HINTS_MISSED] = "missed", [HINTS_ALL] = "all", [HINTS_NONE] = "none"};
  const char *input = NULL, *hints = NULL, *stdio = NULL;
  const struct option_spec specs[] = {
      {"input", 'i', "FILE", "the recording to read (default: each " DEFAULT_RECORDING " nearby)",
       &input},
      {"hints", 0, "WHICH", "inlay hints for hot misses (hot, the default), missed, all or none",
       &hints},
      {"stdio", 0, NULL, "has no effect; some editors add it", &stdio},
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_NO_OPERANDS))
    return options_status(invocation);
  struct lsp_options options = {.hints = HINTS_HOT};
  while (hints && strcmp(hints, choices[options.hints]) != 0)
    if (options.hints++ == HINTS_NONE)
      return options_misuse(invocation, "--hints takes hot, missed, all or none, not '%s'", hints);
  const char *here = input ? options_folder(invocation, ".") : "/";
  if (!here)
    return STATUS_ERROR;
  options.input = input ? path_resolve(&invocation->arena, here, input) : NULL;
  // The protocol asks for status 1 if the client leaves without the request `shutdown`.
  bool was_shut_down = lsp_serve(&options, &invocation->error);
  return was_shut_down || invocation->error.message[0] ? options_status(invocation)
                                                       : STATUS_CHECK_FAILED;
}

const struct command command_lsp = {
    "lsp",
    "a language server: outcomes, costs and verified fixes in your editor",
    "[OPTIONS]",
    "Your editor starts it, beside clangd or rust-analyzer, and speaks the Language Server\n"
    "Protocol on its standard input and output. It gives a hover on each loop and call, inlay\n"
    "hints on the hot misses, compile times as code lenses, and verified fixes as code actions.\n"
    "It follows your edits, and reloads the recording when that changes.\n"
    "\n"
    "Examples:\n"
    "  optscope lsp\n"
    "  optscope lsp -i ../build/optscope.db --hints missed\n",
    run,
};
