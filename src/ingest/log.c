#include "ingest/log.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "ingest/log_stage.h"
#include "ingest/rustc_cache.h"
#include "names/names.h"

#include <unistd.h>

static int64_t store_process(struct store *store, struct arena *arena,
                             const struct log_reader *reader, const struct job *job) {
  const struct log_header *header = &reader->header;
  const struct log_process *llvm = &reader->process.llvm;
  uint64_t last_seen = log_event_wall_ns(header);
  last_seen = MAX(last_seen, header->usage_wall_ns);
  // A process that crashed did not log its total, but used at least as much as its thread.
  uint64_t cpu_ns = header->usage_cpu_ns;
  cpu_ns = MAX(cpu_ns, header->event_cpu_ns);
  cpu_ns = MAX(cpu_ns, header->observed_cpu_ns);
  struct process_record process = {
      .identity = header->process,
      .pid = header->pid,
      .host = job->host,
      .program = reader->process.program,
      .llvm_version = llvm->llvm_major ? arena_format(arena, "%u.%u.%u", llvm->llvm_major,
                                                      llvm->llvm_minor, llvm->llvm_patch)
                                       : NULL,
      .tier = reader->process.tier[0] ? reader->process.tier : NULL,
      .library = reader->process.library[0] ? reader->process.library : NULL,
      .directory = job->directory,
      .command = job->command,
      .frontend_command = job->frontend_command,
      .subject = job->subject,
      .product = job->product,
      .whole = job->whole,
      .cacheable_modules = job->uses_lto_cache ? reader->process.link.thin_modules : 0,
      .start_ns = (int64_t)header->start_realtime_ns,
      .wall_ns = last_seen ? (int64_t)(last_seen - header->start_wall_ns) : 0,
      .cpu_ns = (int64_t)cpu_ns,
      .peak_bytes = (int64_t)header->peak_bytes,
      .exited = header->exit == LOG_EXIT_UNWATCHED ? UNKNOWN : header->exit == LOG_EXITED,
  };
  return store_add_process(store, &process);
}

// The trace of a compiler that has exited, if it left one.
static const char *find_trace(struct arena *arena, const char *path,
                              const struct log_header *header) {
  const char *trace = arena_format(arena, LOG_TRACE_FORMAT, path_folder(arena, path), header->pid,
                                   (unsigned long long)header->start_wall_ns);
  return header->exit == LOG_EXITED && file_is_regular(trace) ? trace : NULL;
}

static void store_log(struct log_ingest *ingest, struct log_reader *reader, const char *path,
                      bool running) {
  SCOPED(arena) arena = {0};
  const char *trace = running ? NULL : find_trace(&arena, path, &reader->header);
  bool has_stage = log_reader_next_stage(reader);
  struct job job = job_describe(&arena, &reader->process, store_root(ingest->store));
  if (job.is_probe && !ingest->keep_probes) {
    ingest->probes++;
  } else if (reader->process.arguments.count || has_stage) {
    SCOPED(stage_ingest) stages = {.store = ingest->store,
                                   .remarks = &ingest->remarks,
                                   .inputs = &ingest->inputs,
                                   .reader = reader,
                                   .job = &job,
                                   .process = store_process(ingest->store, &arena, reader, &job),
                                   .running = running};
    struct rustc_units units = {0};
    SCOPED(log_portable) portable = {0};
    for (; has_stage; has_stage = log_reader_next_stage(reader)) {
      if (log_reader_is_portable(reader) &&
          !log_portable_complete(&portable, reader, &job, &ingest->shortfalls))
        continue;
      stage_ingest_add(&stages);
      ingest->modules += !(reader->stage.begin.facts & LOG_CONTINUES);
      if (job.incremental_cache && reader->header.exit == LOG_EXITED && !units.count)
        units = rustc_cache_list(&arena, &job, reader->stage.identifier);
    }
    if (units.count)
      store_note_all_modules(ingest->store, stages.process, units.names, units.count);
    if (trace)
      traces_add_recorded(&ingest->traces, ingest->store, trace, &job, stages.process);
    if (portable.frontend.texts.count)
      trace_store_frontend(&ingest->traces, ingest->store, &portable.frontend, &job,
                           stages.process);
  }
  if (trace && ingest->removes_traces)
    unlink(trace);
}

static bool ingest_log(struct log_ingest *ingest, const char *path, struct slice log,
                       struct pages *pages, bool running, struct error *error) {
  SCOPED(log_reader) reader;
  struct error cause;
  bool readable = log_reader_start(&reader, log.bytes, log.length, &cause) ||
                  error_set(error, "%s: %s", path, cause.message);
  reader.pages = pages;
  if (readable && store_had_process(ingest->store, reader.header.process)) {
    ingest->earlier++;
  } else if (readable) {
    store_log(ingest, &reader, path, running);
    if (reader.header.stop_errno) {
      ingest->stopped++;
      ingest->stop_errno = reader.header.stop_errno;
    }
    if (reader.damage && !running) // a live log may have outgrown the part that was mapped
      store_warn_gap(ingest->store, GAP_RECORDING, "%s, byte %zu: %s; what came before is kept",
                     path, reader.damage_offset, reader.damage);
  }
  return readable;
}

bool log_ingest_bytes(struct log_ingest *ingest, const char *path, const void *bytes, size_t length,
                      bool running, struct error *error) {
  return ingest_log(ingest, path, (struct slice){bytes, length}, NULL, running, error);
}

bool log_ingest_file(struct log_ingest *ingest, const char *path, bool running,
                     struct error *error) {
  SCOPED_MAPPING log = {0};
  if (!file_map(path, &log, error))
    return false;
  return ingest_log(ingest, path, log, &(struct pages){.mapping = log}, running, error);
}

void log_ingest_finish(struct log_ingest *ingest) {
  log_remarks_finish(&ingest->remarks, ingest->store);
  log_portable_warn(&ingest->shortfalls, ingest->store);
  if (ingest->stopped)
    store_warn_gap(
        ingest->store, GAP_RECORDING,
        "recording stopped part way in %lld compiler%s, whose log could not be written: %s. "
        "Make room, or set TMPDIR to another folder",
        COUNTED(ingest->stopped), strerror((int)ingest->stop_errno));
  if (ingest->earlier)
    store_warn(ingest->store, "%lld log%s skipped: the recording had that work already",
               (long long)ingest->earlier, ingest->earlier == 1 ? " was" : "s were");
}

void log_ingest_free(struct log_ingest *ingest) {
  log_remarks_free(&ingest->remarks);
  map_free(&ingest->inputs.assets);
  map_free(&ingest->traces.headers);
}

static const char *describe_frame(struct arena *arena, const struct log_reader *reader,
                                  const char *root, const struct log_frame *frame) {
  struct job job = job_describe(arena, &reader->process, root);
  const char *module = job_describe_module(arena, &job, &reader->stage, false).name;
  const char *pass = reader->passes.items[frame->pass - 1].name;
  const char *symbol = reader->stage.units.items[frame->unit - 1].symbol;
  if (!symbol)
    return arena_format(arena, "%s on %s", pass, module);
  // It must fit the status line, so leave out template arguments and parameters.
  SCOPED(buffer) name = {0};
  if (!names_template(&name, symbol))
    names_source(&name, symbol);
  const char *text = buffer_string(&name);
  return arena_format(arena, "%s on %.*s (%s)", pass, (int)names_length_before_parameters(text),
                      text, module);
}

const char *log_describe_pass(struct arena *arena, const char *path, const char *root,
                              size_t depth) {
  SCOPED_MAPPING log = {0};
  if (!file_map(path, &log, IGNORE_ERROR))
    return NULL;
  const char *text = NULL;
  SCOPED(log_reader) reader;
  if (!log_reader_start(&reader, log.bytes, log.length, IGNORE_ERROR))
    return NULL;
  reader.pages = &(struct pages){.mapping = log};
  while (log_reader_next_stage(&reader))
    if (depth <= log_reader_open_frames(&reader))
      text = describe_frame(arena, &reader, root, &reader.header.frames[depth]);
  return text;
}
