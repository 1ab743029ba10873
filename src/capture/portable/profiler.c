// LLVM can write the profiler's events as JSON, but that costs as much again as collecting them. So
// we read them from its memory where we can. Their layout is not assumed from a version number: it
// is found by recording three events of our own and searching for them. If they are not found, we
// take the JSON.
#include "capture/portable/profiler.h"

#include "base/clock.h"
#include "base/map.h"
#include "capture/portable/event_writer.h"
#include "capture/portable/memory_file.h"
#include "capture/recorder/log_writer.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

// How an event starts, with std::string as libstdc++ lays it out.
struct entry {
  uint64_t start_ns, end_ns;
  struct {
    struct slice text;
    char short_text[16];
  } name, detail;
};

// How the list of events starts: an llvm::SmallVector or, since LLVM 19, a std::vector.
struct entry_list {
  const char *first;
  union {
    uint32_t count;
    const char *end;
  };
};

static struct layout {
  size_t list_offset; // in the profiler
  size_t entry_bytes; // 0 if the events were not found
  bool has_count;
} layout;

// ---- Finding the layout

enum { SAMPLES = 3, MAX_LIST_OFFSET = 8192, MAX_ENTRY_BYTES = 512 };

static const char *const sample_names[SAMPLES] = {"first", "the second, on the heap", "third"};

// Copies through a pipe, so that a bad address is an error and not a crash.
static bool copy_safely(const int pipe_ends[2], void *to, const void *from, size_t bytes) {
  ssize_t written = write(pipe_ends[1], from, bytes);
  return written > 0 && read(pipe_ends[0], to, (size_t)written) == (ssize_t)bytes;
}

static bool holds_text(const int pipe_ends[2], struct slice found, const char *text) {
  char copy[32];
  return found.length == strlen(text) && copy_safely(pipe_ends, copy, found.bytes, found.length) &&
         memcmp(copy, text, found.length) == 0;
}

static bool holds_sample(const int pipe_ends[2], const char *address, int sample,
                         uint64_t start_ns) {
  struct entry entry;
  return copy_safely(pipe_ends, &entry, address, sizeof entry) && start_ns <= entry.start_ns &&
         entry.start_ns <= entry.end_ns && entry.end_ns <= clock_read(CLOCK_MONOTONIC) &&
         holds_text(pipe_ends, entry.name.text, sample_names[sample]) &&
         holds_text(pipe_ends, entry.detail.text, sample_names[(sample + 1) % SAMPLES]);
}

// The size of an event if `list` holds the samples, or else 0.
static size_t try_list(const int pipe_ends[2], struct entry_list list, uint64_t start_ns) {
  size_t listed_bytes = (uintptr_t)list.end - (uintptr_t)list.first;
  if ((list.count != SAMPLES && listed_bytes - 1 >= (size_t)SAMPLES * MAX_ENTRY_BYTES) ||
      !holds_sample(pipe_ends, list.first, 0, start_ns))
    return 0;
  for (size_t bytes = sizeof(struct entry); bytes <= MAX_ENTRY_BYTES; bytes += sizeof(void *))
    if ((list.count == SAMPLES || listed_bytes == SAMPLES * bytes) &&
        holds_sample(pipe_ends, list.first + bytes, 1, start_ns) &&
        holds_sample(pipe_ends, list.first + 2 * bytes, 2, start_ns))
      return bytes;
  return 0;
}

static void find_layout(void) {
  int pipe_ends[2];
  if (!llvm.begin_event || !llvm.end_event || getenv("OPTSCOPE_TRACE_AS_JSON") ||
      pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) != 0)
    return;
  uint64_t start_ns = clock_read(CLOCK_MONOTONIC);
  llvm.start_profiler(0, slice_of(""), false);
  for (int i = 0; i < SAMPLES; i++) {
    llvm.begin_event(slice_of(sample_names[i]), slice_of(sample_names[(i + 1) % SAMPLES]));
    llvm.end_event();
  }
  const char *profiler = llvm.profiler();
  struct entry_list list;
  for (size_t offset = 0; offset < MAX_LIST_OFFSET && !layout.entry_bytes &&
                          copy_safely(pipe_ends, &list, profiler + offset, sizeof list);
       offset += sizeof(void *))
    layout = (struct layout){offset, try_list(pipe_ends, list, start_ns), list.count == SAMPLES};
  llvm.stop_profiler();
  close(pipe_ends[0]);
  close(pipe_ends[1]);
}

// ---- Using it

static bool can_start(void) {
  return llvm.start_profiler && llvm.stop_profiler && llvm.profiler && !llvm.profiler();
}

bool profiler_is_readable(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (can_start())
    pthread_once(&once, find_layout);
  return __atomic_load_n(&layout.entry_bytes, __ATOMIC_ACQUIRE) != 0;
}

bool profiler_start(void) {
  if (!can_start())
    return false;
  profiler_is_readable(); // it cannot search once the profiler is in use
  llvm.start_profiler(0, slice_of(""), false);
  return true;
}

void profiler_stop(void) {
  llvm.stop_profiler();
}

// Returns how many events have ended on this thread.
static size_t find_events(const char **first) {
  if (!profiler_is_readable() || !llvm.profiler())
    return 0;
  const struct entry_list *list = (const void *)((char *)llvm.profiler() + layout.list_offset);
  *first = list->first;
  return layout.has_count ? list->count : (size_t)(list->end - list->first) / layout.entry_bytes;
}

void profiler_begin_run(struct profiled_run *run) {
  const char *first;
  run->owns_profiler = profiler_start();
  run->first_event = find_events(&first);
  run->trace.cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
  run->trace.start_ns = clock_read(CLOCK_MONOTONIC);
}

void profiler_end_run(struct profiled_run *run) {
  run->trace.wall_ns = clock_read(CLOCK_MONOTONIC) - run->trace.start_ns;
  run->trace.cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - run->trace.cpu_ns;
}

// ---- Logging

static void log_events(const struct profiled_run *run, struct recorder *log, bool with_frontend) {
  const char *first = NULL;
  size_t count = find_events(&first);
  struct event_writer *writer = event_writer_open(log);
  for (size_t i = with_frontend ? 0 : run->first_event; writer && i < count; i++) {
    const struct entry *entry = (const void *)(first + i * layout.entry_bytes);
    // Of the front end, keep what clang's own -ftime-trace keeps by default.
    if (entry->end_ns < entry->start_ns + (i < run->first_event ? LOG_LONG_SPAN_NS : 0))
      continue;
    event_writer_add(writer, entry->start_ns, entry->end_ns - entry->start_ns, entry->name.text,
                     entry->detail.text);
  }
  event_writer_close(writer);
}

struct json_writer {
  struct recorder *log;
  struct log_trace trace;
};

static void log_json(void *context, struct slice json) {
  const struct json_writer *writer = context;
  recorder_note(writer->log, LOG_TRACE, BYTES_OF(writer->trace), json, NULL, 0);
}

void profiler_log_run(const struct profiled_run *run, struct recorder *log, bool with_frontend) {
  struct memory_file *file;
  if (profiler_is_readable()) {
    recorder_note(log, LOG_TRACE, BYTES_OF(run->trace), NO_BYTES, NULL, 0);
    log_events(run, log, with_frontend);
  } else if (run->owns_profiler && llvm.write_trace && (file = memory_file_open())) {
    llvm.write_trace(&file->stream);
    memory_file_close(file, log_json, &(struct json_writer){log, run->trace});
  }
  if (run->owns_profiler)
    profiler_stop();
}
