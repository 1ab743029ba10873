// The files that a host writes itself, because the preload library has added to its arguments: see
// capture/attach/static.h. own_files.c takes them in, and own_stages.c logs them when the host
// ends.
#pragma once

#include "capture/recorder/own_job.h"

// A file of remarks. ThinLTO opens one for each module, on the thread that compiles that module.
struct own_remarks {
  struct own_remarks *earlier;
  uint32_t thread;
  uint64_t opened_ns;
  struct slice yaml;
  int descriptor; // until the host closes it, if the file is in memory; else -1
  char path[];    // if the file is the user's
};

struct own_results {
  const struct own_job *job;
  uint64_t start_ns;                 // of the process
  struct slice trace;                // writable
  const struct own_remarks *remarks; // the last that was opened
  struct slice output;
};

void own_stages_log(const struct own_results *results);
