#include "capture/recorder/thread_clock.h"

enum {
  LONG_NS = 250000,
  RECHECK_NS = 2000000,
  CALIBRATION_NS = 100000, // until so much has passed, every reading asks the kernel
  SLOW_READING_NS = 20000, // a pair of readings this far apart was interrupted
};

static void learn_rate(struct thread_clock *clock, uint64_t wall_ns) {
  if (!clock->first_ticks || clock->ticks < clock->first_ticks) {
    clock->first_ticks = clock->ticks;
    clock->first_wall_ns = wall_ns;
  }
  uint64_t elapsed_ns = wall_ns - clock->first_wall_ns;
  if (elapsed_ns < CALIBRATION_NS || clock->ticks == clock->first_ticks)
    return;
  double ticks_per_ns = (double)(clock->ticks - clock->first_ticks) / (double)elapsed_ns;
  clock->ns_per_tick = (uint64_t)(0x1p32 / ticks_per_ns);
  clock->long_ticks = (uint64_t)(LONG_NS * ticks_per_ns);
}

uint64_t thread_clock_check(struct thread_clock *clock) {
  // This system call often ends in a context switch, so make it before the other readings.
  clock->checked_cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
  uint64_t before_ns = clock_read(CLOCK_MONOTONIC);
  clock->ticks = clock->checked_ticks = thread_clock_counter();
  uint64_t wall_ns = clock_read(CLOCK_MONOTONIC);
  // `waited_ns` must never shrink: noise in it could make a pass seem to start before its parent.
  uint64_t waited_ns = wall_ns - clock->checked_cpu_ns;
  clock->waited_ns = waited_ns > clock->waited_ns ? waited_ns : clock->waited_ns;
  if (wall_ns - before_ns < SLOW_READING_NS)
    learn_rate(clock, before_ns + (wall_ns - before_ns) / 2);
  clock->trusted_until = clock->ticks + clock->long_ticks * (RECHECK_NS / LONG_NS);
  return clock->checked_cpu_ns;
}
