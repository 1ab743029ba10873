// Finds out whether an adapter may enter an LLVM.
//
// An adapter depends on the layout of LLVM's classes, and crashes an LLVM with another. The version
// number does not tell: a snapshot or a vendor's fork has the number of a release, but not its
// layout. So the adapter is first tried on a small compile, by the program in ../canary/.
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// "portable" records every LLVM with the portable tier, and "arguments" treats every clang and lld
// as static and stripped. "adapter" trusts an adapter without a trial.
#define TIER_VARIABLE "OPTSCOPE_TIER"

// The canary program prints one line, which starts with one of these. It exits with 0 if another
// trial would end the same way, and otherwise with 1.
#define CANARY_SAYS_FITS "fits"
#define CANARY_SAYS_UNFIT "unfit: "
#define CANARY_SAYS_UNTRIED "untried: "

// All are paths. The canary program is beside the adapter.
struct canary_subject {
  const char *adapter;
  const char *library;    // the file that holds the LLVM
  const char *program;    // the compiler, which may be the same file; NULL if it is not known
  const char *preload;    // the preload library, if that is how the adapter enters; else NULL
  const char *log_folder; // NULL or empty outside a build
};

enum canary_outcome { CANARY_FITS, CANARY_UNFIT, CANARY_UNTRIED };

struct canary_verdict {
  enum canary_outcome outcome;
  char reason[400]; // unless it fits: a clause such as "a trial compile crashed"
};

// Takes the verdict from the user's cache or the log folder, or else runs the trial and waits for
// it. The calling process gets no output, no signal and no child from that. Thread-safe.
struct canary_verdict canary_check(const struct canary_subject *subject);

bool canary_tier_is(const char *tier);

#ifdef __cplusplus
}
#endif
