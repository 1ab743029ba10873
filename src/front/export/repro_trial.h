// Runs a reproducer in a scratch folder, to see whether it shows the build's fault, and shrinks it
// with llvm-reduce. Both use a script, check.sh, which becomes a part of the reproducer.
#pragma once

#include "base/buffer.h"
#include "front/export/repro.h"

#define REPRO_MODULE "module.ll"
#define REPRO_CHECK "check.sh"

// What a reproducer is to show. A pass that is quick and correct only has to run.
enum repro_fault { FAULT_NONE, FAULT_MISCOMPILE, FAULT_SLOW, FAULT_HANG, FAULT_CRASH };

struct repro_trial {
  // The caller sets these.
  struct arena *arena;
  struct replay *replay;
  const char *pass;
  bool is_interrupted, is_miscompile;
  bool reduces;         // then --time-limit is for the reduction, and not for the check
  int64_t build_ns;     // the time of the pass in the build
  int64_t earlier_runs; // of the pass on the same function, before the one that is to be shown

  // And these for each reproducer that it tries.
  bool uses_llc;
  const char *script; // the text of run.sh
  struct buffer module;

  // The results.
  enum repro_check check;
  enum repro_fault fault;
  const char *finding;   // as in "opt crashes: ...", or why the check failed
  const char *version;   // of opt or llc
  const char *condition; // the last line of check.sh
  unsigned seconds;      // after which check.sh stops the tool
  double pass_seconds;
  int64_t instructions;
  struct buffer output; // what the tool printed

  const char *folder;
  int status;
};

// Tries `script` on `module`, and sets the results. Fails only if files cannot be written.
bool repro_trial_check(struct repro_trial *trial, struct error *error);

// Replaces `module` with a smaller one that has the same fault, and sets the results for it.
bool repro_trial_reduce(struct repro_trial *trial, struct row_notes *notes, struct error *error);

// Turns bitcode into the text of `module`. False if opt cannot.
bool repro_trial_read_bitcode(struct repro_trial *trial, const char *path);

const char *repro_trial_check_script(const struct repro_trial *trial);
void repro_trial_free(struct repro_trial *trial);
