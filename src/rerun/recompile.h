// The kind of job (rerun/rerun.h) in which the build's own compiler runs a module's recorded
// command again, under the recorder. Only a command that store/trust.h vouches for is run.
//
// It runs in the build's folder, and reads the user's files. But in place of a source that has
// changed since the build, it gets the recorded text, and all that it writes goes to the job's
// folder. The kernel refuses any other write, where it has Landlock.
//
// It is described and read like any replay (rerun/replay.h), which uses this kind by itself when
// the worker cannot compile the module. To ask what the compiler makes of a change:
//
//   struct replay replay = recompile_of(recording, module, options);
//   replay.settings.collect = COLLECT_REMARKS;
//   VECTOR_PUSH(&replay.recompile.edits, (struct source_edit){file, new_text});
//   VECTOR_PUSH(&replay.recompile.flags, "-fno-math-errno");
//   if (rerun_run(&replay.job, error))
//     ... replay.result ...
//   replay_free(&replay);
//
// Such a job runs only once. If it has changes, its `doubt` only tells whether it ran to its end.
#pragma once

#include "rerun/printed_ir.h"
#include "rerun/rerun.h"
#include "supervisor/environment.h"

struct replay;

struct source_edit {
  int64_t file;      // its id in the recording
  struct slice text; // all of its new text
};

// A source that the compiler is to read with another text than is on the disk.
struct overlay {
  const char *path;
  struct slice text;
  bool is_edit; // and not just the recorded text of a file that has changed since
};

struct recompile {
  // The caller may set these.
  VECTOR(struct source_edit) edits;
  string_list flags; // to add, as the user would write them
  // The compiler reads files that the recording knows nothing of, such as most headers. So a result
  // is cached only under the `fingerprint` of a job without changes, which the caller has just run.
  uint64_t cached_under;
  bool accepts_other_modules; // the IR in the result may be of any module of the process
  bool wants_only_vectorizer; // a history needs no other passes, which are slow to print
  bool runs_to_end;           // a script is not stopped once its JIT has compiled the module
  // If not NULL, clang only preprocesses, and this gets its output. The job then has no result.
  struct buffer *preprocessed;

  // Known once the job has run.
  uint64_t fingerprint; // of the IR that the front end made; needs COLLECT_INPUTS
  bool was_rejected;    // the compiler reported an error in the source or the flags

  // The rest is for the files of this folder. First, the recorded command.
  const struct recompiler *compiler;
  const char *program, *directory, *command, *frontend_command;
  bool is_only_module; // of its process
  VECTOR(struct overlay) overlays;
  string_list llvm_options; // for LLVM's own command line

  // The command to run. `folder` starts as `directory`.
  const char *folder;
  string_list words, variables;
  struct environment environment;

  // From its standard error.
  char first_error[512];
  struct printed_ir printed;
};

struct replay recompile_of(struct database *recording, int64_t module,
                           const struct replay_options *options);

// ---- For the files of this folder

extern const struct rerun_kind recompile_kind;

void recompile_free(struct recompile *recompile);

// What differs between compilers. prepare() fills in the command to run, with the overlays, the
// flags and the options for LLVM. Assembly, and an object file if there is just one, go to
// REPLAY_OUTPUT.
struct recompiler {
  const char *host;
  bool (*prepare)(struct replay *replay, struct error *error);
};

bool recompile_prepare_clang(struct replay *replay, struct error *error);
bool recompile_prepare_rustc(struct replay *replay, struct error *error);
bool recompile_prepare_zig(struct replay *replay, struct error *error);
bool recompile_prepare_script(struct replay *replay, struct error *error); // Julia and Numba

// Each returns a message, or NULL. The first says why the script cannot be run again. The second,
// after the run, names an edited file that the script loaded from outside the mirror.
const char *recompile_script_obstacle(struct replay *replay);
const char *recompile_script_missed_edit(struct replay *replay);

// For prepare(): runs a command that makes an input of the job's own command, without the recorder.
// `variables` are added to its environment. Empties both lists.
bool recompile_run_first(struct replay *replay, string_list *words, string_list *variables,
                         const char *folder, struct error *error);
