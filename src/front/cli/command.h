// A command of the optscope program. Each is one file, and one line in main.c.
#pragma once

#include "base/arena.h"
#include "front/cli/options.h"
#include "model/rows.h"

enum { STATUS_DONE = 0, STATUS_CHECK_FAILED = 1, STATUS_ERROR = 2 };

struct given_option {
  const char **option; // what its spec fills
  const char *value;
};

struct invocation {
  const struct command *command;
  char **arguments; // those after the command's name, up to a NULL
  VECTOR(struct given_option) given;
  struct arena arena;
  struct error error;           // main() prints it if it is not empty
  struct row_notes input_notes; // the recording's warnings, until they are shown: see input.h
  options_listener *listener;   // if set, the command only tells it its options
};

struct command {
  const char *name;
  const char *purpose; // one line
  const char *usage;   // what follows the name
  const char *details; // printed by --help after the options; ends with examples
  int (*run)(struct invocation *invocation); // returns the exit status
};

extern const struct command command_record, command_summary, command_top, command_sql,
    command_remarks, command_annotate, command_history, command_ir, command_blame, command_dump,
    command_repro, command_replay, command_export, command_compile, command_import, command_merge,
    command_flags, command_doctor, command_size, command_why, command_diff, command_profile,
    command_probes, command_guid, command_view;
