#include "import/trace_files.h"

#include "base/clock.h"

#include <unistd.h>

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
                 .start_ns = trace->origin_ns + whole.start_ns,
                 .wall_ns = whole.wall_ns,
                 .cpu_ns = whole.wall_ns,
                 .exited = UNKNOWN});
  trace_store_backend(
      store, trace,
      (struct stage_record){process, 1, .name = name, .phase = "compile", .on_wall_clock = true});
  trace_store_frontend(traces, store, trace, NULL, process);
  store_commit(store);
}

bool trace_files_import(struct traces *traces, struct store *store, struct stream *stream,
                        const char *subject, struct error *error) {
  SCOPED_BY(trace_free) struct time_trace trace = {0};
  error->message[0] = '\0';
  const struct trace_event *whole =
      trace_read(&trace, stream, error) ? find_last(&trace, TRACE_COMPILER) : NULL;
  if (whole)
    store_import(traces, store, &trace, *whole, subject);
  return whole != NULL;
}
