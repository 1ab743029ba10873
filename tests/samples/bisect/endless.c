// It waits for a timer in a loop that never ends.
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static void leave(int number) {
  _exit(number != SIGVTALRM);
}

__attribute__((noinline)) void spin(unsigned value) {
  while (value != 0) // fault
    value += 2;
}

int check(int one) {
  signal(SIGVTALRM, leave);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 10000}}, 0);
  spin((unsigned)one);
  return 1;
}
