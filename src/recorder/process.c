// The logs of a process. They belong to stages and not to threads: rustc starts a thread for each
// piece of work, and a pool keeps the number of logs at the number that run at once.
#include "recorder/process.h"

#include "recorder/self.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A log this long is closed between stages, so that it is folded in and deleted while a long link
// is still running.
enum { LONG_LOG_BYTES = 4 * 1024 * 1024 };

static struct {
  pthread_mutex_t mutex;
  char folder[PATH_MAX - 64]; // empty until recording starts
  struct log_process llvm;
  struct settings settings;
  struct log_header header; // what each new log starts with
  struct log_header *newest_header;
  struct recorder *idle;
  struct map modules; // those that the optimizer has seen, to their numbers
  uint32_t log_count, module_count;
  bool failed;
} process = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void take_identity(uint64_t start_wall_ns) {
  uint64_t now = clock_read(CLOCK_MONOTONIC), realtime = clock_read(CLOCK_REALTIME);
  struct log_header *header = &process.header;
  header->pid = (uint32_t)getpid();
  header->process = map_hash(&realtime, sizeof realtime, header->pid);
  header->start_wall_ns = start_wall_ns ? start_wall_ns : now;
  header->start_realtime_ns = realtime - (now - header->start_wall_ns);
}

static void post_about_program(enum notice_kind kind, uint32_t number) {
  char program[PATH_MAX];
  self_program(program);
  notices_post(process.folder, kind, number, program);
}

static struct recorder *open_log(void) {
  struct recorder *recorder = calloc(1, sizeof *recorder);
  int failure = ENOMEM;
  if (recorder) {
    // Names sort by the start of their process, which puts a link after its compiles.
    snprintf(recorder->writer.path, sizeof recorder->writer.path,
             "%s/%016" PRIx64 "-%" PRIu32 "-%06" PRIu32 LOG_SUFFIX, process.folder,
             process.header.start_realtime_ns, process.header.pid, process.log_count++);
    failure = log_writer_open(&recorder->writer, &process.header);
  }
  if (failure) {
    process.failed = true;
    post_about_program(NOTICE_LOG_FAILED, (uint32_t)failure);
    free(recorder);
    return NULL;
  }
  self_describe(&recorder->writer, process.llvm);
  __atomic_store_n(&process.newest_header, recorder->writer.header, __ATOMIC_RELEASE);
  return recorder;
}

static struct recorder *acquire_locked(void) {
  if (process.header.pid != (uint32_t)getpid()) { // a forked child must leave its parent's logs
    process.idle = NULL;
    process.newest_header = NULL;
    map_free(&process.modules);
    take_identity(0);
  }
  struct recorder *idle = process.idle;
  if (idle)
    process.idle = idle->next_idle;
  if (idle && log_writer_length(&idle->writer) < LONG_LOG_BYTES)
    return idle;
  struct recorder *fresh = process.failed ? NULL : open_log();
  if (!fresh)
    return idle;
  if (idle) {
    log_writer_close(&idle->writer);
    map_free(&idle->passes);
    map_free(&idle->remark_passes);
    free(idle);
  }
  return fresh;
}

struct recorder *process_acquire(void) {
  int saved_errno = errno;
  pthread_mutex_lock(&process.mutex);
  struct recorder *recorder = process.folder[0] ? acquire_locked() : NULL;
  pthread_mutex_unlock(&process.mutex);
  errno = saved_errno;
  return recorder;
}

void process_release(struct recorder *recorder) {
  pthread_mutex_lock(&process.mutex);
  recorder->next_idle = process.idle;
  process.idle = recorder;
  pthread_mutex_unlock(&process.mutex);
}

void process_number_module(const struct recorder_stage *stage, struct log_stage_begin *begin) {
  // Full LTO may split its module for the code generator: the parts keep only the identifier.
  const struct slice *name = &stage->identifier;
  uint64_t by_name = map_hash(name->bytes, name->length, 0);
  uint64_t by_address = by_name ^ (uintptr_t)stage->module;
  pthread_mutex_lock(&process.mutex);
  uint64_t number = 0;
  if (stage->stage == LOG_CODEGEN) {
    number = map_get(&process.modules, by_address);
    number = number ? number : map_get(&process.modules, by_name);
  }
  if (number)
    begin->facts |= LOG_CONTINUES;
  else
    number = ++process.module_count;
  if (stage->stage == LOG_OPTIMIZER)
    map_try_put(&process.modules, by_address, number);
  if (stage->facts & LOG_PIPELINE_FULL_LTO)
    map_try_put(&process.modules, by_name, number);
  pthread_mutex_unlock(&process.mutex);
  begin->module = (uint32_t)number;
}

bool recorder_start(const char *folder, struct log_process llvm, uint64_t start_wall_ns) {
  pthread_mutex_lock(&process.mutex);
  if (!process.folder[0] && folder && strlen(folder) < sizeof process.folder) {
    memcpy(process.folder, folder, strlen(folder) + 1);
    process.llvm = llvm;
    settings_load(folder, &process.settings);
    process.header.exit = start_wall_ns ? LOG_NOT_EXITED : LOG_EXIT_UNWATCHED;
    take_identity(start_wall_ns);
  }
  bool started = process.folder[0] != '\0';
  pthread_mutex_unlock(&process.mutex);
  return started;
}

const struct settings *recorder_settings(void) {
  return &process.settings;
}

static void note(enum log_type type, const void *fixed, size_t fixed_bytes,
                 const struct iovec *strings, size_t count) {
  struct recorder *recorder = process_acquire();
  if (recorder) {
    log_writer_record(&recorder->writer, type, fixed, fixed_bytes, strings, count);
    process_release(recorder);
  }
}

void recorder_note_job(const char *const *arguments, size_t count) {
  struct iovec *strings = calloc(count + 1, sizeof *strings);
  if (!strings)
    return;
  for (size_t i = 0; i < count; i++)
    strings[i] = (struct iovec){(void *)arguments[i], strlen(arguments[i])};
  note(LOG_JOB, NULL, 0, strings, count);
  free(strings);
}

void recorder_note_link(struct log_link link) {
  note(LOG_LINK, &link, sizeof link, NULL, 0);
}

void recorder_post(enum notice_kind kind) {
  post_about_program(kind, 0);
}

void recorder_end(enum log_exit how) {
  struct log_header *header = __atomic_load_n(&process.newest_header, __ATOMIC_ACQUIRE);
  if (header && header->pid == (uint32_t)getpid() && header->exit != LOG_CRASHED) {
    self_note_usage(header);
    header->exit = how;
  }
}

__attribute__((destructor)) static void end_at_exit(void) {
  recorder_end(LOG_EXITED);
}
