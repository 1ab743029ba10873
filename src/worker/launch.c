#include "worker/launch.h"

#include "base/text.h"
#include "worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 200, KEPT_BYTES = 64 * 1024 };

// The sandbox does not limit what the worker inherits. So it gets no descriptor but the standard
// three, and no environment variable but the sandbox's own.
_Noreturn static void become_worker(const struct worker_job *job, const string_list *command,
                                    int complaints) {
  char *environment[] = {NULL, NULL};
  for (char **variable = environ; *variable; variable++)
    if (text_after(*variable, SANDBOX_WITHOUT_LANDLOCK_VARIABLE "="))
      environment[0] = *variable;
  int null = open("/dev/null", O_RDWR);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (null >= 0 && dup2(job->output ? job->output : null, STDOUT_FILENO) >= 0 &&
      dup2(null, STDIN_FILENO) >= 0 && dup2(complaints, STDERR_FILENO) >= 0 &&
      (!job->folder || chdir(job->folder) == 0)) {
    closefrom(STDERR_FILENO + 1);
    execve(job->program, (char *const *)command->items, environment);
  }
  _exit(127);
}

static void listen_to(const struct worker_job *job, int complaints, struct buffer *text) {
  for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);) {
    char bytes[4096];
    if (poll(&(struct pollfd){complaints, POLLIN, 0}, 1, TICK_MS) == 0) {
      if (job->tick)
        job->tick(job->data);
    } else if ((got = read(complaints, bytes, sizeof bytes)) > 0 && text->length < KEPT_BYTES) {
      buffer_append(text, bytes, (size_t)got);
    }
  }
}

// LLVM's first error says more than our last line, which only reports that there was one.
static const char *cause_in(const char *text) {
  static const char *const starts[] = {"LLVM ERROR: ", "error: ", "optscope: "};
  for (size_t i = 0; i < COUNT_OF(starts); i++)
    for (const char *line = text; line; line = strchr(line, '\n'), line += line != NULL)
      if (text_after(line, starts[i]))
        return line + strlen(starts[i]);
  return text;
}

static enum worker_outcome judge(const struct worker_job *job, int status, const char *said,
                                 struct error *error) {
  const char *cause = cause_in(said);
  int length = (int)strcspn(cause, "\n");
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
    error_set(error, "LLVM did not finish in %u s", job->seconds);
    return WORKER_TIMED_OUT;
  }
  if (WIFSIGNALED(status)) {
    error_set(error, "LLVM crashed (%s)%s%.*s", strsignal(WTERMSIG(status)), length ? ": " : "",
              length, cause);
    return WORKER_CRASHED;
  }
  if (WEXITSTATUS(status) == 127)
    error_set(error, "%s cannot be run; is its LLVM still installed? %.*s", job->program, length,
              cause);
  else if (status)
    error_set(error, "%.*s", length, cause);
  if (WEXITSTATUS(status) == WORKER_STATUS_UNCONFINED)
    return WORKER_UNCONFINED;
  return status ? WORKER_FAILED : WORKER_DONE;
}

enum worker_outcome worker_run(const struct worker_job *job, struct error *error) {
  char seconds[16];
  snprintf(seconds, sizeof seconds, "%u", job->seconds);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    error_from_errno(error, "cannot start %s", job->program);
    return WORKER_FAILED;
  }
  string_list command = {0};
  VECTOR_PUSH(&command, job->program);
  VECTOR_PUSH(&command, seconds);
  for (const char *const *word = job->words; word == job->words || word[-1]; word++)
    VECTOR_PUSH(&command, *word);
  signal(SIGCHLD, SIG_DFL); // were it ignored, there would be no status to wait for
  pid_t pid = fork();
  if (pid == 0)
    become_worker(job, &command, ends[1]);
  close(ends[1]);
  struct buffer said = {0};
  listen_to(job, ends[0], &said);
  close(ends[0]);
  int status = 0;
  enum worker_outcome outcome = WORKER_FAILED;
  if (pid > 0 && waitpid(pid, &status, 0) == pid)
    outcome = judge(job, status, buffer_string(&said), error);
  else
    error_from_errno(error, "cannot start %s", job->program);
  buffer_free(&said);
  VECTOR_FREE(&command);
  return outcome;
}
