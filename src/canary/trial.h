// What the files of the canary program share. A *trial* compiles one small module twice, without
// the adapter and with it, and leaves both results and the adapter's log in a scratch folder.
#pragma once

#include "base/arena.h"
#include "wire/canary.h"

// The files that a trial writes in its folder.
#define PLAIN_OUTPUT "plain.out"
#define RECORDED_OUTPUT "recorded.out"
#define TRIAL_BITCODE "trial.bc"

// The module: the function TRIAL_CALLER has a loop, which calls TRIAL_CALLEE from TRIAL_LINE.
extern const char trial_module[];
#define TRIAL_CALLER "sum_of_squares"
#define TRIAL_CALLEE "square"
#define TRIAL_LINE 7

// Runs a trial in this process and in the current folder, which may crash. Returns CANARY_FITS if
// it came to its end; otherwise the error says why not.
enum canary_outcome trial_compile(struct arena *arena, const char *adapter, const char *library,
                                  struct error *error);

// Checks what a trial has left in `folder`, and removes its logs.
enum canary_outcome trial_judge(struct arena *arena, const char *folder, struct error *error);
