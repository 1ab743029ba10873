// A folder for a bug report: a small module as it stood before a pass, and a script that runs the
// pass on it with stock LLVM. The script is run once, to check that it shows what the build did.
#pragma once

#include "base/output_file.h"
#include "model/culprit.h"
#include "rerun/replay.h"

#define REPRO_SCRIPT "run.sh"

enum repro_check { REPRO_UNCHECKED, REPRO_REFUTED, REPRO_CONFIRMED };

struct repro_outcome {
  enum repro_check check; // unless it is confirmed, a warning says why
  const char *finding;    // if it is confirmed: what the script does, as in "llc crashes: ..."
  int64_t instructions_before_reducing, instructions;
};

struct repro_request {
  const char *folder;
  struct output_rules rules;
  bool keeps_commands; // see hidden_values.h
  struct replay_options replay;
  // For a miscompile: a clause on what goes wrong after the pass. NULL for any other reproducer.
  const char *miscompile;
  const char *source_fault; // what is likely wrong in the source, and the evidence; may be NULL
  bool reduces;
  struct repro_outcome *outcome; // is set, unless it is NULL
};

// Sets `summary` to a line on what it wrote, in the notes' arena.
bool export_repro(struct database *database, const struct culprit *culprit,
                  const struct repro_request *request, const char **summary,
                  struct row_notes *notes, struct error *error);
