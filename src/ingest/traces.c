#include "ingest/traces.h"

#include "base/clock.h"
#include "base/path.h"

#include <unistd.h>

// The folder that a relative path starts from is not known, so its leading ".." stay.
const char *traces_shown_path(struct arena *arena, const char *root, const char *path) {
  char *result = arena_string(arena, path);
  for (char *at = result; (at = strchr(at, '\\'));)
    *at = '/';
  if (result[0] == '/')
    return path_from_root(arena, root, path_resolve(arena, "/", result));
  size_t length = 0, kept = 0; // `kept` is the length of those ".."
  for (const char *part = arena_string(arena, result); *part; part += strspn(part, "/")) {
    struct slice name = {part, strcspn(part, "/")};
    part += name.length;
    if (slice_is(name, "..") && length > kept) {
      const char *slash = memrchr(result, '/', length);
      length = slash ? (size_t)(slash - result) : 0;
    } else if (!slice_is(name, ".")) {
      if (length)
        result[length++] = '/';
      length = (size_t)((char *)mempcpy(result + length, name.bytes, name.length) - result);
      kept = slice_is(name, "..") ? length : kept;
    }
  }
  result[length] = '\0';
  return result;
}

static const struct trace_event *find_last(const struct time_trace *trace, enum trace_word name) {
  for (size_t i = trace->others.count; i-- > 0;)
    if (trace->others.items[i].name == name)
      return &trace->others.items[i];
  return NULL;
}

static void store_import(struct traces *traces, struct store *store, struct time_trace *trace,
                         struct trace_event whole, const char *subject) {
  uint64_t moment[] = {clock_read(CLOCK_REALTIME), (uint64_t)getpid()};
  const struct trace_event *module = find_last(trace, TRACE_OLD_MODULE);
  const char *name =
      module && module->detail
          ? traces_shown_path(&trace->arena, store_root(store), trace->texts.items[module->detail])
          : subject;
  int64_t process = store_add_process(
      store, &(struct process_record){
                 .identity = map_hash(moment, sizeof moment, map_hash_string(subject, 0)),
                 .pid = trace->pid,
                 .host = "import",
                 .subject = subject,
                 .product = subject,
                 .whole = true,
                 .start_ns = 1000 * (trace->origin_us + whole.start_us),
                 .wall_ns = 1000 * whole.wall_us,
                 .cpu_ns = 1000 * whole.wall_us,
                 .exited = UNKNOWN});
  trace_store_backend(
      store, trace,
      (struct stage_record){process, 1, .name = name, .phase = "compile", .on_wall_clock = true});
  trace_store_frontend(traces, store, trace, NULL, process);
  store_commit(store);
}

bool traces_import(struct traces *traces, struct store *store, struct stream *stream,
                   const char *subject, struct error *error) {
  struct time_trace trace = {0};
  error->message[0] = '\0';
  const struct trace_event *whole =
      trace_read(&trace, stream, error) ? find_last(&trace, TRACE_COMPILER) : NULL;
  if (whole)
    store_import(traces, store, &trace, *whole, subject);
  trace_free(&trace);
  return whole != NULL;
}

void traces_add_recorded(struct traces *traces, struct store *store, const char *path,
                         const struct job *job, int64_t process) {
  struct time_trace trace = {0};
  struct error cause;
  struct stream *stream = stream_open(path, &cause);
  if (stream && trace_read(&trace, stream, &cause))
    trace_store_frontend(traces, store, &trace, job, process);
  else
    store_warn(store, "the front end of %s was not recorded: its trace: %s", job->subject,
               cause.message);
  stream_close(stream);
  trace_free(&trace);
}

void traces_free(struct traces *traces) {
  map_free(&traces->headers);
}
