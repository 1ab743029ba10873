// The command of stock opt or llc that compiles a module as the build did.
#pragma once

#include "base/buffer.h"
#include "rerun/replay.h"

// Appends its arguments without the files, each after a space and quoted for a shell. `passes` is
// the pipeline for opt, or NULL for llc.
void repro_append_arguments(struct buffer *out, const struct replay *replay, const char *passes);
