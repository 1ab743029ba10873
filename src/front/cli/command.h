// A command of the optscope program. Those that ask questions come from the table in ask/, through
// asking.c. Each of the others is one file here, and one line in main.c.
#pragma once

#include "ask/request.h"
#include "front/cli/options.h"

enum { STATUS_DONE = 0, STATUS_CHECK_FAILED = 1, STATUS_ERROR = 2 };

struct given_option {
  const char **option; // the `value` pointer of its option_spec
  const char *value;
};

struct invocation {
  const struct command *command;
  char **arguments; // those after the command's name, up to a NULL
  VECTOR(struct given_option) given;
  struct arena arena;
  struct error error; // main() prints it if it is not empty
  // The values of `parameters`, which are options that are declared in ask/. The warnings in its
  // notes are those that have not been shown yet: see input.h.
  struct request request;
  const struct parameter *parameters;
  options_listener *listener; // if set, options_parse() passes it the specs and nothing runs
};

struct command {
  const char *name;
  const char *purpose; // one line
  const char *usage;   // what follows the name
  const char *details; // printed by --help after the options; ends with examples
  int (*run)(struct invocation *invocation); // returns the exit status
};

extern const struct command command_record, command_dump, command_repro, command_export,
    command_compile, command_import, command_merge, command_flags, command_profile, command_setup,
    command_view, command_lsp, command_mcp;
