// Paths as text. Nothing here touches the file system: a recording's paths may be another
// machine's.
#pragma once

#include "base/arena.h"

static inline const char *path_basename(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

// "." for a bare name.
const char *path_folder(struct arena *arena, const char *path);

// `path` made absolute against the absolute `folder`, without "." and ".." parts.
const char *path_resolve(struct arena *arena, const char *folder, const char *path);

// The part of the resolved `path` below the resolved `folder`, or NULL if it is not below it.
const char *path_inside(const char *folder, const char *path);

// The resolved `path` as seen from the resolved `root`, if it is under the root or beside it (as
// the sources are for a build folder: "../src/a.c"). Any other path stays absolute.
const char *path_from_root(struct arena *arena, const char *root, const char *path);

// Whether `suffix` is the whole path or its last components.
bool path_has_suffix(const char *path, const char *suffix);

// How many bytes the two have in common at their ends.
size_t path_shared_ending(const char *a, const char *b);
