// One question, answered in a process of its own. So a slow replay holds up no other request, one
// that nobody waits for any more can be stopped, and no query has to be safe for threads.
#pragma once

#include "front/html/answers.h"

#include <sys/types.h>

struct answer_process {
  pid_t pid;  // 0 once it has ended
  int answer; // a file in memory, which the caller closes; -1 if there is none
  enum answer_form form;
  bool has_failed; // it could not start, was stopped, or crashed
};

// The process inherits the open recordings, which is sound because nothing ever writes to them.
void answer_process_start(struct answer_process *process, const struct viewer *viewer,
                          const char *name, const string_list *parameters);

// Whether the process has ended. With `waits`, blocks until it has.
bool answer_process_collect(struct answer_process *process, bool waits);

// Asks it to end, with its replay. It must still be collected.
void answer_process_stop(const struct answer_process *process);
