// Tells what this user has recorded on this machine from what came from elsewhere.
//
// A recording may have been written by anyone, so nothing that it names may be run or loaded
// without a proof. `record` leaves one in the user's cache for each process and each source text: a
// SHA-256 of the row, the user and the machine. So a row keeps its proof when the recording is
// moved, updated or merged, and loses it when it is edited. No proof is ever in a recording.
#pragma once

#include "store/database.h"

struct store;

// Writes the proofs of all that is in the store, which must hold only a run that this process has
// watched. A failure is not reported: the run is then treated like someone else's.
void trust_note_run(struct store *store, int64_t start_ns);

// Whether the process's program, library, directory and commands are as they were recorded here.
bool trust_process(struct database *recording, int64_t process);

// Whether a source file's path and text are.
bool trust_source(struct database *recording, int64_t file);
