// The pool of a process's logs. A stage borrows one until it ends. rustc starts a thread for each
// piece of work, so a log for each thread would make far more files than run at once.
#include "capture/recorder/process.h"

#include "capture/recorder/embedding.h"
#include "capture/recorder/self.h"
#include "wire/command.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A log this long is closed between stages, so that `record` can ingest and delete it while a long
// link is still running.
enum { LONG_LOG_BYTES = 4 * 1024 * 1024 };

enum { FOLDER_BYTES = PATH_MAX - 64 };

struct folder {
  char *path;
  uint32_t collect;
};

static struct {
  pthread_mutex_t mutex;
  // The log folder of `optscope record`, if any, then those of liboptscope sessions. A log is
  // created in the first, and hard-linked into the others.
  struct folder folders[1 + EMBEDDING_MAX_FOLDERS];
  size_t folder_count;
  char *host; // the JIT's name, or NULL
  struct log_process llvm;
  struct settings settings;
  struct log_header header; // what each new log starts with
  struct log_header *newest_header;
  struct recorder *idle;
  struct map modules; // hash of a module -> its number, so that codegen finds the optimizer's
  uint32_t log_count, module_count;
  bool started, failed;
  int pauses;
  unsigned subscribed;
  uint64_t folders_version;

  // These three are read without the mutex. `version` counts the changes that a host has made.
  void (*observer)(const struct optscope_event *event);
  uint32_t collect;
  uint64_t version;
} process = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void set_process_identity(uint64_t start_wall_ns) {
  uint64_t now = clock_read(CLOCK_MONOTONIC), realtime = clock_read(CLOCK_REALTIME);
  struct log_header *header = &process.header;
  header->pid = (uint32_t)getpid();
  header->process = map_hash(&realtime, sizeof realtime, header->pid);
  header->start_wall_ns = start_wall_ns ? start_wall_ns : now;
  header->start_realtime_ns = realtime - (now - header->start_wall_ns);
}

static void post(enum notice_kind kind, uint32_t number, const char *subject, const char *source) {
  for (size_t i = 0; i < process.folder_count; i++) {
    struct notice_board *board = notices_open(process.folders[i].path);
    notices_add(board, kind, number, subject, source);
    notices_close(board);
  }
}

static void post_about_program(enum notice_kind kind, uint32_t number) {
  char program[PATH_MAX];
  struct command command;
  command_program(program);
  post(kind, number, program, command_read(&command) ? command_source(command.arguments) : NULL);
  command_free(&command);
}

// Names sort by the start of their process, which puts a link after its compiles.
static void name_log(char path[PATH_MAX], const struct folder *folder) {
  snprintf(path, PATH_MAX, "%s/%016" PRIx64 "-%" PRIu32 "-%06" PRIu32 LOG_SUFFIX, folder->path,
           process.header.start_realtime_ns, process.header.pid, process.log_count);
}

static struct recorder *open_log(void) {
  struct recorder *recorder = calloc(1, sizeof *recorder);
  if (recorder && process.folder_count)
    name_log(recorder->writer.path, &process.folders[0]);
  int failure = recorder ? log_writer_open(&recorder->writer, &process.header) : ENOMEM;
  if (failure) {
    process.failed = true;
    post_about_program(NOTICE_LOG_FAILED, (uint32_t)failure);
    free(recorder);
    return NULL;
  }
  for (size_t i = 1; i < process.folder_count; i++) {
    char path[PATH_MAX];
    name_log(path, &process.folders[i]);
    if (link(recorder->writer.path, path) != 0)
      post_about_program(NOTICE_LOG_FAILED, (uint32_t)errno);
  }
  process.log_count++;
  recorder->folders_version = process.folders_version;
  self_describe(&recorder->writer, process.llvm);
  struct slice host = slice_of(process.host);
  if (process.host)
    log_writer_record(&recorder->writer, LOG_HOST, NO_BYTES, NO_BYTES, &host, 1);
  __atomic_store_n(&process.newest_header, recorder->writer.header, __ATOMIC_RELEASE);
  return recorder;
}

static void close_log(struct recorder *recorder) {
  struct log_header *header = recorder->writer.header;
  // A session opened or closed, but the process goes on. Say so, or it would look like a crash.
  if (recorder->folders_version != process.folders_version) {
    self_note_usage(header);
    header->exit = LOG_EXIT_UNWATCHED;
  }
  if (process.newest_header == header)
    __atomic_store_n(&process.newest_header, NULL, __ATOMIC_RELEASE);
  log_writer_close(&recorder->writer);
  map_free(&recorder->passes);
  map_free(&recorder->remark_passes);
  events_free_names(&recorder->pass_names);
  free(recorder);
}

static void reset_after_fork(void) {
  if (process.header.pid == (uint32_t)getpid())
    return;
  process.idle = NULL;
  process.newest_header = NULL;
  map_free(&process.modules);
  set_process_identity(0);
}

static struct recorder *acquire_locked(void) {
  reset_after_fork();
  struct recorder *idle = process.idle;
  if (idle)
    process.idle = idle->next_idle;
  if (idle && log_writer_length(&idle->writer) < LONG_LOG_BYTES)
    return idle;
  struct recorder *fresh = process.failed ? NULL : open_log();
  if (fresh && idle)
    close_log(idle);
  return fresh ? fresh : idle;
}

struct recorder *process_acquire(void) {
  int saved_errno = errno;
  pthread_mutex_lock(&process.mutex);
  bool wanted = !process.pauses && (process.folder_count || process.subscribed);
  struct recorder *recorder = wanted ? acquire_locked() : NULL;
  if (recorder) {
    recorder->subscribed = process.subscribed;
    recorder->stage_version = process.version;
    recorder->is_embedded = process.host != NULL;
  }
  pthread_mutex_unlock(&process.mutex);
  errno = saved_errno;
  return recorder;
}

void process_release(struct recorder *recorder) {
  pthread_mutex_lock(&process.mutex);
  if (recorder->folders_version == process.folders_version) {
    recorder->next_idle = process.idle;
    process.idle = recorder;
  } else {
    close_log(recorder);
  }
  pthread_mutex_unlock(&process.mutex);
}

void process_number_module(const struct recorder_stage *stage, const struct host_module *declared,
                           struct log_stage_begin *begin) {
  // Full LTO may split its module for codegen. The parts have new addresses but the same name.
  const struct slice *name = &stage->identifier;
  uint64_t by_name = map_hash(name->bytes, name->length, 0);
  uint64_t by_address = by_name ^ (uintptr_t)stage->module;
  if (declared)
    by_name = by_address = map_hash(&declared->id, sizeof declared->id, 1);
  pthread_mutex_lock(&process.mutex);
  uint64_t number = 0;
  if (stage->stage == LOG_CODEGEN || declared || (stage->facts & LOG_CONTINUES)) {
    number = map_get(&process.modules, by_address);
    number = number ? number : map_get(&process.modules, by_name);
  }
  if (number)
    begin->facts |= LOG_CONTINUES;
  else
    number = ++process.module_count;
  if (stage->stage == LOG_OPTIMIZER || declared || (stage->facts & LOG_KIND_IS_GUESSED))
    map_try_put(&process.modules, by_address, number);
  if (stage->facts & LOG_PIPELINE_FULL_LTO)
    map_try_put(&process.modules, by_name, number);
  pthread_mutex_unlock(&process.mutex);
  begin->module = (uint32_t)number;
}

// Call after changing what is recorded. Updates `collect` and `version`, and releases the mutex.
static void publish_and_unlock(void) {
  uint32_t collect = process.subscribed & OPTSCOPE_EVENT_REMARK ? COLLECT_REMARKS : 0;
  for (size_t i = 0; i < process.folder_count; i++)
    collect |= process.folders[i].collect;
  __atomic_store_n(&process.collect, process.host ? collect & ~COLLECT_INPUTS : collect,
                   __ATOMIC_RELAXED);
  __atomic_add_fetch(&process.version, 1, __ATOMIC_RELAXED);
  pthread_mutex_unlock(&process.mutex);
}

static void close_idle_logs(void) {
  reset_after_fork();
  process.folders_version++;
  process.failed = false;
  map_free(&process.modules); // a new recording cannot continue the old one's modules
  while (process.idle) {
    struct recorder *idle = process.idle;
    process.idle = idle->next_idle;
    close_log(idle);
  }
}

static bool add_folder_locked(const char *path, uint32_t collect) {
  bool fits = process.folder_count < COUNT_OF(process.folders) && strlen(path) < FOLDER_BYTES;
  char *copy = fits ? strdup(path) : NULL;
  if (copy)
    process.folders[process.folder_count++] = (struct folder){copy, collect};
  return copy != NULL;
}

bool recorder_start(const char *folder, struct log_process llvm, uint64_t start_wall_ns) {
  pthread_mutex_lock(&process.mutex);
  if (!process.started && folder) {
    if (folder[0])
      settings_load(folder, &process.settings);
    process.started = !folder[0] || add_folder_locked(folder, process.settings.collect);
    process.llvm = llvm;
    process.header.exit = start_wall_ns ? LOG_NOT_EXITED : LOG_EXIT_UNWATCHED;
    set_process_identity(start_wall_ns);
  }
  bool started = process.started;
  publish_and_unlock();
  return started;
}

void process_declare_host(const char *host) {
  pthread_mutex_lock(&process.mutex);
  if (!process.host && (process.host = strdup(host)))
    close_idle_logs();
  publish_and_unlock();
}

bool process_add_folder(const char *folder, uint32_t collect) {
  pthread_mutex_lock(&process.mutex);
  bool added = add_folder_locked(folder, collect);
  close_idle_logs();
  publish_and_unlock();
  return added;
}

void process_remove_folder(const char *folder) {
  pthread_mutex_lock(&process.mutex);
  size_t kept = 0;
  for (size_t i = 0; i < process.folder_count; i++)
    if (strcmp(process.folders[i].path, folder) == 0)
      free(process.folders[i].path);
    else
      process.folders[kept++] = process.folders[i];
  process.folder_count = kept;
  close_idle_logs();
  publish_and_unlock();
}

void process_pause(int change) {
  pthread_mutex_lock(&process.mutex);
  process.pauses += change;
  publish_and_unlock();
}

void process_observe(unsigned kinds, void (*observer)(const struct optscope_event *event)) {
  pthread_mutex_lock(&process.mutex);
  process.subscribed = kinds;
  __atomic_store_n(&process.observer, observer, __ATOMIC_RELAXED);
  publish_and_unlock();
}

void process_send(const struct optscope_event *event) {
  __atomic_load_n(&process.observer, __ATOMIC_RELAXED)(event);
}

void process_add_warning(const char *text) {
  pthread_mutex_lock(&process.mutex);
  post(NOTICE_FROM_HOST, 0, text, NULL);
  pthread_mutex_unlock(&process.mutex);
}

void process_set_llvm_version(struct log_process version) {
  process.llvm = version;
}

bool recorder_stage_is_stale(const struct recorder *recorder) {
  return recorder->stage_version != __atomic_load_n(&process.version, __ATOMIC_RELAXED);
}

uint32_t recorder_collecting(void) {
  return __atomic_load_n(&process.collect, __ATOMIC_RELAXED);
}

const struct settings *recorder_settings(void) {
  return &process.settings;
}

static void note(enum log_type type, struct slice fixed, const struct slice *strings,
                 size_t count) {
  struct recorder *recorder = process_acquire();
  if (recorder) {
    log_writer_record(&recorder->writer, type, fixed, NO_BYTES, strings, count);
    process_release(recorder);
  }
}

void recorder_note_job(const char *const *arguments, size_t count) {
  struct slice *strings = calloc(count + 1, sizeof *strings);
  if (!strings)
    return;
  for (size_t i = 0; i < count; i++)
    strings[i] = slice_of(arguments[i]);
  note(LOG_JOB, NO_BYTES, strings, count);
  free(strings);
}

void recorder_note_link(struct log_link link) {
  note(LOG_LINK, BYTES_OF(link), NULL, 0);
}

void recorder_post(enum notice_kind kind) {
  pthread_mutex_lock(&process.mutex);
  post_about_program(kind, kind == NOTICE_NO_ADAPTER ? process.llvm.llvm_major : 0);
  pthread_mutex_unlock(&process.mutex);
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
