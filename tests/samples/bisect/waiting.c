// Hangs when optimized.
#include <signal.h>
#include <sys/time.h>

int ticks;

static void tick(int number) {
  ticks += number;
}

int check(int one) {
  unsigned rounds = 0;
  signal(SIGVTALRM, tick);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 10000}}, 0);
  for (;;) { // fault
    if (ticks)
      return one - 1 + (int)(rounds & 0);
    rounds++;
  }
}
