#include "worker/sandbox.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// ---- Files

#ifndef LANDLOCK_ACCESS_FS_TRUNCATE // the headers are from before Linux 6.2
#define LANDLOCK_ACCESS_FS_TRUNCATE (1ULL << 14)
#endif

// The kernel's struct landlock_ruleset_attr, of which older headers have only the start. Each
// member has a bit for each right that is refused unless a rule grants it.
struct rights {
  uint64_t files, network, scopes;
};

static int create_ruleset(const struct rights *rights) {
  return (int)syscall(SYS_landlock_create_ruleset, rights, sizeof *rights, 0);
}

// Each version of Landlock adds rights in the next free bits, and the kernel rejects a bit that it
// does not know. So trying one bit after another finds all that it has, however new it is.
static void add_all_known(struct rights *rights, uint64_t *member) {
  for (uint64_t bit = 1; bit; bit <<= 1) {
    *member |= bit;
    int ruleset = create_ruleset(rights);
    if (ruleset < 0) {
      *member &= ~bit;
      return;
    }
    close(ruleset);
  }
}

// The descriptor stays open. If it did not, /proc could make a new inode for the same path, and the
// rule would not cover that one.
static bool allow(int ruleset, const char *path, uint64_t access) {
  struct landlock_path_beneath_attr rule = {access, open(path, O_PATH | O_CLOEXEC)};
  // EBADFD is for a pipe, as in /dev/stdin. Landlock has no rules for those, and never refuses one.
  return rule.parent_fd >= 0 &&
         (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0 ||
          errno == EBADFD);
}

static bool accept_lack_of_landlock(struct error *error) {
  const char *cause = strerror(errno), *consent = getenv(SANDBOX_WITHOUT_LANDLOCK_VARIABLE);
  return (consent && strcmp(consent, "1") == 0) ||
         error_set(error,
                   "LLVM was not run, because it cannot be kept from your files: Landlock is not "
                   "available (%s). It needs Linux 5.13 with `landlock` in the boot option lsm=, "
                   "and a container that allows it. If you trust the input, set %s=1",
                   cause, SANDBOX_WITHOUT_LANDLOCK_VARIABLE);
}

static bool confine_files(const struct sandbox *sandbox, struct error *error) {
  if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0)
    return accept_lack_of_landlock(error);
  struct rights rights = {0};
  add_all_known(&rights, &rights.files);
  add_all_known(&rights, &rights.network);
  add_all_known(&rights, &rights.scopes);
  int ruleset = create_ruleset(&rights);
  if (ruleset < 0)
    return error_from_errno(error, "LLVM was not run, because Landlock failed");
  const uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE;
  const uint64_t writing = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_TRUNCATE;
  const struct {
    const char *path;
    uint64_t access;
  } rules[] = {
      {sandbox->input, reading},
      {sandbox->output, writing},
      {sandbox->folder,
       reading | writing | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE},
      {sandbox->library, reading},
      {sandbox->adapters, reading},
      {"/proc/self/cmdline", reading}, // the recorder logs the command and the peak of memory
      {"/proc/self/status", reading},
      // On AArch64, LLVM finds the native CPU there. A hardened service may not see the file.
      {access("/proc/cpuinfo", R_OK) == 0 ? "/proc/cpuinfo" : NULL, reading},
  };
  bool confined = true;
  for (size_t i = 0; confined && i < COUNT_OF(rules); i++)
    if (rules[i].path && !allow(ruleset, rules[i].path, rules[i].access & rights.files))
      confined = error_from_errno(error, "%s", rules[i].path);
  if (confined && syscall(SYS_landlock_restrict_self, ruleset, 0) != 0)
    confined = error_from_errno(error, "LLVM was not run, because Landlock failed");
  close(ruleset);
  return confined;
}

// ---- System calls

// What LLVM, the recorder and the C library need. These are allowed with any arguments. Of calls
// such as rename and renameat, AArch64 has only the second.
// clang-format off
static const int plain_calls[] = {
    // Memory
    SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(mprotect),
    SCMP_SYS(madvise), SCMP_SYS(futex),
    // Open files
    SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(write), SCMP_SYS(pwrite64), SCMP_SYS(writev),
    SCMP_SYS(lseek), SCMP_SYS(close), SCMP_SYS(ftruncate), SCMP_SYS(pwritev), SCMP_SYS(flock),
    SCMP_SYS(fstatfs),
    // Paths, which Landlock checks
    SCMP_SYS(rename), SCMP_SYS(renameat), SCMP_SYS(unlink),
    // Queries on paths, which Landlock does not check
    SCMP_SYS(fstat), SCMP_SYS(stat), SCMP_SYS(lstat), SCMP_SYS(newfstatat), SCMP_SYS(access),
    SCMP_SYS(faccessat), SCMP_SYS(readlink), SCMP_SYS(readlinkat), SCMP_SYS(getcwd),
    // The process itself
    SCMP_SYS(getpid), SCMP_SYS(getppid), SCMP_SYS(gettid), SCMP_SYS(getrusage),
    SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday), SCMP_SYS(time), SCMP_SYS(getrandom),
    SCMP_SYS(sched_getaffinity), SCMP_SYS(sysinfo), SCMP_SYS(uname), SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack),
    SCMP_SYS(getuid), SCMP_SYS(geteuid), SCMP_SYS(restart_syscall), SCMP_SYS(exit),
    SCMP_SYS(exit_group),
};
// clang-format on

// Returns 0, or a negated errno as libseccomp does.
static int add_rules(scmp_filter_ctx filter) {
  const struct {
    int call;
    struct scmp_arg_cmp condition;
  } limited_calls[] = {
      // Before Linux 6.2, Landlock lets O_TRUNC empty a file that is not opened for writing.
      {SCMP_SYS(openat), SCMP_A2(SCMP_CMP_MASKED_EQ, O_TRUNC, 0)},
      {SCMP_SYS(openat), SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE, O_WRONLY)},
      {SCMP_SYS(openat), SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE, O_RDWR)},
      {SCMP_SYS(unlinkat), SCMP_A2(SCMP_CMP_EQ, 0, 0)}, // files, but no folders
      {SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_DUPFD_CLOEXEC, 0)},
      {SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_GETFL, 0)},
      {SCMP_SYS(prlimit64), SCMP_A2(SCMP_CMP_EQ, 0, 0)},                   // only to read limits
      {SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0)}, // for abort()
  };
  int result = 0;
  for (size_t i = 0; !result && i < COUNT_OF(plain_calls); i++)
    result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain_calls[i], 0);
  for (size_t i = 0; !result && i < COUNT_OF(limited_calls); i++)
    result = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, limited_calls[i].call, 1,
                                    &limited_calls[i].condition);
  return result;
}

// Any other call fails with ENOSYS, on which a newer C library tries the older call that it
// replaced. A call through another ABI, such as i386's, kills the process.
static bool confine_system_calls(struct error *error) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
  int result = filter ? seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1) : -ENOMEM;
  result = result ? result : add_rules(filter);
  result = result ? result : seccomp_load(filter);
  seccomp_release(filter);
  return !result || error_set(error,
                              "LLVM was not run, because its seccomp filter cannot be installed "
                              "(%s). Some emulators, such as qemu-user, have no seccomp",
                              strerror(-result));
}

bool sandbox_enter(const struct sandbox *sandbox, struct error *error) {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
    return error_from_errno(error, "LLVM was not run, because no_new_privs cannot be set");
  return confine_files(sandbox, error) && confine_system_calls(error);
}
