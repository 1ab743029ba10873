// A folder for a bug report: a small module as it stood before a pass, and a script that runs the
// pass on it with stock LLVM.
#pragma once

#include "base/output_file.h"
#include "model/culprit.h"
#include "rerun/replay.h"

#define REPRO_SCRIPT "run.sh"

struct repro_request {
  const char *folder;
  struct output_rules rules;
  bool keeps_commands; // see hidden_values.h
  struct replay_options replay;
  // For a miscompile: a sentence on what goes wrong after the pass. NULL for any other reproducer.
  const char *miscompile;
};

// Sets `summary` to a line on what it wrote, in the notes' arena.
bool export_repro(struct database *database, const struct culprit *culprit,
                  const struct repro_request *request, const char **summary,
                  struct row_notes *notes, struct error *error);
