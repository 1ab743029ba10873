#include "base/workspace.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *workspace_create_under(struct arena *arena, const char *parent, struct error *error) {
  char absolute[PATH_MAX];
  char *folder =
      realpath(parent, absolute) ? arena_format(arena, "%s/optscope-XXXXXX", absolute) : NULL;
  if (folder && mkdtemp(folder))
    return folder;
  error_from_errno(error, "cannot make a temporary folder in %s", parent);
  return NULL;
}

const char *workspace_create(struct arena *arena, struct error *error) {
  const char *chosen = getenv("TMPDIR");
  const char *parents[] = {chosen && chosen[0] ? chosen : "/tmp", "/tmp", "/var/tmp"};
  struct error later;
  const char *folder = NULL;
  for (size_t i = 0; i < sizeof parents / sizeof *parents && !folder; i++)
    folder = workspace_create_under(arena, parents[i], i ? &later : error);
  return folder;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  remove(path);
  return 0;
}

void workspace_remove(const char *folder) {
  enum { OPEN_FOLDERS = 8 };
  nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
