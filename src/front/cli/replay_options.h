// The options of the commands that replay a module.
#pragma once

#include "front/cli/command.h"
#include "model/timeline.h"

struct history_options {
  const char *time_limit;
  struct history_request request;
};

#define TIME_LIMIT_OPTION(value)                                                                   \
  {"time-limit", 0, "SECONDS", "for a replay (default: 120, and 20 times its time in the build)",  \
   value}

#define HISTORY_OPTIONS(options)                                                                   \
  {"module", 0, "PATH", "in this module: its path, the end of that, or #ID",                       \
   &(options)->request.subject.module},                                                            \
      {"phase", 0, "PHASE", "under LTO, only pre-link, thin-lto or full-lto",                      \
       &(options)->request.subject.phase},                                                         \
      TIME_LIMIT_OPTION(&(options)->time_limit)

// Completes `options->request`, and shows progress if standard error is a terminal.
bool history_options_finish(struct history_options *options, struct invocation *invocation);

// The same, for a command whose one operand is a function.
bool history_options_take_function(struct history_options *options, struct invocation *invocation);

// The command that `words` start, for the same function, ready to paste.
const char *history_options_suggest(const struct history_options *options, struct arena *arena,
                                    const char *recording, const char *const words[]);
