// Importing files and folders: finding out what each file is, by its content.
#pragma once

#include "ingest/julia_dumps.h"
#include "ingest/log.h"
#include "ingest/perf_script.h"
#include "ingest/remark_files.h"

// All zeros but `logs` and `remarks` is a valid start; those two share a store.
struct import {
  struct log_ingest logs;
  struct remark_import remarks;
  struct julia_dumps julia;
  VECTOR(struct perf_script) scripts;
  int64_t samples; // that were imported
  struct map seen; // files, folders and logs
  struct arena arena;
};

// `paths` ends with NULL. A bad file in a folder costs only itself, and an unrelated one is passed
// over; a file that was named must be of a known kind. Frees `import`.
bool import_paths(struct import *import, char *const *paths, struct error *error);
