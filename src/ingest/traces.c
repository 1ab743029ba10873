#include "ingest/traces.h"

#include "base/path.h"

// An imported trace does not say where its compiler ran, so a relative path keeps its leading "..".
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

void traces_add_recorded(struct traces *traces, struct store *store, const char *path,
                         const struct job *job, int64_t process) {
  SCOPED_BY(trace_free) struct time_trace trace = {0};
  struct error cause;
  struct stream *stream = stream_open(path, &cause);
  if (stream && trace_read(&trace, stream, &cause))
    trace_store_frontend(traces, store, &trace, job, process);
  else
    store_warn(store, "the front end of %s was not recorded: its trace: %s", job->subject,
               cause.message);
  stream_close(stream);
}
