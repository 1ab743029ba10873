#include "supervisor/child.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP};
static const int overridden[] = {SIGPIPE, SIGXFSZ, SIGCHLD};

// A signal sent to our process group, as Ctrl-C is, has reached the command already; one sent to us
// alone must be forwarded. The kernel does not say which it was, and a second SIGINT would stop
// make from cleaning up. So this idle helper stays in the group, and we ask if it got the signal.
_Noreturn static void run_helper(int socket) {
  prctl(PR_SET_NAME, "signal-helper");
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
    if (stream != socket)
      close(stream);
  for (char number; read(socket, &number, 1) == 1;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, number);
    struct timespec timeout = {.tv_nsec = 50 * MILLISECOND}; // the signal may still be on its way
    bool received = sigtimedwait(&asked, NULL, &timeout) == number;
    if (write(socket, &received, 1) != 1)
      break;
  }
  _exit(0);
}

static void start_helper(struct child *child) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
    return;
  child->helper = fork();
  if (child->helper == 0) {
    close(sockets[0]);
    run_helper(sockets[1]);
  }
  close(sockets[1]);
  child->helper_socket = sockets[0];
}

static bool reached_child(const struct child *child, int number) {
  char question = (char)number;
  bool received = false;
  return write(child->helper_socket, &question, 1) == 1 &&
         read(child->helper_socket, &received, 1) == 1 && received &&
         getpgid(child->pid) == getpgrp();
}

void child_prepare(struct child *child) {
  *child = (struct child){.helper_socket = -1};
  sigemptyset(&child->watched);
  for (size_t i = 0; i < COUNT_OF(forwarded); i++)
    sigaddset(&child->watched, forwarded[i]);
  sigaddset(&child->watched, SIGCHLD);
  sigaddset(&child->watched, SIGWINCH);
  sigprocmask(SIG_BLOCK, &child->watched, &child->original_mask);
  for (size_t i = 0; i < COUNT_OF(overridden); i++) {
    // With SIGCHLD ignored, there would be no status to wait for.
    struct sigaction action = {.sa_handler = overridden[i] == SIGCHLD ? SIG_DFL : SIG_IGN};
    sigaction(overridden[i], &action, &child->original_actions[i]);
  }
}

_Noreturn static void become_command(const struct child *child, char *const command[],
                                     char *const environment[], int report) {
  for (size_t i = 0; i < COUNT_OF(overridden); i++)
    sigaction(overridden[i], &child->original_actions[i], NULL);
  sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
  execvpe(command[0], command, environment);
  int cause = errno;
  _exit(write(report, &cause, sizeof cause) < 0 ? 126 : 127);
}

bool child_start(struct child *child, char *const command[], char *const environment[],
                 struct error *error) {
  start_helper(child); // not earlier, or it could see a signal that the command missed
  int report[2], cause = 0;
  child->status = W_EXITCODE(126, 0);
  if (pipe2(report, O_CLOEXEC) != 0)
    return error_from_errno(error, "cannot run %s", command[0]);
  child->pid = fork();
  if (child->pid == 0)
    become_command(child, command, environment, report[1]);
  if (child->pid < 0)
    cause = errno;
  close(report[1]);
  if (read(report[0], &cause, sizeof cause) > 0)
    waitpid(child->pid, NULL, 0);
  close(report[0]);
  if (cause == ENOENT)
    child->status = W_EXITCODE(127, 0);
  errno = cause;
  return !cause || error_from_errno(error, "cannot run %s", command[0]);
}

static uint64_t nanoseconds_of(struct timeval time) {
  return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * 1000;
}

enum child_event child_wait(struct child *child, uint64_t timeout_ns) {
  struct timespec timeout = {(time_t)(timeout_ns / SECOND), (long)(timeout_ns % SECOND)};
  int number = sigtimedwait(&child->watched, NULL, &timeout);
  struct rusage usage;
  if (wait4(child->pid, &child->status, WNOHANG, &usage) == child->pid) {
    child->cpu_ns = nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
    return CHILD_ENDED;
  }
  if (number == SIGWINCH)
    return CHILD_RESIZE;
  if (number < 0 || number == SIGCHLD)
    return CHILD_TIMEOUT;
  bool to_us_alone = !reached_child(child, number);
  if (to_us_alone)
    kill(child->pid, number);
  child->resume_child = number == SIGTSTP && to_us_alone;
  return number == SIGTSTP ? CHILD_SUSPEND : CHILD_TIMEOUT;
}

static void raise_unblocked(int number) {
  sigset_t only, previous;
  sigemptyset(&only);
  sigaddset(&only, number);
  raise(number);
  sigprocmask(SIG_UNBLOCK, &only, &previous);
  sigprocmask(SIG_SETMASK, &previous, NULL);
}

void child_suspend_self(const struct child *child) {
  raise_unblocked(SIGTSTP);
  if (child->resume_child)
    kill(child->pid, SIGCONT);
}

void child_finish(struct child *child) {
  if (child->helper_socket >= 0)
    close(child->helper_socket);
  if (child->helper > 0) {
    kill(child->helper, SIGCONT); // it ends when its socket closes, unless it is stopped
    waitpid(child->helper, NULL, 0);
  }
}

int child_mirror_status(int status) {
  if (!WIFSIGNALED(status))
    return WEXITSTATUS(status);
  prctl(PR_SET_DUMPABLE, 0); // our core file would overwrite the command's
  signal(WTERMSIG(status), SIG_DFL);
  raise_unblocked(WTERMSIG(status));
  return 128 + WTERMSIG(status);
}
