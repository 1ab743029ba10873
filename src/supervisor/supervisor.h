// Runs a build under the recorder. Whatever goes wrong with the recording, the build runs.
#pragma once

#include "store/writer.h"
#include "wire/settings.h"

// An option of `record`, to be stored with the run.
struct supervisor_flag {
  const char *name, *value;
};

struct supervisor_options {
  char *const *command;       // ends with NULL
  struct store_options store; // all but its scratch folder
  const char *directory;
  struct settings settings;
  VECTOR(struct supervisor_flag) flags;
  bool keep_probes, skip_sources, status_line;
};

enum supervisor_outcome {
  SUPERVISOR_NOT_RUN, // the command could not be started: see `error`
  SUPERVISOR_FAILED,  // it ran, and there is no recording: see `error`
  SUPERVISOR_NOTHING, // nothing was recorded, and the output file was left alone
  SUPERVISOR_RESCUED, // the output could not be written (see `error`), so `path` is elsewhere
  SUPERVISOR_RECORDED,
};

// Its strings are in the arena; free `warnings` with VECTOR_FREE.
struct supervisor_result {
  enum supervisor_outcome outcome;
  int status; // the command's, as from wait()
  const char *path;
  int64_t modules, replaced_modules, probes;
  bool is_another_build; // see struct store_outcome
  string_list warnings;  // of this run
  struct error error;
};

// Leaves the signals that end a build blocked, so that a second Ctrl-C does not lose the summary.
void supervisor_run(struct arena *arena, const struct supervisor_options *options,
                    struct supervisor_result *result);
