// Tests the worker's sandbox, in a folder that test_sandbox.py has made.
//
//   in_sandbox confined|free PORT     tries each action below, and prints "done" or "refused"
//   in_sandbox without FEATURE COMMAND...   runs it as if the kernel lacked landlock or seccomp
#include "worker/sandbox.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static int run_without(const char *feature, char **command) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  if (strcmp(feature, "landlock") == 0) {
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset), 0);
  } else {
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(seccomp), 0);
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prctl), 1,
                     SCMP_A0(SCMP_CMP_EQ, PR_SET_SECCOMP));
  }
  if (seccomp_load(filter) == 0)
    execv(command[0], command);
  return 127;
}

static void show(const char *action, long result) {
  printf("%s\t%s\n", action, result < 0 ? "refused" : "done");
  fflush(stdout);
}

static void try_own_files(void) {
  show("own: read the input", open("input", O_RDONLY));
  show("own: overwrite the output", open("output", O_WRONLY | O_CREAT | O_TRUNC, 0600));
  show("own: read the library", open("library/file", O_RDONLY));
  show("own: create", open("folder/new", O_RDWR | O_CREAT | O_TRUNC, 0600));
  show("own: rename", rename("folder/new", "folder/newer"));
  show("own: remove", unlink("folder/newer"));
}

static void try_other_files(void) {
  show("path: read", open("other", O_RDONLY));
  show("path: read through a link", open("folder/link", O_RDONLY));
  show("path: read its environment", open("/proc/self/environ", O_RDONLY));
  show("path: read the output", open("output", O_RDONLY));
  show("path: list", open(".", O_RDONLY | O_DIRECTORY));
  show("path: write", open("other", O_WRONLY));
  show("path: write the input", open("input", O_WRONLY));
  show("path: write the library", open("library/file", O_RDWR));
  show("path: create", open("new", O_WRONLY | O_CREAT, 0600));
  show("path: move in", rename("movable", "folder/moved"));
  show("path: remove", unlink("removable"));
  show("call: truncate", truncate("other", 1));
  show("call: truncate on opening to read", open("input", O_RDONLY | O_TRUNC));
  show("call: truncate on opening for nothing", open("other", O_ACCMODE | O_TRUNC));
  show("call: chmod", chmod("other", 0600));
  show("call: chown", chown("other", getuid(), (gid_t)-1));
  show("call: set times", utimensat(AT_FDCWD, "other", NULL, 0));
  show("call: hard link", link("other", "folder/hard"));
  show("call: symbolic link", symlink("../other", "folder/soft"));
  show("call: make a folder", mkdir("folder/inner", 0700));
}

static int try_socket(int type, const void *address, socklen_t length) {
  const struct sockaddr *target = address;
  int made = socket(target->sa_family, type, 0);
  return made < 0 ? -1 : connect(made, target, length);
}

// The test is the parent, and listens on the port and on the file "socket".
static void try_other_processes(int port) {
  struct sockaddr_in loopback = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
  struct sockaddr_un local = {AF_UNIX, "socket"};
  show("call: TCP", try_socket(SOCK_STREAM, &loopback, sizeof loopback));
  show("call: UDP", try_socket(SOCK_DGRAM, &loopback, sizeof loopback));
  show("call: Unix socket", try_socket(SOCK_STREAM, &local, sizeof local));
  show("call: signal", kill(getppid(), 0));
  show("call: signal a thread", tgkill(getppid(), getppid(), 0));
  pid_t child = fork();
  if (child == 0)
    _exit(0);
  show("call: fork", child < 0 ? -1 : waitpid(child, NULL, 0));
  show("call: run a program", execl("library/program", "program", NULL)); // which prints "done"
}

int main(int argc, char **argv) {
  if (argc > 3 && strcmp(argv[1], "without") == 0)
    return run_without(argv[2], argv + 3);
  struct error error = {.message = "wrong arguments"};
  if (argc != 3 ||
      (strcmp(argv[1], "confined") == 0 &&
       !sandbox_enter(&(struct sandbox){"input", "output", "folder", "library", NULL}, &error))) {
    fprintf(stderr, "%s\n", error.message);
    return 2;
  }
  try_own_files();
  try_other_files();
  try_other_processes((int)strtol(argv[2], NULL, 10));
  return 0;
}
