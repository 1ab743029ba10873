// Importing files and folders: finding out what each file is, by its content.
#pragma once

#include "import/julia_dumps.h"
#include "import/perf_script.h"
#include "import/remark_files.h"
#include "ingest/log.h"

// All zeros but the first three is a valid start; `logs` and `remarks` share a store.
struct import {
  struct log_ingest logs;
  struct remark_import remarks;
  const char *abandoned; // the folder that the store goes on from, or NULL
  struct julia_dumps julia;
  VECTOR(struct perf_script) scripts;
  int64_t samples; // that were imported
  struct map seen; // files, folders and logs
  struct arena arena;
};

// Whether a `record` that did not end in order left this folder, with a part of its recording.
bool import_is_abandoned(const char *folder);

// `paths` ends with NULL. A bad file in a folder costs only itself, and an unrelated one is passed
// over; a file that was named must be of a known kind. Frees `import`.
bool import_paths(struct import *import, char *const *paths, struct error *error);
