// No function lists the actions in a posix_spawn_file_actions_t, so this reads glibc's private
// array (posix/spawn_int.h). Its layout is the same in every version that has chdir actions. Paths
// from it are passed only to system calls, so a bad pointer gives EFAULT and not a crash.
#include "capture/attach/spawn_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma weak gnu_get_libc_version // which tells glibc from musl

enum action_kind { ACTION_CLOSE, ACTION_DUP2, ACTION_OPEN, ACTION_CHDIR, ACTION_FCHDIR };

struct action {
  enum action_kind kind;
  union {
    int descriptor; // of fchdir
    const char *folder;
    struct {
      int from, to;
    } dup2;
    struct {
      int descriptor;
      const char *path;
      int flags;
      mode_t mode;
    } open;
  };
};

// These two use syscall(), because libc's open() and close() are thread cancellation points.

void spawn_folder_close(int folder) {
  if (folder >= 0)
    syscall(SYS_close, folder);
}

static int open_folder(int base, const char *path) {
  return (int)syscall(SYS_openat, base, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int open_working_folder(const struct action *actions, int count);

// Opens `path` as the child would after its first `count` actions.
static int open_after(const struct action *actions, int count, const char *path) {
  int base = open_working_folder(actions, count), folder = open_folder(base, path);
  spawn_folder_close(base);
  return folder;
}

// Opens the folder that `descriptor` refers to in the child after its first `count` actions.
static int open_descriptor(const struct action *actions, int count, int descriptor) {
  while (count--) {
    const struct action *action = &actions[count];
    if (action->kind == ACTION_OPEN && action->open.descriptor == descriptor)
      return open_after(actions, count, action->open.path);
    if (action->kind == ACTION_DUP2 && action->dup2.to == descriptor)
      descriptor = action->dup2.from;
  }
  return open_folder(descriptor, ".");
}

static int open_working_folder(const struct action *actions, int count) {
  while (count--) {
    if (actions[count].kind == ACTION_CHDIR)
      return open_after(actions, count, actions[count].folder);
    if (actions[count].kind == ACTION_FCHDIR)
      return open_descriptor(actions, count, actions[count].descriptor);
  }
  return AT_FDCWD;
}

int spawn_folder_open(const posix_spawn_file_actions_t *actions) {
  if (!actions || !gnu_get_libc_version)
    return AT_FDCWD;
  int saved_errno = errno;
  int folder = open_working_folder((const struct action *)actions->__actions, actions->__used);
  errno = saved_errno;
  return folder;
}
