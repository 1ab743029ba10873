// Runs the user's command as if optscope were not there. It inherits our streams, and the signal
// mask and dispositions that we started with, and receives each signal exactly once.
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdint.h>
#include <sys/types.h>

struct child {
  pid_t pid;
  int status;      // as from wait(), once it has ended
  uint64_t cpu_ns; // including the children that it waited for

  sigset_t watched, original_mask;
  struct sigaction original_actions[3];
  pid_t helper;
  int helper_socket;
  bool resume_child; // we stopped it, so we must continue it
};

// Call first. From here on this process survives the signals that end a build, a closed pipe and
// `ulimit -f`.
void child_prepare(struct child *child);

// If the command cannot be run, fails and sets the status to 127 or 126, as a shell does.
bool child_start(struct child *child, char *const command[], char *const environment[],
                 struct error *error);

enum child_event { CHILD_TIMEOUT, CHILD_ENDED, CHILD_SUSPEND, CHILD_RESIZE };

// Waits, and meanwhile passes on the signals that were sent to this process alone.
enum child_event child_wait(struct child *child, uint64_t timeout_ns);

// After CHILD_SUSPEND: stops this process as Ctrl-Z would have, and returns when it is continued.
void child_suspend_self(const struct child *child);

// Releases what child_prepare made. Signals stay blocked.
void child_finish(struct child *child);

// If `status` is a death by a signal, this process dies by it too. Else returns the exit status.
int child_mirror_status(int status);
