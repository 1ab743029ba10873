// The portable tier for a host whose calls to LLVM are out of reach.
//
// LLVM ends the process if it cannot write a trace or a file of remarks, as on a full disk. So when
// it opens one of those that we have asked for, it is given a file in memory instead.
#include "capture/portable/own_files.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/portable/file_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct log_process llvm_version;
static const void *in_llvm;
static uint64_t start_ns;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct own_job job;
static pid_t owner;
static struct stat earlier_output, earlier_trace;
static int trace_descriptor = -1;
static struct own_remarks *newest_remarks;
static uint32_t cache_lookups; // ThinLTO makes one for each module, if it has a cache

// Has no bytes unless it is a regular file with some.
static struct slice map_file(int descriptor) {
  struct stat status;
  void *bytes = descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                        status.st_size
                    ? mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_NORESERVE, descriptor, 0)
                    : MAP_FAILED;
  return bytes == MAP_FAILED ? (struct slice){0} : (struct slice){bytes, (size_t)status.st_size};
}

// A file that is still as it was `before` is left from an earlier build.
static struct slice map_new_file(const char *path, const struct stat *before) {
  struct stat now;
  if (stat(path, &now) != 0 || !S_ISREG(now.st_mode) ||
      (now.st_ino == before->st_ino && !memcmp(&now.st_ctim, &before->st_ctim, sizeof now.st_ctim)))
    return (struct slice){0};
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  struct slice bytes = map_file(descriptor);
  if (descriptor >= 0)
    close(descriptor);
  return bytes;
}

// ---- While the host runs

static bool ends_with(const char *text, const char *end) {
  size_t length = strlen(text), end_length = strlen(end);
  return length >= end_length && strcmp(text + length - end_length, end) == 0;
}

static bool names_remarks(const char *path) {
  const char *rest = job.remarks.path ? text_after(path, job.remarks.path) : NULL;
  return rest && (!rest[0] || text_after(rest, ".thin."));
}

// Without memory for that, the text is thrown away, and the host is none the wiser.
static int open_in_memory(void) {
  int descriptor = memfd_create("optscope", MFD_CLOEXEC);
  return descriptor >= 0 ? descriptor : open("/dev/null", O_WRONLY | O_CLOEXEC);
}

static void add_remarks(int descriptor, const char *path) {
  struct own_remarks *remarks = malloc(sizeof *remarks + strlen(path) + 1);
  if (!remarks)
    return;
  pthread_mutex_lock(&mutex);
  *remarks = (struct own_remarks){newest_remarks, (uint32_t)syscall(SYS_gettid),
                                  clock_read(CLOCK_MONOTONIC), .descriptor = descriptor};
  memcpy(remarks->path, path, strlen(path) + 1);
  newest_remarks = remarks;
  pthread_mutex_unlock(&mutex);
}

// clang's -working-directory may have put a folder before the trace's path.
static int see_open(const char *path, int flags) {
  int descriptor = -1;
  if (!(flags & O_CREAT)) {
    if (text_after(path_basename(path), "llvmcache-"))
      __atomic_add_fetch(&cache_lookups, 1, __ATOMIC_RELAXED);
  } else if (job.trace.is_ours && ends_with(path, job.trace.path)) {
    descriptor = open_in_memory();
    trace_descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  } else if (names_remarks(path)) {
    descriptor = job.remarks.is_ours ? open_in_memory() : -1;
    add_remarks(descriptor, job.remarks.is_ours ? "" : path);
  }
  return descriptor;
}

// A link may have more modules than a process may have open files, so keep a mapping instead.
static void see_close(int descriptor) {
  pthread_mutex_lock(&mutex);
  struct own_remarks *remarks = newest_remarks;
  while (remarks && remarks->descriptor != descriptor)
    remarks = remarks->earlier;
  if (remarks) {
    remarks->yaml = map_file(descriptor);
    remarks->descriptor = -1;
  }
  pthread_mutex_unlock(&mutex);
}

static bool take_files(const struct own_job *given) {
  if (!file_watch_opens(in_llvm, see_open))
    return false;
  job = *given;
  owner = getpid();
  stat(job.output, &earlier_output);
  stat(job.trace.path, &earlier_trace);
  if (job.remarks.is_ours)
    file_watch_closes(in_llvm, see_close);
  if (job.is_link) // this opens the log, so that a crash is noticed
    recorder_note_link((struct log_link){0});
  else if (job.remarks.path)
    file_watch_reads(in_llvm);
  return true;
}

// ---- When it ends

// Nothing is unmapped or freed: the process is about to end.
static void log_files(void) {
  struct own_results results = {&job, start_ns, .remarks = newest_remarks};
  results.trace =
      job.trace.is_ours ? map_file(trace_descriptor) : map_new_file(job.trace.path, &earlier_trace);
  if (!results.trace.length) // the host has crashed, or has given up
    return;
  for (struct own_remarks *remarks = newest_remarks; remarks; remarks = remarks->earlier)
    if (remarks->path[0])
      remarks->yaml = map_new_file(remarks->path, &(struct stat){0});
  results.output = map_new_file(job.output, &earlier_output);
  if (job.is_link)
    recorder_note_link((struct log_link){cache_lookups});
  own_stages_log(&results);
}

static void end(enum adapter_end how) {
  if (owner == getpid()) {
    owner = 0;
    log_files();
  }
  recorder_end(how == ADAPTER_CRASHED ? LOG_CRASHED : LOG_EXITED);
}

__attribute__((destructor)) static void end_at_exit(void) {
  if (owner)
    end(ADAPTER_EXITED);
}

// ---- The interface

static bool start(const char *log_folder, uint64_t start_wall_ns) {
  start_ns = start_wall_ns;
  recorder_set_tier(LOG_TIER_PORTABLE, in_llvm);
  return recorder_start(log_folder, llvm_version, start_wall_ns);
}

static void note_job(const char *const *arguments, size_t count, struct adapter_clang facts) {
  (void)facts;
  recorder_note_job(arguments, count);
}

__attribute__((visibility("default"))) const struct own_files_tier *
optscope_own_files(const void *address_in_llvm, struct log_process version);

const struct own_files_tier *optscope_own_files(const void *address_in_llvm,
                                                struct log_process version) {
  static const struct own_files_tier tier = {
      {.start = start, .settings = recorder_settings, .note_job = note_job, .end = end},
      take_files};
  in_llvm = address_in_llvm;
  llvm_version = version;
  return &tier;
}
