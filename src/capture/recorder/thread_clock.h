// Reads a thread's CPU time for about the cost of reading the processor's time-stamp counter.
//
// The kernel's CPU clock takes a system call, too slow for every pass. The processor's
// counter is fast, but keeps running while the thread is descheduled. That shows as a long
// interval, so this clock trusts short intervals and asks the kernel after a long one. It also asks
// every few milliseconds, so that many short waits cannot add up, and learns the counter's rate
// from the same readings.
#pragma once

#include "base/clock.h"

struct thread_clock {
  uint64_t ticks;         // the counter at the last reading
  uint64_t trusted_until; // the value of the counter up to which the kernel need not be asked
  uint64_t long_ticks;    // after an interval this long, ask the kernel
  uint64_t checked_ticks, checked_cpu_ns; // when the kernel was last asked, and its answer
  uint64_t ns_per_tick;                   // times 2^32
  uint64_t waited_ns;                     // the wall clock less the CPU clock
  uint64_t first_ticks, first_wall_ns;    // where the measurement of the rate begins
};

static inline uint64_t thread_clock_counter(void) {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t ticks;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks)); // Linux lets any program read this timer
  return ticks;
#else
  return clock_read(CLOCK_MONOTONIC);
#endif
}

// Asks the kernel for the thread's CPU time.
__attribute__((noinline, cold)) uint64_t thread_clock_check(struct thread_clock *clock);

// The same, for a clock that is new (all zeros) or was last used by another thread.
static inline uint64_t thread_clock_start(struct thread_clock *clock) {
  clock->waited_ns = 0;
  return thread_clock_check(clock);
}

// The thread's CPU time. It goes back a little when a check finds that short waits were counted.
static inline uint64_t thread_clock_read(struct thread_clock *clock) {
  uint64_t ticks = thread_clock_counter();
  // If the counter went backwards (on another core), the difference wraps and counts as long.
  if (__builtin_expect(ticks - clock->ticks >= clock->long_ticks || ticks > clock->trusted_until,
                       0))
    return thread_clock_check(clock);
  clock->ticks = ticks;
  return clock->checked_cpu_ns + ((ticks - clock->checked_ticks) * clock->ns_per_tick >> 32);
}
