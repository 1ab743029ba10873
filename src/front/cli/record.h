// Running a command under the recorder, by the options of `record`.
#pragma once

#include "front/cli/command.h"

// All zeros is the defaults.
struct record_options {
  const char *output, *collect, *root, *update, *fresh, *force, *keep_probes, *quiet;
  const char *remarks_filter, *hotness_threshold, *force_locations, *no_sources, *ir_filter;
  bool is_step; // the command is our own worker, which explains its failures itself
};

#define RECORD_OPTIONS(options)                                                                    \
  OUTPUT_OPTION(&(options)->output),                                                               \
      {"collect", 0, "LIST",                                                                       \
       "time, remarks, inputs (the default), bytes, ir, frontend; +LIST adds",                     \
       &(options)->collect},                                                                       \
      {"update", 0, NULL, "add to the recording, with its options, whatever build it is of",       \
       &(options)->update},                                                                        \
      {"fresh", 0, NULL, "keep nothing of the earlier recording", &(options)->fresh},              \
      FORCE_OPTION(&(options)->force),                                                             \
      {"remarks-filter", 0, "REGEX", "only remarks of the passes that match; '.*' keeps all",      \
       &(options)->remarks_filter},                                                                \
      {"remarks-hotness-threshold", 0, "N", "only remarks with a profile count of at least N",     \
       &(options)->hotness_threshold},                                                             \
      {"ir-filter", 0, "REGEX", "with ir: only functions whose name matches",                      \
       &(options)->ir_filter},                                                                     \
      NO_SOURCES_OPTION(&(options)->no_sources), ROOT_OPTION(&(options)->root), {                  \
    "quiet", 'q', NULL, "no status line and no summary, unless recording fails", &(options)->quiet \
  }

// Returns the command's exit status, or dies by the same signal. With `is_step` it returns the
// wait() status instead, so that the caller can clean up. `command` ends with NULL.
int record_command(struct invocation *invocation, const struct record_options *given,
                   char *const *command);
