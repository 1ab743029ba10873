// Every thread does the same: take the next piece of the input, make it into finished blocks, wait
// for its turn, and store them. Only the middle step takes long, and it needs no lock.
#include "import/remark_files.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/yaml_reader.h"
#include "worker/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 20, MOST_THREADS = 8, PROBLEMS_NAMED = 5, DAMAGED_FILES_NAMED = 50 };

static bool is_bitstream(struct slice head) {
  return head.length >= 4 && memcmp(head.bytes, "RMRK", 4) == 0;
}

bool remark_files_recognize(struct slice head, bool expected) {
  return is_bitstream(head) || yaml_looks_like_remarks(head, expected);
}

// What a piece turned out to hold, in order.
struct finding {
  enum { FOUND_REMARKS, FOUND_MODULE, FOUND_PROBLEM } kind;
  struct remark_batch batch;
  const char *text, *phase; // a module's name, or a problem's cause
  size_t line, more;        // further problems that are only counted
  bool lost;
};

struct work {
  struct yaml_sink sink;
  uint64_t turn;
  const char *path;
  bool is_first, was_bitstream;
  struct error failure; // what ended the file early; empty if nothing did
  struct yaml_piece piece;
  size_t lines;
  struct remark_builder builder;
  VECTOR(struct finding) findings;
  struct arena arena;
};

struct shared {
  const struct remark_import *import;

  pthread_mutex_t reading;
  size_t next_file;
  struct yaml_cutter cutter;
  bool was_bitstream;
  struct error failure;
  uint64_t turns_taken;

  pthread_mutex_t storing;
  pthread_cond_t turn_passed;
  uint64_t turn;
  struct remark_paths paths;
  struct remark_origin origin;
  int64_t process, modules, problems, damaged_files; // the first three of the file at hand
  bool in_module;
  size_t line;
};

// ---- Reading

static bool spool(struct stream *stream, const char *path) {
  int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  char bytes[65536];
  bool written = file >= 0;
  for (size_t got; written && (got = stream_read(stream, bytes, sizeof bytes));)
    written = write(file, bytes, got) == (ssize_t)got;
  return file >= 0 && close(file) == 0 && written;
}

// Each LLVM reads only its own version of the container, so the workers are tried from the newest
// to the oldest, until one succeeds or writes some remarks.
static void convert(const struct remark_import *import, struct arena *arena, const char *input,
                    const char *output, struct error *failure) {
  int yaml = open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (yaml < 0) {
    error_set(failure, "cannot write %s: %s", output, strerror(errno));
    return;
  }
  error_set(failure, "bitstream needs LLVM, which this optscope lacks");
  for (size_t i = import->install->major_count; i-- > 0;) {
    struct error cause = {0};
    struct worker worker;
    if (!worker_find(arena, import->install, import->install->majors[i], NULL, &worker,
                     i + 1 == import->install->major_count ? failure : IGNORE_ERROR))
      continue;
    struct subprocess command =
        worker_command(arena, &worker, (const char *const[]){"bitstream-to-yaml", input, NULL});
    command.output = yaml;
    if (subprocess_run(&command, &cause) == WORKER_STATUS_UNCONFINED) {
      *failure = cause;
      close(yaml);
      return;
    }
    bool fits = !cause.message[0] || lseek(yaml, 0, SEEK_END) > 0;
    if (fits || i + 1 == import->install->major_count || strcasestr(failure->message, "version"))
      *failure = cause;
    if (fits)
      break;
  }
  if (strstr(failure->message, "string table") && lseek(yaml, 0, SEEK_END) == 0)
    error_set(failure, "it has no texts: it is cut short, or from a clang before 22, which keeps "
                       "them in the object file. Compile with -fsave-optimization-record=yaml");
  else if (failure->message[0] && import->install->major_count) {
    const char *cause = arena_string(arena, failure->message);
    error_set(failure, "this bitstream is cut short or damaged (%s)", cause);
  }
  close(yaml);
}

static struct stream *open_as_yaml(struct shared *shared, struct stream *bitstream) {
  SCOPED(arena) arena = {0};
  const char *input = arena_format(&arena, "%s/bitstream", shared->import->scratch_folder);
  const char *output = arena_format(&arena, "%s.yaml", input);
  struct stream *yaml = NULL;
  if (spool(bitstream, input)) {
    convert(shared->import, &arena, input, output, &shared->failure);
    yaml = stream_open(output, &shared->failure);
  } else {
    error_from_errno(&shared->failure, "%s", input);
  }
  unlink(input);
  unlink(output);
  stream_close(bitstream);
  return yaml;
}

static void open_next_file(struct shared *shared) {
  const struct remark_file *file = &shared->import->files.items[shared->next_file++];
  shared->failure.message[0] = '\0';
  struct stream *stream = file->stream ? file->stream : stream_open(file->path, &shared->failure);
  shared->was_bitstream = stream && is_bitstream(stream_head(stream));
  shared->cutter.stream = shared->was_bitstream ? open_as_yaml(shared, stream) : stream;
  shared->cutter.after_terminator = false;
}

static bool take_piece(struct shared *shared, struct work *work) {
  struct yaml_cutter *cutter = &shared->cutter;
  work->is_first = !cutter->stream;
  if (work->is_first && shared->next_file == shared->import->files.count)
    return false;
  if (work->is_first)
    open_next_file(shared);
  work->turn = shared->turns_taken++;
  work->path = shared->import->files.items[shared->next_file - 1].path;
  work->was_bitstream = shared->was_bitstream;
  work->piece.text.length = 0;
  work->piece.is_last = true;
  if (cutter->stream)
    yaml_cut_piece(cutter, PIECE_BYTES, &work->piece);
  if (!work->piece.is_last)
    return true;
  work->failure = shared->failure;
  if (cutter->stream && stream_failure(cutter->stream))
    error_set(&work->failure, "%s", stream_failure(cutter->stream));
  stream_close(cutter->stream);
  cutter->stream = NULL;
  return true;
}

// ---- Making blocks

static void finish_block(struct work *work) {
  if (work->builder.batch.row_count)
    VECTOR_PUSH(&work->findings,
                (struct finding){FOUND_REMARKS, .batch = remark_builder_take(&work->builder)});
}

static void found_remark(struct yaml_sink *sink, const struct remark *remark) {
  struct work *work = (struct work *)sink;
  remark_builder_add(&work->builder, remark);
  if (remark_builder_is_full(&work->builder))
    finish_block(work);
}

static void found_module(struct yaml_sink *sink, const char *name, const char *phase) {
  struct work *work = (struct work *)sink;
  finish_block(work);
  VECTOR_PUSH(&work->findings,
              (struct finding){FOUND_MODULE, .text = arena_string(&work->arena, name),
                               .phase = arena_string(&work->arena, phase)});
}

static void found_problem(struct yaml_sink *sink, size_t line, const char *cause, bool lost) {
  struct work *work = (struct work *)sink;
  struct finding *last = work->findings.count ? VECTOR_LAST(&work->findings) : NULL;
  if (work->findings.count > PROBLEMS_NAMED && last->kind == FOUND_PROBLEM)
    last->more++;
  else
    VECTOR_PUSH(&work->findings,
                (struct finding){FOUND_PROBLEM, .text = arena_string(&work->arena, cause),
                                 .line = line, .lost = lost});
}

// ---- Storing

static void end_module(struct shared *shared) {
  if (shared->in_module)
    store_end_stage(shared->import->store, &(struct stage_result){.complete = true});
  shared->in_module = false;
}

static void begin_module(struct shared *shared, const char *name, const char *phase) {
  static const char *const phases[] = {"pre-link", "thin-lto", "full-lto", "jit", "compile"};
  struct store *store = shared->import->store;
  end_module(shared);
  uint64_t identity[] = {clock_read(CLOCK_REALTIME), (uint64_t)getpid(), shared->turn};
  if (!shared->process)
    shared->process = store_add_process(
        store, &(struct process_record){.identity = map_hash(identity, sizeof identity, 0),
                                        .host = "import",
                                        .subject = shared->origin.file,
                                        .product = shared->origin.file,
                                        .whole = true,
                                        .exited = UNKNOWN});
  size_t known = 0;
  while (known + 1 < COUNT_OF(phases) && strcmp(phase, phases[known]) != 0)
    known++;
  store_begin_stage(store, &(struct stage_record){.process = shared->process,
                                                  .module_number = ++shared->modules,
                                                  .name = name,
                                                  .phase = phases[known]});
  shared->in_module = true;
}

static void store_batch(struct shared *shared, struct remark_batch *batch) {
  if (!shared->in_module)
    begin_module(shared, shared->origin.module, shared->origin.phase);
  int64_t *ids = arena_allocate(&batch->arena, batch->files.count * sizeof *ids);
  for (size_t i = 0; i < batch->files.count; i++)
    ids[i] = remark_paths_resolve(&shared->paths, batch->files.items[i]);
  store_add_remarks(shared->import->store, batch, ids);
}

static const char *name_of(const struct work *work) {
  return strcmp(work->path, "-") == 0 ? "<stdin>" : work->path;
}

static void store_problem(struct shared *shared, const struct work *work,
                          const struct finding *problem) {
  struct store *store = shared->import->store;
  const char *outcome = problem->lost ? "; it is left out" : "";
  bool is_named = shared->problems < PROBLEMS_NAMED && shared->damaged_files < DAMAGED_FILES_NAMED;
  shared->problems += 1 + (int64_t)problem->more;
  if (is_named && work->was_bitstream)
    store_warn_gap(store, GAP_REMARKS, "%s: %s%s", name_of(work), problem->text, outcome);
  else if (is_named)
    store_warn_gap(store, GAP_REMARKS, "%s:%zu: %s%s", name_of(work),
                   shared->line + problem->line + 1, problem->text, outcome);
}

static void end_file(struct shared *shared, const struct work *work) {
  struct store *store = shared->import->store;
  bool is_named = shared->damaged_files < DAMAGED_FILES_NAMED;
  if (is_named && shared->problems > PROBLEMS_NAMED)
    store_warn_gap(store, GAP_REMARKS, "%s: %lld more damaged parts are left out", name_of(work),
                   (long long)shared->problems - PROBLEMS_NAMED);
  if (is_named && work->failure.message[0] && work->was_bitstream)
    store_warn_gap(store, GAP_REMARKS, "%s: %s%s", name_of(work), work->failure.message,
                   shared->process ? "; the remarks before that are kept" : "");
  else if (is_named && work->failure.message[0])
    store_warn_gap(store, GAP_REMARKS, "%s:%zu: %s; the remarks before that are kept",
                   name_of(work), shared->line + 1, work->failure.message);
  shared->damaged_files += shared->problems || work->failure.message[0];
  end_module(shared);
  store_commit(store);
}

static void store_work(struct shared *shared, struct work *work) {
  if (work->is_first) {
    shared->origin = remark_paths_enter(&shared->paths, work->path);
    shared->process = shared->modules = shared->problems = 0;
    shared->line = 0;
  }
  VECTOR_FOR_EACH(finding, &work->findings) {
    if (finding->kind == FOUND_REMARKS)
      store_batch(shared, &finding->batch);
    else if (finding->kind == FOUND_MODULE)
      begin_module(shared, finding->text, finding->phase);
    else
      store_problem(shared, work, finding);
    remark_batch_free(&finding->batch);
  }
  shared->line += work->lines;
  if (work->piece.is_last)
    end_file(shared, work);
}

static void *run_thread(void *data) {
  struct shared *shared = data;
  struct work work = {.sink = {found_remark, found_module, found_problem}};
  for (;;) {
    pthread_mutex_lock(&shared->reading);
    bool has_piece = take_piece(shared, &work);
    pthread_mutex_unlock(&shared->reading);
    if (!has_piece)
      break;
    work.lines = work.piece.text.length ? yaml_read_piece(&work.piece, &work.sink) : 0;
    finish_block(&work);

    pthread_mutex_lock(&shared->storing);
    while (shared->turn != work.turn)
      pthread_cond_wait(&shared->turn_passed, &shared->storing);
    store_work(shared, &work);
    progress_show("pieces of remarks read", (int64_t)work.turn, 0);
    shared->turn++;
    pthread_cond_broadcast(&shared->turn_passed);
    pthread_mutex_unlock(&shared->storing);
    work.findings.count = 0;
    arena_free(&work.arena);
  }
  buffer_free(&work.piece.text);
  remark_builder_free(&work.builder);
  VECTOR_FREE(&work.findings);
  return NULL;
}

void remark_files_import(const struct remark_import *import) {
  struct shared shared = {.import = import,
                          .reading = PTHREAD_MUTEX_INITIALIZER,
                          .storing = PTHREAD_MUTEX_INITIALIZER,
                          .turn_passed = PTHREAD_COND_INITIALIZER,
                          .paths = {.store = import->store, .options = import->paths}};
  cpu_set_t cores;
  int wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  pthread_t threads[MOST_THREADS];
  int started = 0;
  while (started + 1 < wanted && started + 1 < MOST_THREADS &&
         pthread_create(&threads[started], NULL, run_thread, &shared) == 0)
    started++;
  run_thread(&shared);
  while (started)
    pthread_join(threads[--started], NULL);
  if (shared.damaged_files > DAMAGED_FILES_NAMED)
    store_warn_gap(import->store, GAP_REMARKS, "%lld more files are damaged",
                   (long long)shared.damaged_files - DAMAGED_FILES_NAMED);
  remark_paths_finish(&shared.paths);
  buffer_free(&shared.cutter.rest);
}
