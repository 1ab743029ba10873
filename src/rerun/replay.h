// Compiling a stored module again, in the worker, under the recorder.
#pragma once

#include "store/database.h"
#include "wire/install.h"
#include "wire/settings.h"
#include "worker/launch.h"

struct replay_options {
  unsigned seconds; // the time limit; 0 for one that fits the module
  // If not NULL, called a few times a second while it runs, and then with NULL.
  void (*progress)(const char *text);
};

struct replay {
  struct database *recording;
  int64_t module;
  const struct replay_options *options;
  const char *name, *llvm_version;
  unsigned major;
  int64_t recorded_ns;
  bool complete;

  const char *worker;
  string_list words;   // of its recipe, as far as they are allowed
  string_list dropped; // and those that are not
  uint64_t identity;   // of all that the result depends on

  const char *folder; // once it has run
  enum worker_outcome outcome;
  struct error failure; // unless it is done
  struct arena arena;
};

// Fails if the module has no stored input, or its LLVM is not here. Free the replay either way.
bool replay_prepare(struct replay *replay, struct database *recording, int64_t module,
                    const struct replay_options *options, struct error *error);

// The value of a key of its recipe, or NULL.
const char *replay_value(const struct replay *replay, const char *key);

// For those who run the worker themselves: makes `replay->folder`, writes the module there as
// REPLAY_INPUT, and appends the words of the recipe to `command`.
#define REPLAY_INPUT "input.bc"
bool replay_lay_out(struct replay *replay, string_list *command, struct error *error);
unsigned replay_time_limit(const struct replay *replay);

// Files that a run leaves in `replay->folder`, beside its logs.
#define REPLAY_OUTPUT "output"
#define REPLAY_PIPELINE "pipeline"

// `emit` is "assembly", or NULL for what was emitted in the build. Fails only if it cannot start:
// that LLVM failed, crashed or hung is its outcome.
bool replay_run(struct replay *replay, const struct settings *settings, const char *emit,
                struct error *error);

// The paths of its logs, in order. Free the list.
string_list replay_logs(struct replay *replay);

// Makes a recording of the run in its folder, and returns the path. With `keeps_output`, that is
// its one asset.
const char *replay_store(struct replay *replay, bool keeps_output, struct error *error);

// Why `replayed`, which replay_store() made, is not just what the build did; NULL if it is.
const char *replay_judge(struct replay *replay, struct database *replayed);

// The warning for a module whose replay has such a doubt.
const char *replay_warning(struct arena *arena, const char *module, const char *doubt);

// Also removes its folder.
void replay_free(struct replay *replay);
