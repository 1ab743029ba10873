// clang fails a compile whose trace it cannot write. So it writes to a file in memory, and the copy
// to the log folder, which may be full or gone, is ours to fail.
#include "capture/attach/clang_trace.h"

#include "base/text.h"
#include "capture/attach/preload.h"
#include "wire/log_format.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OPTION "-ftime-trace="

static char argument[sizeof OPTION + PATH_MAX]; // ours, or a copy of the user's own
static pid_t owner;

static const char *give_up(const char *cause) {
  notices_post(preload_get()->log_folder, NOTICE_NO_FRONTEND, 0, cause);
  return NULL;
}

static const char *prepare(const char *const *arguments, size_t count) {
  const char *own = NULL, *obstacle = NULL;
  for (size_t i = 0; i < count; i++) {
    if (text_after(arguments[i], OPTION))
      own = arguments[i];
    else if (strcmp(arguments[i], "-gcodeview") == 0)
      obstacle = "CodeView would put -ftime-trace into the output. Add that flag yourself";
    else if (text_after(arguments[i], "-fembed-bitcode=") && !strstr(arguments[i], "=off"))
      obstacle = "-fembed-bitcode would put -ftime-trace into the output. Add that flag yourself";
  }
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
    return give_up("a long trace would kill it under `ulimit -f`");
  if (own) {
    snprintf(argument, sizeof argument, "%s", own);
    owner = getpid();
    return NULL;
  }
  if (obstacle)
    return give_up(obstacle);
  long file = syscall(SYS_memfd_create, "optscope-trace", MFD_CLOEXEC);
  snprintf(argument, sizeof argument, OPTION "/proc/self/fd/%ld", file);
  if (access(argument + strlen(OPTION), W_OK) != 0)
    return give_up("it has no /proc, or no file descriptor to spare");
  owner = getpid();
  return argument;
}

const char *clang_trace_prepare(const char *const *arguments, size_t count) {
  int saved_errno = errno;
  const char *added = prepare(arguments, count);
  errno = saved_errno;
  return added;
}

// Like a log, it leaves room for the build.
static bool copy(int from, int to, off_t bytes) {
  enum { SPARED_BYTES = 64 << 20 };
  struct statvfs disk;
  if (fstatvfs(to, &disk) == 0 && disk.f_blocks &&
      (uint64_t)disk.f_bavail * disk.f_frsize < (uint64_t)bytes + SPARED_BYTES)
    return false;
  off_t done = 0;
  while (done < bytes && sendfile(to, from, &done, (size_t)(bytes - done)) > 0) {
  }
  return done == bytes;
}

// The log is still locked, so `record` finds the trace whole when it comes to that.
__attribute__((destructor)) static void hand_over(void) {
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
