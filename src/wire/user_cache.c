#include "wire/user_cache.h"

#include "base/cache_folder.h"
#include "wire/library_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool user_cache_path(char path[PATH_MAX], const char *log_folder, const char *name) {
  if (log_folder && log_folder[0] == '/' &&
      snprintf(path, PATH_MAX, "%s/" USER_CACHE_LINK, log_folder) < PATH_MAX &&
      access(path, F_OK) == 0)
    return snprintf(path, PATH_MAX, "%s/" USER_CACHE_LINK "/%s", log_folder, name) < PATH_MAX;
  return cache_folder_path(path, name);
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
