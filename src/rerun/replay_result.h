// The last two steps of a replay, as struct rerun_kind describes them: its logs become a recording,
// whose digests are set beside the build's.
#pragma once

#include "rerun/replay.h"

bool replay_collect(struct rerun *job, const char **result, struct error *error);
bool replay_open(struct rerun *job, const char *result, struct rerun_evidence *evidence,
                 struct error *error);
