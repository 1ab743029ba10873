// Tells what this user has recorded on this machine from what came from elsewhere.
//
// A recording may have been written by anyone, so nothing that it names may be run or loaded
// without a proof. `record` leaves one in the user's cache for each process and each source text: a
// SHA-256 of the row, the user and the machine. So a row keeps its proof when the recording is
// moved, updated or merged, and loses it when it is edited. No proof is ever in a recording.
#pragma once

#include "base/vector.h"
#include "store/database.h"

struct store;

// Writes the proofs of all that is in the store, which must hold only a run that this process has
// watched. A failure is not reported: the run is then treated like someone else's.
void trust_note_run(struct store *store, int64_t start_ns);

// Whether the process's program, library, directory and commands are as they were recorded here.
bool trust_process(struct database *recording, int64_t process);

// Whether that holds for every process.
bool trust_recording(struct database *recording);

// Whether a source file's path and text are.
bool trust_source(struct database *recording, int64_t file);

// The command that `record` was given.
struct recorded_command {
  int64_t start_ns;
  const char *text, *directory;
};

// Writes its proof, together with the variables of the environment that configure a build, such as
// CC and RUSTFLAGS. No recording holds those, since they may be private.
void trust_note_command(struct recorded_command command);

// Whether it is as it was recorded here. If so, appends those variables, as NAME=VALUE.
bool trust_command(struct recorded_command command, struct arena *arena, string_list *variables);
