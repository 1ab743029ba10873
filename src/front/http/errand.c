#include "front/http/errand.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_STATUS = 40 }; // plus the form of the answer

_Noreturn static void answer_and_end(int file, const struct exhibition *exhibition,
                                     const char *name, const string_list *parameters) {
  sigset_t none;
  sigemptyset(&none);
  signal(SIGTERM, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, NULL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  struct buffer out = {0};
  enum answer_form form = question_answer(exhibition, name, parameters, &out);
  for (size_t done = 0; done < out.length;) {
    ssize_t written = write(file, out.bytes + done, out.length - done);
    if (written <= 0)
      _exit(EXIT_FAILURE);
    done += (size_t)written;
  }
  _exit(FIRST_STATUS + (int)form);
}

void errand_start(struct errand *errand, const struct exhibition *exhibition, const char *name,
                  const string_list *parameters) {
  *errand = (struct errand){.answer = memfd_create("answer", MFD_CLOEXEC)};
  pid_t process = errand->answer < 0 ? -1 : fork();
  if (process == 0)
    answer_and_end(errand->answer, exhibition, name, parameters);
  errand->has_failed = process < 0;
  errand->process = process < 0 ? 0 : process;
}

bool errand_collect(struct errand *errand, bool waits) {
  int status = 0;
  if (!errand->process || waitpid(errand->process, &status, waits ? 0 : WNOHANG) == 0)
    return !errand->process;
  int form = WIFEXITED(status) ? WEXITSTATUS(status) - FIRST_STATUS : -1;
  errand->process = 0;
  errand->has_failed = form < ANSWER_UNKNOWN || form > ANSWER_TEXT;
  errand->form = errand->has_failed ? ANSWER_UNKNOWN : (enum answer_form)form;
  return true;
}

void errand_stop(const struct errand *errand) {
  if (errand->process)
    kill(errand->process, SIGTERM);
}
