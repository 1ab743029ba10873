#include "base/workspace.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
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

static const char *volatile folder_to_remove;

// This is a signal handler, so it cannot use readdir() or nftw(), which allocate.
static void remove_and_end(int number) {
  _Alignas(struct dirent64) char entries[4096];
  int folder = folder_to_remove ? open(folder_to_remove, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
  for (ssize_t got; folder >= 0 && (got = getdents64(folder, entries, sizeof entries)) > 0;)
    for (ssize_t at = 0; at < got; at += ((struct dirent64 *)(entries + at))->d_reclen)
      unlinkat(folder, ((struct dirent64 *)(entries + at))->d_name, 0);
  if (folder >= 0)
    rmdir(folder_to_remove);
  raise(number);
}

void workspace_remove_on_signal(const char *folder) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  folder_to_remove = folder;
  for (size_t i = 0; folder && i < sizeof numbers / sizeof *numbers; i++) {
    struct sigaction action = {.sa_handler = remove_and_end, .sa_flags = SA_RESETHAND}, old;
    if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
      sigaction(numbers[i], &action, NULL);
  }
}
