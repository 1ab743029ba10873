// A replay is the kind of job (rerun/rerun.h) in which the worker compiles a module's stored IR.
// If the worker cannot, as for a module of the portable tier, the job turns into the kind that runs
// the build's own compiler (rerun/recompile.h).
//
//   struct replay replay = replay_of(recording, module, options);
//   replay.settings.collect = COLLECT_DIGESTS;
//   if (rerun_run(&replay.job, error))
//     ... replay.result, replay.job.doubt ...
//   replay_free(&replay);
#pragma once

#include "rerun/dumps.h"
#include "rerun/recompile.h"
#include "store/database.h"
#include "wire/settings.h"
#include "worker/launch.h"

// Files in the job's folder: the stored module, what it was compiled to, and the pipeline as text.
#define REPLAY_INPUT "input.bc"
#define REPLAY_OUTPUT "output"
#define REPLAY_PIPELINE "pipeline"

// It must not move once it has run.
struct replay {
  struct rerun job;
  struct database *recording;
  int64_t module;

  // The caller describes the job with these.
  struct settings settings;     // what to record; a result and a verdict need COLLECT_DIGESTS
  bool is_cached;               // use the cache; only for a caller that reads just `result`
  bool emits_assembly;          // in place of what the build emitted; it is the result's one asset
  struct dump_visitor *visitor; // is given what COLLECT_DUMPS logs; or NULL
  // If not NULL, nothing is recorded: the worker runs the experiment that these words describe
  // (worker/llvm/experiment.h), which leaves its report in the job's folder.
  const string_list *experiment;
  // If not NULL, code is generated and checked only for the function with this symbol. Identifying
  // the job sets it to NULL where the code of other functions may have an effect on that one's.
  const char *only_code_of;

  // Known once the job is identified.
  int64_t process;
  const char *llvm_version;
  unsigned major;
  bool is_portable, is_trusted; // its tier; and see store/trust.h
  const char *worker_obstacle;  // why no worker can run here, or NULL
  const char *host_library;     // the libLLVM of the build, if the recording is trusted to name it
  struct worker worker;
  string_list words;   // of the module's recipe, as far as they are allowed
  string_list dropped; // the recipe's words that are not allowed

  struct recompile recompile;
  struct database result; // a recording of the replay itself
};

// Running it fails if neither the worker nor the compiler can be used.
struct replay replay_of(struct database *recording, int64_t module,
                        const struct replay_options *options);

// Whether an identified replay runs the build's compiler, and not the worker.
static inline bool replay_uses_compiler(const struct replay *replay) {
  return replay->job.kind == &recompile_kind;
}

// Runs a replay as rerun_run() does. If `only_code_of` may have made it approximate, it then runs
// it again without that.
bool replay_run(struct replay *replay, struct error *error);

// The value of a key of its recipe, or NULL.
const char *replay_value(const struct replay *replay, const char *key);

// The text of the warning that a replay is approximate. `job.doubt` must not be NULL.
const char *replay_warning(struct arena *arena, const struct replay *replay);

// Safe on a replay that is all zeros.
void replay_free(struct replay *replay);
