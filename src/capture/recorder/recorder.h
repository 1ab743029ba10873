// The recorder, as the LLVM adapter sees it. It runs inside the user's compiler, so nothing in it
// aborts, exits or prints: after a failure its calls do nothing, and the summary says what was
// lost.
//
// The calls on the process are thread-safe. A `struct recorder` belongs to the thread that began
// its stage, until the stage ends.
#pragma once

#include "wire/log_format.h"
#include "wire/notices.h"
#include "wire/remark.h"
#include "wire/settings.h"

#include <optscope/optscope.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct recorder;

// ---- The process

// Starts recording into `folder`, which may be empty; later calls change nothing. The preload
// library, which will call recorder_end(), passes the process's start time (CLOCK_MONOTONIC) as
// `start_wall_ns`; other callers pass 0. False if this process is not being recorded.
bool recorder_start(const char *folder, struct log_process llvm, uint64_t start_wall_ns);

// Call before recorder_start(). `tier` is a LOG_TIER_ name, and `llvm` any address in LLVM's code.
void recorder_set_tier(const char *tier, const void *llvm);

const struct settings *recorder_settings(void);

// The COLLECT_ flags in effect now: those of the settings and of all liboptscope sessions.
uint32_t recorder_collecting(void);

bool recorder_host_is_julia_or_numba(void);

void recorder_note_job(const char *const *arguments, size_t count);
void recorder_note_link(struct log_link link);
void recorder_post(enum notice_kind kind);

// Logs how the process ended, with its CPU time and peak memory. LOG_CRASHED is never overwritten.
// Safe in a signal handler and after vfork().
void recorder_end(enum log_exit how);

// ---- A stage

struct recorder_stage {
  enum log_stage stage;
  const void *module; // with `identifier`, tells whether two stages are on the same module
  struct slice identifier, source, target;
  uint32_t facts;
  uint16_t speed_level, size_level;
  uint32_t thread; // 0 for the calling one
};

// NULL if nothing can be recorded.
struct recorder *recorder_begin_stage(const struct recorder_stage *given);
bool recorder_stage_continues(const struct recorder *recorder);

// Whether the host has changed what is recorded, or where, since the stage began.
bool recorder_stage_is_stale(const struct recorder *recorder);

// The stage's time ends with its last pass, however much later this is called, and on any thread.
void recorder_end_stage(struct recorder *recorder, uint32_t facts);

// Ends a stage that ran before it was logged, and took `cpu_ns`.
void recorder_end_earlier_stage(struct recorder *recorder, uint32_t facts, uint64_t cpu_ns);

// ---- Names. A lookup returns 0 for what has not been added.

// `token` is any address that identifies this pass until the process ends, or NULL.
uint32_t recorder_find_pass(const struct recorder *recorder, const void *token);
uint32_t recorder_add_pass(struct recorder *recorder, const void *token, enum log_pass_kind kind,
                           struct slice name, struct slice pipeline_name);

// A unit is keyed by its symbol, because passes replace functions with rewritten copies and
// addresses are reused. `address` is used only for an unnamed function.
uint64_t recorder_unit_key(struct slice symbol, const void *address, uint32_t cycle_size);
uint32_t recorder_find_unit(const struct recorder *recorder, uint64_t key);
uint32_t recorder_add_unit(struct recorder *recorder, uint64_t key, struct slice symbol,
                           struct log_unit unit);

// ---- Events

void recorder_enter(struct recorder *recorder, uint32_t pass, uint32_t unit);

// Ends the innermost pass, which there must be. `type` is LOG_SPAN or LOG_EXTRA_TIME.
void recorder_leave(struct recorder *recorder, enum log_type type);

// Logs a pass run that the host timed itself: see optscope_add_times().
void recorder_add_span(struct recorder *recorder, uint32_t pass, uint32_t unit, uint64_t self_ns);

// Time between these two is the recorder's own, and is charged to no pass.
void recorder_begin_bookkeeping(struct recorder *recorder);
void recorder_end_bookkeeping(struct recorder *recorder);

// `when` is LOG_SIZE_BEFORE or LOG_SIZE_AFTER.
void recorder_note_size(struct recorder *recorder, enum log_type when, struct log_size size);
void recorder_note_code_bytes(struct recorder *recorder, struct log_code_bytes code);
void recorder_note_object_size(struct recorder *recorder, struct log_object_size size);

// ---- Remarks

// Whether the innermost pass should make its remarks at all.
bool recorder_wants_remarks_now(const struct recorder *recorder);

// Whether the pass should do the extra analysis that it does only for remarks.
bool recorder_wants_analysis(struct recorder *recorder, struct slice pass);
bool recorder_wants_remark(struct recorder *recorder, struct slice pass, struct slice name,
                           uint64_t hotness);

// `token` is any address that identifies the file during the stage.
uint32_t recorder_find_file(const struct recorder *recorder, const void *token);
uint32_t recorder_add_file(struct recorder *recorder, const void *token, struct slice directory,
                           struct slice name, struct slice checksum);

// The places and texts are those that struct log_remark describes.
void recorder_note_remark(struct recorder *recorder, const struct log_remark *remark,
                          const struct log_place *places, const struct slice *texts);

// ---- Events for subscribers. Pass and remark events are sent by the calls above.

// The OPTSCOPE_EVENT_ kinds that are wanted of this stage.
unsigned recorder_subscribed(const struct recorder *recorder);
void recorder_send_function(struct recorder *recorder, uint32_t unit, uint64_t code_bytes);
void recorder_send_instruction(struct recorder *recorder, uint32_t unit, const char *opcode,
                               struct log_place place);

// ---- IR, and records of any type

// Appends a record that is `fixed`, then `bulk`, then each of `texts` as a string.
void recorder_note(struct recorder *recorder, enum log_type type, struct slice fixed,
                   struct slice bulk, const struct slice *texts, size_t text_count);

// Whether a function passes the filters in struct ir_settings. `name` is its source name.
bool recorder_wants_ir(struct slice symbol, const char *name);
bool recorder_is_wanted_file(struct slice path);

// The innermost pass; 0 outside any.
uint32_t recorder_open_pass(const struct recorder *recorder);

// The thread's CPU time as of the last event, less the recorder's own.
uint64_t recorder_now_ns(const struct recorder *recorder);

#ifdef __cplusplus
}
#endif
