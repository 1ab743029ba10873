// A thread's CPU time at the price of the wall clock.
//
// The kernel's CPU clock takes a system call, too slow for every pass. The wall clock does not, but
// runs on while the thread waits for a core. Being descheduled makes an interval long, so this
// clock trusts short intervals and asks the kernel after a long one. It also asks every few
// milliseconds, so that many short waits cannot add up.
#pragma once

#include "base/clock.h"

enum { THREAD_CLOCK_LONG_NS = 250000, THREAD_CLOCK_RECHECK_NS = 2000000 };

struct thread_clock {
  uint64_t wall_ns;    // at the last tick
  uint64_t checked_ns; // the wall clock when the kernel was last asked
  uint64_t estimate_ns;
  uint64_t cpu_ns; // follows the estimate, but never goes back
};

static inline void thread_clock_start(struct thread_clock *clock) {
  clock->cpu_ns = clock->estimate_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
  clock->wall_ns = clock->checked_ns = clock_read(CLOCK_MONOTONIC);
}

// Returns the CPU time since the last tick.
static inline uint64_t thread_clock_tick(struct thread_clock *clock) {
  uint64_t now = clock_read(CLOCK_MONOTONIC), elapsed = now - clock->wall_ns;
  clock->wall_ns = now;
  clock->estimate_ns += elapsed;
  if (elapsed > THREAD_CLOCK_LONG_NS || now - clock->checked_ns > THREAD_CLOCK_RECHECK_NS) {
    clock->estimate_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    // The kernel likes to switch threads on the way out of this call: that wait is not CPU time.
    clock->wall_ns = clock->checked_ns = clock_read(CLOCK_MONOTONIC);
  }
  uint64_t used = clock->estimate_ns > clock->cpu_ns ? clock->estimate_ns - clock->cpu_ns : 0;
  clock->cpu_ns += used;
  return used;
}
