// Sampling the instruction pointer with perf_event_open, without privileges: in user space only.
//
// What is sampled is every program that this process starts from now on, from its exec, with all
// its threads and children. This process itself is not.
#pragma once

#include "binary/sample_set.h"

#include "base/clock.h"

enum { SAMPLER_HIGHEST_RATE = 20000 };

// How often to call sampler_poll(). Even at the highest rate, a ring buffer takes several times as
// long to fill.
#define SAMPLER_POLL_NS (50 * MILLISECOND)

struct sampler {
  struct sample_set *set;
  const char *event; // "cycles", or "cpu-clock" where there are no counters
  int64_t throttles; // how often the kernel slowed it down

  VECTOR(struct sampler_ring) rings;
  VECTOR(struct sampler_event) events; // read, and not yet known to be in order
  uint64_t last_poll_ns;
};

// If the set has a `jit_folder`, the callers of each sample are found too, by frame pointers.
// `rate` is in samples a second of CPU time. The error names the setting that forbids sampling.
// On failure there is nothing to finish.
bool sampler_start(struct sampler *sampler, struct sample_set *set, uint64_t rate,
                   struct error *error);

// Moves what the kernel has gathered to the set.
void sampler_poll(struct sampler *sampler);

// Takes the last samples, and stops.
void sampler_finish(struct sampler *sampler);

// What to tell a user whose perf_event_open failed with `cause`, given these kernel settings.
bool sampler_explain(int cause, long paranoid, bool has_seccomp, struct error *error);
