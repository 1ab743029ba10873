#include "import/import.h"

#include "base/file.h"
#include "base/path.h"
#include "base/progress.h"
#include "base/text.h"
#include "import/time_reports.h"
#include "import/trace_files.h"
#include "ingest/notices.h"
#include "store/samples.h"
#include "wire/log_format.h"
#include "wire/notices.h"

#include <sys/stat.h>

static bool is_new(struct import *import, const struct stat *status) {
  return map_add(&import->seen, map_hash(&status->st_ino, sizeof status->st_ino, status->st_dev));
}

static bool is_log(struct slice head) {
  uint64_t magic = LOG_MAGIC;
  return head.length >= sizeof magic && memcmp(head.bytes, &magic, sizeof magic) == 0;
}

static bool refuse(const char *path, struct stream *stream, struct error *error) {
  struct slice head = stream_head(stream);
  if (stream_failure(stream))
    return error_set(error, "%s: %s", path, stream_failure(stream));
  if (text_starts_with(head, "\xff\xfe") || text_starts_with(head, "\xfe\xff"))
    return error_set(error, "%s: it is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`", path);
  if (text_starts_with(head, "PERFILE2"))
    return error_set(error, "%s: it is perf's own format; import what `perf script` prints of it",
                     path);
  return error_set(
      error,
      "%s: not an optscope log, nor optimization remarks in YAML or bitstream, a "
      "timing report of LLVM, a trace of clang, a dump of Julia, or the text of `perf script`",
      path);
}

// The file as the recording names it.
static const char *subject_of(struct import *import, const char *path) {
  if (strcmp(path, "-") == 0)
    return "<stdin>";
  return path_from_root(&import->arena, store_root(import->logs.store),
                        path_resolve(&import->arena, import->remarks.paths->directory, path));
}

// clang writes NAME.json beside NAME.o.
static bool is_beside_object(struct import *import, const char *path) {
  int stem = (int)(strlen(path) - strlen(".json"));
  return file_is_regular(arena_format(&import->arena, "%.*s.o", stem, path)) ||
         file_is_regular(arena_format(&import->arena, "%.*s.obj", stem, path));
}

// Users often name traces with a pattern such as *.json, so a bad one gives a warning, not an
// error.
static void import_trace(struct import *import, const struct text_file *file, const char *path,
                         bool expected) {
  struct store *store = import->logs.store;
  struct error cause;
  if (!trace_recognize(stream_head(file->stream))) {
    refuse(file->name, file->stream, &cause);
    store_warn_gap(store, GAP_RECORDING, "%s", cause.message);
  } else if (trace_files_import(&import->logs.traces, store, file->stream, subject_of(import, path),
                                &cause)) {
    return;
  } else if (cause.message[0]) {
    store_warn_gap(store, GAP_RECORDING, "%s, %s; this trace is left out", file->name,
                   cause.message);
  } else if (expected) {
    store_warn(store, "%s: this trace is not of clang's -ftime-trace, and is left out", file->name);
  }
}

static bool import_file(struct import *import, const char *path, bool named, bool reopens,
                        struct error *error) {
  struct stream *stream = stream_open(path, error);
  if (!stream)
    return false;
  const char *name = path_basename(path);
  struct slice head = stream_head(stream);
  bool imported = true, looks_like_remarks = strstr(name, ".opt.") && strstr(name, ".yaml");
  struct store *store = import->logs.store;
  struct text_file text = {stream, .name = strcmp(path, "-") == 0 ? "<stdin>" : path};
  bool is_table = julia_recognize_table(head, path);
  bool may_be_trace = text_ends_with(path, ".json") && (named || is_beside_object(import, path));
  progress_show("files read", (int64_t)import->seen.count, 0);
  if (reopens && (is_log(head) || text_ends_with(path, LOG_SUFFIX))) {
    // A log's header holds its process and the time of its last write, so two logs with the same
    // start are copies.
    if (!store_has_log(store, name) &&
        (!is_log(head) || map_add(&import->seen, map_hash(head.bytes, head.length, 0))))
      imported = log_ingest_file(&import->logs, path, false, error);
    store_commit(store);
  } else if (trace_recognize(head)) {
    import_trace(import, &text, path, named || may_be_trace);
  } else if (is_table || julia_recognize_timings(head)) {
    julia_read(&import->julia, store, &text, subject_of(import, path), is_table);
  } else if (perf_script_recognize(head)) {
    struct perf_script script = {.profile.file = subject_of(import, path)};
    perf_script_read(&script, &text, &import->remarks.paths->maps);
    VECTOR_PUSH(&import->scripts, script);
  } else if (remark_files_recognize(head, named || strstr(name, ".yaml"))) {
    VECTOR_PUSH(&import->remarks.files, (struct remark_file){path, reopens ? NULL : stream});
    stream = reopens ? stream : NULL;
  } else {
    // A report may come after any amount of a build's other output.
    bool is_text = !memchr(head.bytes, 0, head.length);
    bool has_report = (time_reports_recognize(head) || (named && is_text)) &&
                      time_reports_import(store, &text, subject_of(import, path));
    if (!has_report && may_be_trace)
      import_trace(import, &text, path, true);
    else if (!has_report && (named || looks_like_remarks) &&
             (text_file_opening(head).length || stream_failure(stream)))
      imported = refuse(text.name, stream, error);
  }
  text_file_end(&text, store);
  stream_close(stream);
  return imported;
}

bool import_is_abandoned(const char *folder) {
  SCOPED(arena) arena = {0};
  return file_is_regular(arena_format(&arena, "%s/" NOTICES_FILE, folder)) &&
         file_is_regular(arena_format(&arena, "%s/" STORE_SCRATCH_NAME, folder));
}

static bool import_folder(struct import *import, const char *folder, struct error *error) {
  if (import_is_abandoned(folder) &&
      !(import->abandoned && file_is_same(folder, import->abandoned)))
    store_warn_gap(
        import->logs.store, GAP_RECORDING,
        "%s: what the killed `record` had already stored is left out. Import this folder "
        "alone and without --update, and then `merge`",
        folder);
  SCOPED_LIST(string_list) paths = {0};
  bool listed = file_list(&import->arena, folder, "", &paths, error);
  VECTOR_FOR_EACH(path, &paths) {
    struct error cause;
    struct stat status;
    // Do not follow symbolic links to folders, which may lead out of the tree.
    bool is_folder = lstat(*path, &status) == 0 && S_ISDIR(status.st_mode);
    if (is_folder ? strcmp(path_basename(*path), ".git") == 0
                  : stat(*path, &status) != 0 || !S_ISREG(status.st_mode) ||
                        text_ends_with(*path, LOG_TRACE_SUFFIX)) // which is read with its log
      continue;
    if (is_new(import, &status) && !(is_folder ? import_folder(import, *path, &cause)
                                               : import_file(import, *path, false, true, &cause)))
      store_warn_gap(import->logs.store, GAP_RECORDING, "%s", cause.message);
  }
  import->logs.probes += notices_ingest(import->logs.store, folder);
  return listed;
}

static bool import_named(struct import *import, const char *path, struct error *error) {
  struct stat status;
  if (strcmp(path, "-") == 0)
    return import_file(import, path, true, false, error);
  if (stat(path, &status) != 0)
    return error_from_errno(error, "%s", path);
  if (!is_new(import, &status))
    return true;
  size_t length = strlen(path);
  while (length > 1 && path[length - 1] == '/')
    length--;
  return S_ISDIR(status.st_mode)
             ? import_folder(import, arena_copy(&import->arena, path, length), error)
             : import_file(import, path, true, S_ISREG(status.st_mode), error);
}

// Samples are stored last, since they are matched with the functions that the other files add.
static void finish_samples(struct import *import, bool found) {
  struct store *store = import->logs.store;
  if (found && import->scripts.count)
    store_join_earlier(store, &(struct run_record){0});
  VECTOR_FOR_EACH(script, &import->scripts) {
    if (found && script->set.count) {
      samples_drop(samples_database_of(store), script->profile.file);
      samples_ingest(samples_database_of(store), &script->set, &script->profile);
      store_commit(store);
      import->samples += script->set.count;
    } else {
      store_warn(store, "%s: it has no samples", script->profile.file);
    }
    perf_script_free(script);
  }
  VECTOR_FREE(&import->scripts);
}

bool import_paths(struct import *import, char *const *paths, struct error *error) {
  bool found = true;
  for (; *paths && found; paths++)
    found = import_named(import, *paths, error);
  log_ingest_finish(&import->logs);
  if (found)
    julia_dumps_store(&import->julia, import->logs.store);
  julia_dumps_free(&import->julia);
  if (found && import->remarks.files.count)
    remark_files_import(&import->remarks);
  else
    VECTOR_FOR_EACH(file, &import->remarks.files)
      stream_close(file->stream);
  finish_samples(import, found);
  progress_clear();
  log_ingest_free(&import->logs);
  VECTOR_FREE(&import->remarks.files);
  map_free(&import->seen);
  arena_free(&import->arena);
  return found;
}
