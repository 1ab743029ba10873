// The recorder's state, shared by the files of this folder: process.c owns the logs, and the others
// fill them.
#pragma once

#include "base/map.h"
#include "capture/recorder/log_writer.h"
#include "capture/recorder/recorder.h"
#include "capture/recorder/thread_clock.h"

// Names by number: number N is items[N - 1]. An item is NULL if memory ran out.
struct name_list {
  char **items;
  size_t count, capacity;
  bool failed;
};

// One log, and the stage that is being written to it.
struct recorder {
  struct thread_clock clock;
  struct map passes, units, files;
  struct map remark_passes; // hash of a pass's name -> whether --remarks-filter matches it
  uint32_t pass_count, unit_count;
  uint32_t current_unit;
  uint32_t alloc_opt_pass; // the number of Julia's AllocOptPass: see recorder_wants_remarks_now()
  uint32_t too_deep;       // passes open beyond LOG_MAX_DEPTH

  struct log_stage_begin stage;
  uint64_t start_cpu_ns;
  uint64_t bookkeeping_ns;

  int64_t slow_path_ns; // longer spans take the slow path; -1 with a subscriber, so that all do

  unsigned subscribed;
  struct name_list pass_names, unit_names, file_names; // the last two only for subscribers
  uint32_t named_unit;
  const char *unit_name; // caches the host's name for `named_unit`

  uint64_t folders_version, stage_version; // process.folders_version and .version, at their starts
  bool is_embedded;
  bool is_last_stage; // see embedding_is_awaited()
  struct recorder *next_idle;
  struct log_writer writer;
};

struct host_module {
  uint64_t id;
  char *name;
  int opt_level;
};

// ---- process.c

// A log that no other thread is using, or NULL.
struct recorder *process_acquire(void);
void process_release(struct recorder *recorder);

// Fills in `begin->module`, and adds LOG_CONTINUES to its facts if the module has been seen before.
void process_number_module(const struct recorder_stage *stage, const struct host_module *declared,
                           struct log_stage_begin *begin);

// See struct embedding.
void process_declare_host(const char *host);
bool process_add_folder(const char *folder, uint32_t collect);
void process_remove_folder(const char *folder);
void process_pause(int change);
void process_observe(unsigned kinds, void (*observer)(const struct optscope_event *event));
void process_add_warning(const char *text);
void process_set_llvm_version(struct log_process version);

void process_send(const struct optscope_event *event);

// ---- embedding.c

// A name from optscope_name(), never freed. Both members are NULL if the host gave none.
struct host_name {
  const char *name, *wrapper;
};

struct host_name embedding_find_name(struct slice symbol);

// The name to log for a function of this thread's stage. Pass `starts_optimizing` once for each
// function, in the optimizer. The code generator then gets the same name, even if Julia has
// meanwhile given the symbol to another method.
struct host_name embedding_take_name(struct slice symbol, bool starts_optimizing);

// The text that optscope_add_source() gave for a file, never freed; or NULL.
const char *embedding_find_source(struct slice path);

// For JIT_STOP_VARIABLE (wire/jit_code.h). Call the first once for each function that gets code. If
// it returns true, call the second when the stage has ended.
bool embedding_is_awaited(struct host_name generated);
void embedding_stop(void);

// The module that optscope_set_module() set for this thread, or NULL.
const struct host_module *embedding_module(void);

// ---- events.c

// Appends the concatenation of `first`, `joint` and `second` to the list.
void events_save_name(struct name_list *kept, struct slice first, const char *joint,
                      struct slice second);
void events_free_names(struct name_list *kept);
void events_send_pass(struct recorder *recorder, uint32_t pass, uint32_t unit, uint64_t self_ns);
void events_send_remark(struct recorder *recorder, const struct log_remark *remark,
                        struct log_place place, const struct slice *texts);
