// The collect() and open() steps of struct rerun_kind for a replay. They turn its logs into a
// recording, and load that recording's digests and the build's for comparison.
#pragma once

#include "rerun/replay.h"

bool replay_collect(struct rerun *job, const char **result, struct error *error);
bool replay_open(struct rerun *job, const char *result, struct rerun_evidence *evidence,
                 struct error *error);
