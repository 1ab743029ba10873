#include "supervisor/log_watch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/nesting.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define QUIET_NS (50 * MILLISECOND)

// A thread's user and system time, to the kernel's tick; 0 if it cannot be seen.
static uint64_t thread_cpu_ns(const struct log_header *header) {
  char text[1024];
  snprintf(text, sizeof text, "/proc/%u/task/%u/stat", header->pid, header->tid);
  int file = open(text, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return 0;
  ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  text[length > 0 ? length : 0] = '\0';
  char *field = strrchr(text, ')'); // the end of field 2, the name; the times are 14 and 15
  for (int number = 2; field && number < 14; number++)
    field = strchr(field + 1, ' ');
  if (!field)
    return 0;
  uint64_t ticks = strtoull(field, &field, 10);
  ticks += strtoull(field, NULL, 10);
  return ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

// A pass that hangs logs nothing, and a killed compiler cannot log its time. So while a compiler
// logs no events, we read its CPU time from /proc and write it into its log's header.
static void observe(int file, const struct log_header *header, uint64_t now) {
  if (now < log_event_wall_ns(header) + QUIET_NS)
    return;
  uint64_t cpu_ns = thread_cpu_ns(header);
  // In another PID namespace the tid is some other thread's, so reject an impossible time.
  uint64_t most = header->event_cpu_ns + (clock_read(CLOCK_MONOTONIC) - log_event_wall_ns(header));
  if (cpu_ns > header->event_cpu_ns && cpu_ns <= most + QUIET_NS &&
      pwrite(file, &cpu_ns, sizeof cpu_ns, offsetof(struct log_header, observed_cpu_ns)) < 0)
    return; // harmless: the pass keeps its last known time
}

static void look_at_live_log(struct log_watch *watch, const char *path, int file,
                             const struct log_header *header) {
  watch->live_logs++;
  watch->live_modules += header->modules_done;
  if (!header->depth || header->depth > LOG_MAX_DEPTH)
    return;
  uint64_t now = clock_read(CLOCK_MONOTONIC);
  observe(file, header, now);
  // Find the innermost pass that has run for a second. Ignore module passes that run other passes.
  for (size_t depth = header->depth; depth > 0; depth--) {
    const struct log_frame *frame = &header->frames[depth];
    if (frame->unit == LOG_MODULE_UNIT && depth < header->depth)
      return;
    if (frame->start_wall_ns + SECOND > now)
      continue;
    if (!watch->slow_path || frame->start_wall_ns < watch->slow_start_ns) {
      watch->slow_path = path;
      watch->slow_depth = depth;
      watch->slow_start_ns = frame->start_wall_ns;
    }
    return;
  }
}

// A commit costs as much as storing a small log, so several logs share one.
enum { BATCH_BYTES = 1 << 20 };

struct stored_log {
  const char *path;
  uint32_t pid;
  uint64_t start_wall_ns;
};

struct batch {
  VECTOR(struct stored_log) logs;
  size_t bytes;
};

static void commit_and_delete(struct log_watch *watch, struct batch *batch) {
  SCOPED(buffer) names = {0};
  VECTOR_FOR_EACH(log, &batch->logs)
    buffer_format(&names, "%s%s", names.length ? "/" : "", path_basename(log->path));
  store_note_logs(watch->ingest->store, buffer_string(&names));
  store_commit(watch->ingest->store);
  VECTOR_FOR_EACH(log, &batch->logs) {
    if (watch->outer_folder)
      nesting_move_log(watch->outer_folder, log->path, log->pid, log->start_wall_ns);
    unlink(log->path);
  }
  batch->logs.count = batch->bytes = 0;
}

static void poll_log(struct log_watch *watch, struct batch *batch, const char *path, bool last) {
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0)
    file = open(path, O_RDONLY | O_CLOEXEC);
  // The compiler locks the log before it writes the magic number. Until then, unlocked is not done.
  struct log_header header;
  bool begun = file >= 0 && pread(file, &header, sizeof header, 0) == sizeof header &&
               header.magic == LOG_MAGIC;
  bool running = begun && flock(file, LOCK_SH | LOCK_NB) != 0;
  if (running)
    look_at_live_log(watch, path, file, &header);
  off_t bytes = begun ? lseek(file, 0, SEEK_END) : 0;
  if (file >= 0)
    close(file);
  if (!begun || (running && !last))
    return;
  struct store *store = watch->ingest->store;
  struct error error;
  if (!store_failed(store) && !log_ingest_file(watch->ingest, path, running, &error))
    store_warn_gap(store, GAP_RECORDING, "%s", error.message);
  VECTOR_PUSH(&batch->logs, (struct stored_log){path, header.pid, header.start_wall_ns});
  batch->bytes += (size_t)bytes;
  if (batch->bytes >= BATCH_BYTES)
    commit_and_delete(watch, batch);
}

void log_watch_poll(struct log_watch *watch, bool last) {
  arena_free(&watch->poll_arena);
  watch->live_logs = watch->live_modules = 0;
  watch->slow_path = NULL;
  SCOPED_LIST(string_list) paths = {0};
  struct error error;
  if (!file_list(&watch->poll_arena, watch->folder, LOG_SUFFIX, &paths, &error) && last)
    store_warn_gap(watch->ingest->store, GAP_RECORDING, "recording stopped early: %s",
                   error.message);
  struct batch batch = {0};
  VECTOR_FOR_EACH(path, &paths)
    poll_log(watch, &batch, *path, last);
  if (batch.logs.count)
    commit_and_delete(watch, &batch);
  VECTOR_FREE(&batch.logs);
}

const char *log_watch_status(struct log_watch *watch) {
  int64_t done = watch->ingest->modules + watch->live_modules;
  const char *text =
      arena_format(&watch->poll_arena, "optscope: %lld module%s done", COUNTED(done));
  if (!watch->slow_path)
    return text;
  if (watch->described_start_ns != watch->slow_start_ns) { // cached: this reads the whole log
    arena_free(&watch->description_arena);
    watch->described_start_ns = watch->slow_start_ns;
    watch->description = log_describe_pass(&watch->description_arena, watch->slow_path,
                                           store_root(watch->ingest->store), watch->slow_depth);
  }
  if (!watch->description)
    return text;
  uint64_t seconds = (clock_read(CLOCK_MONOTONIC) - watch->slow_start_ns) / SECOND;
  return arena_format(&watch->poll_arena, "%s; %u s in %s", text, (unsigned)seconds,
                      watch->description);
}

void log_watch_free(struct log_watch *watch) {
  arena_free(&watch->poll_arena);
  arena_free(&watch->description_arena);
}
