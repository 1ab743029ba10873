// The recording of a replay, from the cache or made now.
#pragma once

#include "rerun/replay.h"

// It must not move while it is open.
struct trace {
  struct database database;
  const char *doubt; // why it is approximate, in the caller's arena; NULL if it is exact
};

// `emit` is as for replay_run(); what it emits is then the recording's one asset.
bool trace_open(struct trace *trace, struct replay *replay, const struct settings *settings,
                const char *emit, struct arena *arena, struct error *error);
