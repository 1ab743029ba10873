// The kernel lets a perf event follow child processes only if it is tied to one processor. So each
// processor has its own event and ring buffer. Their records are merged by time, because a sample
// can be placed only after the mmap record for its address, which may be in another ring.
#include "binary/sampler.h"

#include "base/cursor.h"
#include "base/text.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RING_BYTES = 256 * 1024, LONGEST_RECORD = UINT16_MAX + 1 };

// Enough to get from Julia's garbage collector back to the code that allocated, and too few to get
// there from its compiler.
enum { DEEPEST_STACK = 16 };

struct sampler_ring {
  int descriptor;
  struct perf_event_mmap_page *page; // the data follows it
  size_t bytes;                      // of both
};

struct sampler_event {
  uint64_t time_ns;
  uint32_t type, process, parent;
  struct sample_mapping mapping; // a sample has only its start
  uint64_t
      stack[DEEPEST_STACK]; // a sample's return addresses, up to a 0; only if a JIT is expected
};

// ---- Starting

static long read_setting(const char *path, long otherwise) {
  char text[32] = "";
  FILE *file = fopen(path, "re");
  bool is_read = file && fgets(text, sizeof text, file);
  if (file)
    fclose(file);
  return is_read ? strtol(text, NULL, 10) : otherwise;
}

bool sampler_explain(int cause, long paranoid, bool has_seccomp, struct error *error) {
  bool is_denied = cause == EACCES || cause == EPERM;
  if (is_denied && paranoid > 2 && (cause == EACCES || !has_seccomp))
    return error_set(
        error,
        "sampling is forbidden: kernel.perf_event_paranoid is %ld. Allow it with `sudo "
        "sysctl kernel.perf_event_paranoid=2`",
        paranoid);
  if ((is_denied || cause == ENOSYS) && has_seccomp)
    return error_set(error,
                     "sampling is forbidden: a seccomp filter blocks perf_event_open. In "
                     "Docker, run with --cap-add PERFMON or --security-opt seccomp=unconfined");
  if (is_denied)
    return error_set(
        error,
        "sampling is forbidden, though kernel.perf_event_paranoid is %ld, which allows "
        "it: look for perf_event in the policy of SELinux or AppArmor",
        paranoid);
  if (cause == ENOSYS || cause == ENOENT || cause == ENODEV)
    return error_set(error, "this kernel cannot sample: it lacks CONFIG_PERF_EVENTS");
  return error_set(error, "cannot sample: perf_event_open: %s%s", strerror(cause),
                   cause == EMFILE ? "; raise `ulimit -n` above the number of processors" : "");
}

static void close_rings(struct sampler *sampler) {
  VECTOR_FOR_EACH(ring, &sampler->rings) {
    if (ring->page)
      munmap(ring->page, ring->bytes);
    close(ring->descriptor);
  }
  VECTOR_FREE(&sampler->rings);
}

// Returns an errno, or 0.
static int open_events(struct sampler *sampler, bool on_timer, uint64_t rate) {
  struct perf_event_attr attributes = {
      .size = sizeof attributes,
      .type = on_timer ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
      .config = on_timer ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_HW_CPU_CYCLES,
      .freq = !on_timer,
      .sample_period = on_timer ? SECOND / rate : rate,
      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                     (sampler->set->jit_folder ? PERF_SAMPLE_CALLCHAIN : 0),
      .sample_max_stack = DEEPEST_STACK,
      .exclude_callchain_kernel = 1,
      .disabled = 1,
      .enable_on_exec = 1,
      .inherit = 1,
      .exclude_kernel = 1,
      .exclude_hv = 1,
      .mmap = 1,
      .mmap2 = 1,
      .comm = 1,
      .task = 1,
      .sample_id_all = 1,
      .use_clockid = 1,
      .clockid = CLOCK_MONOTONIC,
  };
  sampler->event = on_timer ? "cpu-clock" : "cycles";
  int cause = ENODEV; // which is also what a processor that is offline gives
  for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < count && cause == ENODEV; cpu++) {
    long descriptor = syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor >= 0)
      VECTOR_PUSH(&sampler->rings, (struct sampler_ring){.descriptor = (int)descriptor});
    else
      cause = errno;
  }
  if (cause == ENODEV && sampler->rings.count)
    return 0;
  close_rings(sampler);
  return cause;
}

static bool map_ring(struct sampler_ring *ring) {
  size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
  for (size_t data = RING_BYTES; data >= page_bytes && data >= RING_BYTES / 16; data /= 2) {
    ring->bytes = page_bytes + data;
    void *page = mmap(NULL, ring->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring->descriptor, 0);
    if (page != MAP_FAILED) {
      ring->page = page;
      return true;
    }
  }
  return false;
}

bool sampler_start(struct sampler *sampler, struct sample_set *set, uint64_t rate,
                   struct error *error) {
  *sampler = (struct sampler){.set = set};
  int cause = open_events(sampler, false, rate) ? open_events(sampler, true, rate) : 0;
  if (cause)
    return sampler_explain(cause, read_setting("/proc/sys/kernel/perf_event_paranoid", 2),
                           prctl(PR_GET_SECCOMP) > 0, error);
  VECTOR_FOR_EACH(ring, &sampler->rings) {
    if (!map_ring(ring)) {
      error_from_errno(error, "cannot sample (raise kernel.perf_event_mlock_kb or `ulimit -l`): "
                              "the kernel refused a ring buffer");
      close_rings(sampler);
      return false;
    }
  }
  return true;
}

// ---- Reading

static void read_mapping(struct sampler *sampler, struct cursor *body,
                         struct sampler_event *event) {
  struct {
    uint32_t process, thread;
    uint64_t start, length, offset, device, inode, generation, flags;
  } fields;
  cursor_read(body, &fields, sizeof fields);
  struct sampled_file *file =
      sample_set_file(sampler->set, cursor_string(body), fields.inode ^ (fields.generation << 32));
  if (!file->mapped_ns)
    file->mapped_ns =
        (int64_t)(clock_read(CLOCK_REALTIME) - (clock_read(CLOCK_MONOTONIC) - event->time_ns));
  event->process = fields.process;
  event->mapping =
      (struct sample_mapping){fields.start, fields.length, fields.offset, .file = file};
}

static void read_sample(struct cursor *body, struct sampler_event *event) {
  struct {
    uint64_t pointer;
    uint32_t process, thread;
    uint64_t time_ns;
  } fields;
  cursor_read(body, &fields, sizeof fields);
  event->mapping.start = fields.pointer;
  event->process = fields.process;
  event->time_ns = fields.time_ns;
  // The call chain is its length, a mark that it is in user space, the pointer again, and the rest.
  cursor_take(body, 3 * sizeof(uint64_t));
  if (!body->failed)
    cursor_read(body, event->stack, MIN(cursor_left(body), sizeof event->stack));
}

static void read_record(struct sampler *sampler, const struct perf_event_header *header,
                        struct cursor body) {
  struct sampler_event event = {.type = header->type};
  if (cursor_left(&body) < 2 * sizeof(uint64_t))
    return;
  memcpy(&event.time_ns, body.end - sizeof event.time_ns,
         sizeof event.time_ns); // in all but samples
  if (event.type == PERF_RECORD_SAMPLE) {
    read_sample(&body, &event);
  } else if (event.type == PERF_RECORD_MMAP2) {
    read_mapping(sampler, &body, &event);
  } else if (event.type == PERF_RECORD_FORK ||
             (event.type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC))) {
    cursor_read(&body, &event.process, sizeof event.process);
    cursor_read(&body, &event.parent, sizeof event.parent);
  } else {
    uint64_t fields[2]; // of lost records: an id, and their number
    cursor_read(&body, fields, sizeof fields);
    sampler->throttles += event.type == PERF_RECORD_THROTTLE;
    if (event.type != PERF_RECORD_LOST)
      return;
    struct sampled_file *lost = sample_set_file(sampler->set, "[lost]", 0);
    lost->unattributed = UNATTRIBUTED_LOST;
    sample_set_add(sampler->set, lost, (struct sample_hit){.count = (int64_t)fields[1]});
    return;
  }
  VECTOR_PUSH(&sampler->events, event);
}

static void copy_from_ring(const struct perf_event_mmap_page *page, uint64_t position, void *out,
                           size_t length) {
  const char *data = (const char *)page + page->data_offset;
  size_t start = position % page->data_size;
  size_t first = MIN(length, page->data_size - start);
  memcpy(mempcpy(out, data + start, first), data, length - first);
}

static void read_ring(struct sampler *sampler, struct perf_event_mmap_page *page) {
  uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
  struct perf_event_header header;
  char body[LONGEST_RECORD];
  for (uint64_t tail = page->data_tail; tail < head; tail += header.size) {
    copy_from_ring(page, tail, &header, sizeof header);
    if (header.size < sizeof header)
      break;
    copy_from_ring(page, tail + sizeof header, body, header.size - sizeof header);
    read_record(sampler, &header, cursor_over(body, header.size - sizeof header));
  }
  __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static void add_sample(struct sample_set *set, const struct sampler_event *event) {
  uint32_t process = event->process;
  uint64_t pointer = event->mapping.start;
  const struct sample_mapping *mapping = sample_set_find(set, process, pointer, NULL);
  // Despite exclude_kernel, a counter's interrupt may arrive after the thread has entered the
  // kernel.
  struct sampled_file *file =
      mapping ? mapping->file : sample_set_file(set, pointer >> 63 ? "[kernel]" : "[unknown]", 0);
  uint64_t offset = mapping ? pointer - mapping->start + mapping->offset : SAMPLE_UNKNOWN;
  struct jit_sample sample = {
      process, .file = file, {offset, pointer, NULL, SAMPLE_UNKNOWN, .count = 1}};
  for (size_t i = 0;
       i < DEEPEST_STACK && event->stack[i] && sample.caller_count < SAMPLE_MOST_CALLERS; i++) {
    const struct sample_mapping *caller = sample_set_find(set, process, event->stack[i], NULL);
    if (caller && caller->file->unattributed)
      sample.callers[sample.caller_count++] = event->stack[i];
  }
  if (set->jit_folder && (file->unattributed || sample.caller_count))
    sample_set_add_jit(set, sample);
  else
    sample_set_add(set, file, sample.hit);
}

DEFINE_ORDER(by_time, struct sampler_event, UP(time_ns))

static void apply_events(struct sampler *sampler, uint64_t until_ns) {
  size_t kept = 0;
  VECTOR_SORT(&sampler->events, by_time);
  VECTOR_FOR_EACH(event, &sampler->events) {
    if (event->time_ns > until_ns)
      sampler->events.items[kept++] = *event;
    else if (event->type == PERF_RECORD_SAMPLE)
      add_sample(sampler->set, event);
    else if (event->type == PERF_RECORD_MMAP2)
      sample_set_map(sampler->set, event->process, event->mapping);
    else if (event->type == PERF_RECORD_FORK)
      sample_set_fork(sampler->set, event->parent, event->process);
    else
      sample_set_exec(sampler->set, event->process);
  }
  sampler->events.count = kept;
}

void sampler_poll(struct sampler *sampler) {
  uint64_t now_ns = clock_read(CLOCK_MONOTONIC);
  VECTOR_FOR_EACH(ring, &sampler->rings)
    read_ring(sampler, ring->page);
  // All that happened before the last poll has been read by now, from every ring.
  apply_events(sampler, sampler->last_poll_ns);
  sampler->last_poll_ns = now_ns;
}

void sampler_finish(struct sampler *sampler) {
  sampler->last_poll_ns = UINT64_MAX;
  sampler_poll(sampler);
  close_rings(sampler);
  VECTOR_FREE(&sampler->events);
}
