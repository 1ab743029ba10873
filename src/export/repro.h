// A folder for a bug report: a small module as it stood before a pass, and a script that runs the
// pass on it with stock LLVM.
#pragma once

#include "query/culprit.h"
#include "replay/replay.h"

#define REPRO_SCRIPT "run.sh"

// Sets `summary` to a line on what it wrote, in the notes' arena.
bool export_repro(struct database *database, const struct culprit *culprit, const char *folder,
                  const struct replay_options *options, const char **summary,
                  struct row_notes *notes, struct error *error);
