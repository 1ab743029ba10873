#include "front/http/answer_process.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_STATUS = 40 }; // the process exits with this plus its enum answer_form

_Noreturn static void answer_and_end(int file, const struct viewer *viewer, const char *name,
                                     const string_list *parameters) {
  sigset_t none;
  sigemptyset(&none);
  signal(SIGTERM, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, NULL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  struct buffer out = {0};
  enum answer_form form = page_answer(viewer, name, parameters, &out);
  for (size_t done = 0; done < out.length;) {
    ssize_t written = write(file, out.bytes + done, out.length - done);
    if (written <= 0)
      _exit(EXIT_FAILURE);
    done += (size_t)written;
  }
  _exit(FIRST_STATUS + (int)form);
}

void answer_process_start(struct answer_process *process, const struct viewer *viewer,
                          const char *name, const string_list *parameters) {
  *process = (struct answer_process){.answer = memfd_create("answer", MFD_CLOEXEC)};
  pid_t pid = process->answer < 0 ? -1 : fork();
  if (pid == 0)
    answer_and_end(process->answer, viewer, name, parameters);
  process->has_failed = pid < 0;
  process->pid = MAX(pid, 0);
}

bool answer_process_collect(struct answer_process *process, bool waits) {
  int status = 0;
  if (!process->pid || waitpid(process->pid, &status, waits ? 0 : WNOHANG) == 0)
    return !process->pid;
  int form = WIFEXITED(status) ? WEXITSTATUS(status) - FIRST_STATUS : -1;
  process->pid = 0;
  process->has_failed = form < ANSWER_UNKNOWN || form > ANSWER_TEXT;
  process->form = process->has_failed ? ANSWER_UNKNOWN : (enum answer_form)form;
  return true;
}

void answer_process_stop(const struct answer_process *process) {
  if (process->pid)
    kill(process->pid, SIGTERM);
}
