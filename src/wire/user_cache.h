// optscope's folder in the user's cache. Nothing here allocates, so a compiler may use it.
#pragma once

#include <limits.h>
#include <stdbool.h>

// `optscope record` puts a link of this name to the cache in the log folder, since a build may give
// its compilers another HOME, or none.
#define USER_CACHE_LINK "optscope-cache"

// The path of `name` in the cache, which need not exist. False if there is no cache. `log_folder`
// may be NULL.
bool user_cache_path(char path[PATH_MAX], const char *log_folder, const char *name);

// The same, but also makes the folder `name` and those above it. False if that fails.
bool user_cache_make(char path[PATH_MAX], const char *log_folder, const char *name);

// Finds one of the files that `optscope setup` has built for the optscope whose libraries are in
// `library_folder`. With an empty `file`, finds their folder. False if it does not exist; `path` is
// then where it belongs, or empty if it belongs nowhere.
bool user_cache_find_built(char path[PATH_MAX], const char *log_folder, const char *library_folder,
                           const char *file);
