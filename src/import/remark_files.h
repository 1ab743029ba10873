// Importing files of remarks, in YAML or bitstream, on all cores.
#pragma once

#include "base/stream.h"
#include "import/remark_paths.h"
#include "wire/install.h"

struct remark_file {
  const char *path;
  struct stream *stream; // of one that cannot be opened twice, or NULL. The import closes it
};

struct remark_import {
  struct store *store;
  const struct install *install;
  const char *scratch_folder;
  const struct path_options *paths;
  VECTOR(struct remark_file) files;
};

// `expected` is as for yaml_looks_like_remarks().
bool remark_files_recognize(struct slice head, bool expected);

// What is wrong with a file costs only the remarks that it touches, and is a warning in the store.
void remark_files_import(const struct remark_import *import);
