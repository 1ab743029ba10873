// The one job type for everything that is compiled again.
//
// rerun_run() gives every job a scratch folder, limits on time and memory, a progress line, the
// cache, and a verdict on whether it gave what the build gave. What is compiled, and by which
// program, is left to the job's kind. rerun/replay.h is the kind that compiles stored IR, and
// rerun/recompile.h the one that runs the build's own compiler.
#pragma once

#include "base/subprocess.h"

// What the user chose for all jobs of a command.
struct replay_options {
  unsigned seconds; // the time limit; 0 for one that fits the job
  // If not NULL, called a few times a second while a job runs, and then with NULL.
  void (*progress)(const char *text);
};

// A kind embeds this as the first member of its own struct. The caller sets the first two members
// and leaves the rest zero.
struct rerun {
  const struct rerun_kind *kind;
  const struct replay_options *options;

  // The kind's identify() sets these.
  const char *name;     // of what is compiled
  const char *activity; // for the progress line, as in "replaying a.c"
  int64_t build_ns;     // the time that it took in the build
  uint64_t cache_key;   // a hash of all that the result depends on; 0 if it is not to be cached

  // rerun_run() sets these.
  const char *folder;   // the scratch folder; a job with a cache key has none afterwards
  int status;           // of the command, as subprocess_run() returns it
  struct error failure; // why the command failed, if `status` is not 0
  const char *doubt;    // why the result may differ from the build's; NULL if it is exact
  struct arena arena;   // for all of the job's strings
};

// What the verdict is based on. A job is exact if every function has the same digest as in the
// build, after each stage.
struct rerun_evidence {
  const char *stopped;      // why the result is incomplete, or NULL
  bool build_was_cut_short; // the build never finished this module
  struct rerun_stage {
    const char *name;        // "optimizer"
    struct map built, again; // a nonzero digest by the hash of each function's symbol
  } stages[2];
  const char *likely_cause; // of a difference, should there be one; or NULL
  const char *difference;   // one that the kind has found itself, or NULL; it is then not cached
};

// rerun_run() calls these in order. It calls the first two once for a job, however often it runs.
struct rerun_kind {
  bool (*identify)(struct rerun *job, struct error *error);
  // Writes the files that the command needs into the job's folder.
  bool (*write_inputs)(struct rerun *job, struct error *error);
  // The command to run. Its time limit and tick are filled in afterwards, and so is its folder if
  // it has none.
  struct subprocess (*command)(struct rerun *job);
  // Called however the command ended. Sets `result` to the path of one file that holds all that
  // open() needs, which is what the cache keeps. A job that sets none gets no verdict.
  bool (*collect)(struct rerun *job, const char **result, struct error *error);
  // Reads such a file, which may be removed right afterwards. It must fail on a damaged one.
  bool (*open)(struct rerun *job, const char *result, struct rerun_evidence *evidence,
               struct error *error);
};

// Takes the result from the cache, or runs the command. That the compiler failed, crashed or ran
// out of time is not an error here: it is the job's status, and a doubt. A job without a result
// may be run again, in the same folder.
bool rerun_run(struct rerun *job, struct error *error);

// The first step of rerun_run(), for a caller that must know early whether the job can run.
bool rerun_identify(struct rerun *job, struct error *error);

// Runs a command with the job's time limit and progress line, and returns what subprocess_run()
// does. rerun_run() calls it for the kind's command; a kind may call it to make its inputs.
int rerun_run_command(struct rerun *job, struct subprocess command, struct error *error);

// The path of a file in the job's folder.
const char *rerun_path(struct rerun *job, const char *name);

// For a job that is kept after its files have been read.
void rerun_remove_folder(struct rerun *job);

// Also removes its folder.
void rerun_free(struct rerun *job);
