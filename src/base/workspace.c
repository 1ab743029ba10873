#include "base/workspace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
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
  const char *folder = NULL;
  for (size_t i = 0; i < sizeof parents / sizeof *parents && !folder; i++)
    folder = workspace_create_under(arena, parents[i], i ? IGNORE_ERROR : error);
  return folder;
}

// One experiment has a folder for the worker and one for the compiler. An empty path is a free
// slot.
enum { MOST_FOLDERS = 8 };
static char folders_to_remove[MOST_FOLDERS][PATH_MAX];

// This also runs in a signal handler, so it cannot use readdir() or nftw(), which allocate.
static void remove_tree(int parent, const char *name) {
  _Alignas(struct dirent64) char entries[1024];
  if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == EBUSY) // EBUSY: a mount point
    return;
  if (errno == ENOTEMPTY) // a build may have left it without permissions
    fchmodat(parent, name, S_IRWXU, 0);
  int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  for (ssize_t got; folder >= 0 && (got = getdents64(folder, entries, sizeof entries)) > 0;)
    for (ssize_t at = 0; at < got; at += ((struct dirent64 *)(entries + at))->d_reclen) {
      const char *entry = ((struct dirent64 *)(entries + at))->d_name;
      if (strcmp(entry, ".") != 0 && strcmp(entry, "..") != 0 && unlinkat(folder, entry, 0) != 0)
        remove_tree(folder, entry);
    }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

void workspace_keep_on_signal(const char *folder) {
  for (size_t i = 0; i < MOST_FOLDERS; i++)
    if (strcmp(folders_to_remove[i], folder) == 0)
      folders_to_remove[i][0] = '\0';
}

void workspace_remove(const char *folder) {
  remove_tree(AT_FDCWD, folder);
  workspace_keep_on_signal(folder);
}

static void remove_and_end(int number) {
  for (size_t i = 0; i < MOST_FOLDERS; i++)
    if (folders_to_remove[i][0])
      remove_tree(AT_FDCWD, folders_to_remove[i]);
  raise(number);
}

void workspace_remove_on_signal(const char *folder) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  size_t slot = 0;
  while (slot < MOST_FOLDERS && folders_to_remove[slot][0])
    slot++;
  if (slot == MOST_FOLDERS || strlen(folder) >= PATH_MAX)
    return;
  // The first byte comes last, so that the handler never sees a part of the path.
  memcpy(folders_to_remove[slot] + 1, folder + 1, strlen(folder));
  atomic_signal_fence(memory_order_release);
  folders_to_remove[slot][0] = folder[0];
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    struct sigaction action = {.sa_handler = remove_and_end, .sa_flags = SA_RESETHAND}, old;
    if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
      sigaction(numbers[i], &action, NULL);
  }
}
