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

// Whether this is the temporary folder of a `record` that was killed, with a part of its recording.
bool import_is_abandoned(const char *folder);

// `paths` ends with NULL. In a folder, a damaged file gives a warning and a file of an unknown kind
// is skipped. A file that is named in `paths` must be of a known kind. Frees `import`.
bool import_paths(struct import *import, char *const *paths, struct error *error);
