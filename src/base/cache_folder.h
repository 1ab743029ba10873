// optscope's folder in the user's cache.
#pragma once

#include "base/arena.h"

#include <limits.h>
#include <stdio.h>

// The path of `name` in it, which need not exist. False if there can be none. It allocates nothing.
static inline bool cache_folder_path(char path[PATH_MAX], const char *name) {
  const char *chosen = getenv("XDG_CACHE_HOME");
  bool is_chosen = chosen && chosen[0] == '/';
  const char *parent = is_chosen ? chosen : getenv("HOME");
  return parent && parent[0] == '/' &&
         snprintf(path, PATH_MAX, "%s%s/optscope%s%s", parent, is_chosen ? "" : "/.cache",
                  name[0] ? "/" : "", name) < PATH_MAX;
}

// Makes it if it is missing. NULL if there can be none.
const char *cache_folder(struct arena *arena);
