// What the two kinds of replay share (rerun/replay.h, rerun/recompile.h).
#pragma once

#include "rerun/replay.h"

// ---- replay.c

// Fills in the job's name, and the members of `replay` from `process` to `host_library`.
bool replay_read_module(struct replay *replay, struct error *error);

// Fails with the one message for a module that nothing can compile again. `obstacle` is why the
// build's compiler cannot.
bool replay_refuse(struct replay *replay, const char *obstacle, struct error *error);

// A hash of what the caller has asked for, as far as the result shows it.
uint64_t replay_hash_settings(const struct replay *replay, uint64_t seed);

// ---- replay_result.c

// For struct rerun_kind: makes a recording of the job's logs; and opens it, for the worker's kind.
bool replay_collect(struct rerun *job, const char **result, struct error *error);
bool replay_open(struct rerun *job, const char *result, struct rerun_evidence *evidence,
                 struct error *error);

// The start and the end of opening a result. If the second fails, it closes the result again.
bool replay_open_result(struct replay *replay, const char *result, struct rerun_evidence *evidence,
                        struct error *error);
bool replay_check_result(struct replay *replay, struct error *error);
