// The recorder's state, shared by process.c (which owns the logs) and stage.c (which fills them).
#pragma once

#include "base/map.h"
#include "recorder/log_writer.h"
#include "recorder/recorder.h"
#include "recorder/thread_clock.h"

// One log, and the stage that is being written to it.
struct recorder {
  struct thread_clock clock;
  struct map passes, units, files;
  struct map remark_passes; // what the filter has said of each
  uint32_t pass_count, unit_count;
  uint32_t current_unit;
  uint32_t too_deep; // passes open beyond LOG_MAX_DEPTH

  struct log_stage_begin stage;
  uint64_t start_cpu_ns;
  uint64_t bookkeeping_ns;

  struct recorder *next_idle;
  struct log_writer writer;
};

// A log that no other thread is using, or NULL.
struct recorder *process_acquire(void);
void process_release(struct recorder *recorder);

// Fills in `begin->module`, and adds LOG_CONTINUES to its facts if the module has been seen before.
void process_number_module(const struct recorder_stage *stage, struct log_stage_begin *begin);
