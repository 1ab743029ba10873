#include "wire/user_cache.h"

#include "wire/library_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool join(char path[PATH_MAX], const char *folder, const char *middle, const char *name) {
  return folder && folder[0] == '/' &&
         snprintf(path, PATH_MAX, "%s/%s/%s", folder, middle, name) < PATH_MAX;
}

bool user_cache_path(char path[PATH_MAX], const char *log_folder, const char *name) {
  if (join(path, log_folder, USER_CACHE_LINK, "") && access(path, F_OK) == 0)
    return join(path, log_folder, USER_CACHE_LINK, name);
  return join(path, getenv("XDG_CACHE_HOME"), "optscope", name) ||
         join(path, getenv("HOME"), ".cache/optscope", name);
}

bool user_cache_make(char path[PATH_MAX], const char *log_folder, const char *name) {
  if (!user_cache_path(path, log_folder, name))
    return false;
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  return mkdir(path, 0700) == 0 || access(path, F_OK) == 0;
}

// The folder is named by a hash of all that `setup` builds from, so after an upgrade it is another.
bool user_cache_find_built(char path[PATH_MAX], const char *log_folder, const char *library_folder,
                           const char *file) {
  char stamp[17] = "", name[NAME_MAX];
  snprintf(path, PATH_MAX, "%s/" SETUP_FOLDER "/stamp", library_folder);
  int stamp_file = open(path, O_RDONLY | O_CLOEXEC);
  bool has_stamp = stamp_file >= 0 && read(stamp_file, stamp, sizeof stamp - 1) > 0;
  if (stamp_file >= 0)
    close(stamp_file);
  snprintf(name, sizeof name, "adapters/%s%s%s", stamp, file[0] ? "/" : "", file);
  if (!has_stamp || !user_cache_path(path, log_folder, name))
    path[0] = '\0';
  return access(path, F_OK) == 0;
}
