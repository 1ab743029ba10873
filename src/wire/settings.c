#include "wire/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

static int open_settings(const char *folder, int flags) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/" SETTINGS_FILE, folder);
  return open(path, flags | O_CLOEXEC, 0644);
}

void settings_load(const char *folder, struct settings *settings) {
  int saved_errno = errno, file = open_settings(folder, O_RDONLY);
  if (file < 0 || read(file, settings, sizeof *settings) != sizeof *settings)
    *settings = (struct settings){.collect = COLLECT_DEFAULT};
  settings->remarks_filter[SETTINGS_PATTERN_BYTES - 1] = '\0';
  settings->ir.filter[SETTINGS_PATTERN_BYTES - 1] = '\0';
  settings->dump.before[SETTINGS_PATTERN_BYTES - 1] = '\0';
  settings->dump.after[SETTINGS_PATTERN_BYTES - 1] = '\0';
  if (file >= 0)
    close(file);
  errno = saved_errno;
}

bool settings_save(const char *folder, const struct settings *settings) {
  int file = open_settings(folder, O_WRONLY | O_CREAT | O_TRUNC);
  if (file < 0)
    return false;
  errno = ENOSPC; // for a short write
  bool written = write(file, settings, sizeof *settings) == sizeof *settings;
  return close(file) == 0 && written;
}

static bool is_named(struct slice item, struct slice name) {
  return item.length && item.length == name.length &&
         strncasecmp(item.bytes, name.bytes, name.length) == 0;
}

bool settings_list_pass(const char *list, struct slice name, struct slice pipeline_name) {
  while (*list) {
    struct slice item = {list, strcspn(list, "\n")};
    if (slice_is(item, "*") || is_named(item, name) || is_named(item, pipeline_name))
      return true;
    list += item.length + (list[item.length] != '\0');
  }
  return false;
}
