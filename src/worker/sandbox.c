#include "worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool allow(int rules, const char *path, __u64 access) {
  struct landlock_path_beneath_attr rule = {access, open(path, O_PATH | O_CLOEXEC)};
  bool added = rule.parent_fd >= 0 &&
               syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
  if (rule.parent_fd >= 0)
    close(rule.parent_fd);
  return added;
}

static bool confine_files(void) {
  const __u64 own = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |
                    LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                    LANDLOCK_ACCESS_FS_REMOVE_FILE;
  struct landlock_ruleset_attr all = {.handled_access_fs = 2 * LANDLOCK_ACCESS_FS_MAKE_SYM - 1};
  int rules = (int)syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0);
  if (rules < 0)
    return true; // this kernel has no such thing
  allow(rules, "/proc/self", LANDLOCK_ACCESS_FS_READ_FILE);
  bool confined = allow(rules, ".", own) && syscall(SYS_landlock_restrict_self, rules, 0) == 0;
  close(rules);
  return confined;
}

static void forbid_programs(void) {
#define REFUSE_IF(test, value)                                                                     \
  BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1),                                                 \
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
      REFUSE_IF(BPF_JEQ, AUDIT_ARCH_I386),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      REFUSE_IF(BPF_JGE, __X32_SYSCALL_BIT),
      REFUSE_IF(BPF_JEQ, SYS_execve),
      REFUSE_IF(BPF_JEQ, SYS_execveat),
      REFUSE_IF(BPF_JEQ, SYS_socket),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter); // which an emulator may lack
}

bool sandbox_enter(struct error *error) {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !confine_files())
    return error_from_errno(error, "cannot confine the replay to its folder");
  forbid_programs();
  return true;
}
