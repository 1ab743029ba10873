// clang fails the compile if it cannot write its trace. So it writes to a memfd, and we copy that
// to the log folder at exit. If that folder is full or gone, only the trace is lost.
#include "capture/attach/clang_trace.h"

#include "base/text.h"
#include "capture/attach/preload.h"
#include "wire/log_format.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OPTION "-ftime-trace="

// The -ftime-trace=PATH that clang uses: ours or the user's.
static const char *argument;
static pid_t owner;

static const char *give_up(const char *cause) {
  notices_post(preload_get()->log_folder, NOTICE_NO_FRONTEND, 0, cause);
  return NULL;
}

static const char *prepare(struct clang_arguments arguments) {
  const char *own = NULL, *obstacle = clang_stores_arguments(arguments);
  for (size_t i = 0; i < arguments.count; i++)
    if (text_after(arguments.items[i], OPTION))
      own = arguments.items[i];
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
    return give_up("`ulimit -f` is set, and a trace over that limit would kill clang");
  if (own) {
    argument = strdup(own);
    owner = argument ? getpid() : 0;
    return NULL;
  }
  static char text[128];
  if (obstacle) {
    snprintf(text, sizeof text, "%s would put -ftime-trace into the output. Add that flag yourself",
             obstacle);
    return give_up(text);
  }
  long file = syscall(SYS_memfd_create, "optscope-trace", MFD_CLOEXEC);
  snprintf(text, sizeof text, OPTION "/proc/self/fd/%ld", file);
  argument = text;
  if (access(argument + strlen(OPTION), W_OK) != 0)
    return give_up("/proc is not mounted, or clang has run out of file descriptors");
  owner = getpid();
  return argument;
}

const char *clang_trace_prepare(struct clang_arguments arguments) {
  int saved_errno = errno;
  const char *added = prepare(arguments);
  errno = saved_errno;
  return added;
}

// Refuses to take the disk's last 64 MB, which the build may need.
static bool copy(int from, int to, off_t bytes) {
  enum { KEEP_FREE_BYTES = 64 << 20 };
  struct statvfs disk;
  if (fstatvfs(to, &disk) == 0 && disk.f_blocks &&
      (uint64_t)disk.f_bavail * disk.f_frsize < (uint64_t)bytes + KEEP_FREE_BYTES)
    return false;
  off_t done = 0;
  while (done < bytes && sendfile(to, from, &done, (size_t)(bytes - done)) > 0) {
  }
  return done == bytes;
}

// Runs while the log is still locked, so the trace is complete before `record` reads the log.
__attribute__((destructor)) static void copy_trace_to_log_folder(void) {
  if (!owner || owner != getpid())
    return;
  const struct preload *preload = preload_get();
  char path[PATH_MAX];
  struct stat status;
  int from = open(argument + strlen(OPTION), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (from < 0)
    return;
  if (fstat(from, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
      snprintf(path, sizeof path, LOG_TRACE_FORMAT, preload->log_folder, (unsigned)owner,
               (unsigned long long)preload->start_wall_ns) < (int)sizeof path) {
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (to < 0 || !copy(from, to, status.st_size)) {
      unlink(path);
      give_up("its trace could not be written. Make room, or set TMPDIR to another folder");
    }
    if (to >= 0)
      close(to);
  }
  close(from);
}
