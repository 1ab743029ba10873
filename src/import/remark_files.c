// Every thread does the same: take the next piece of the input, make it into finished blocks, and
// put those in a queue. Only the middle step takes long, and it needs no lock. Whichever thread
// finds the head of the queue ready stores it, while the others go on: storing a piece can take a
// while, since it reads and packs the source files that its remarks name.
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
enum { QUEUE_LENGTH = 128 }; // pieces that are taken and not yet stored
enum { FLUSH_BYTES = 512 * 1024 };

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

// What is kept of a piece until it is stored.
struct work {
  const char *path;
  bool is_first, is_last, was_bitstream, is_ready;
  const char *failure; // what ended the file early, or NULL
  size_t lines;
  VECTOR(struct finding) findings;
  struct arena arena;
};

struct thread {
  struct yaml_sink sink;
  struct yaml_piece piece;
  struct remark_builder builder;
  struct work *work;
};

struct shared {
  const struct remark_import *import;

  pthread_mutex_t reading;
  size_t next_file;
  struct yaml_cutter cutter;
  bool was_bitstream;
  struct error failure;
  uint64_t turns_taken;

  pthread_mutex_t queueing; // guards `turn`, `is_storing` and each work's `is_ready`
  pthread_cond_t turn_passed;
  struct work queue[QUEUE_LENGTH];
  uint64_t turn; // the number of the next piece to store
  bool is_storing;

  // The rest belongs to the thread that has set `is_storing`.
  struct remark_paths paths;
  struct remark_origin origin;
  int64_t process, modules, problems, damaged_files; // the first three of the file at hand
  bool in_module;
  size_t line;
  size_t unflushed; // bytes of blocks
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

static struct work *join_queue(struct shared *shared) {
  pthread_mutex_lock(&shared->queueing);
  while (shared->turns_taken - shared->turn == QUEUE_LENGTH)
    pthread_cond_wait(&shared->turn_passed, &shared->queueing);
  pthread_mutex_unlock(&shared->queueing);
  progress_show("pieces of remarks read", (int64_t)shared->turns_taken, 0);
  return &shared->queue[shared->turns_taken++ % QUEUE_LENGTH];
}

// NULL at the end of the last file.
static struct work *take_piece(struct shared *shared, struct yaml_piece *piece) {
  struct yaml_cutter *cutter = &shared->cutter;
  if (!cutter->stream && shared->next_file == shared->import->files.count)
    return NULL;
  struct work *work = join_queue(shared);
  work->is_first = !cutter->stream;
  if (work->is_first)
    open_next_file(shared);
  work->path = shared->import->files.items[shared->next_file - 1].path;
  work->was_bitstream = shared->was_bitstream;
  piece->text.length = 0;
  piece->is_last = true;
  if (cutter->stream)
    yaml_cut_piece(cutter, PIECE_BYTES, piece);
  work->is_last = piece->is_last;
  if (!work->is_last)
    return work;
  if (cutter->stream && stream_failure(cutter->stream))
    work->failure = stream_failure(cutter->stream);
  else if (shared->failure.message[0])
    work->failure = shared->failure.message;
  work->failure = arena_string(&work->arena, work->failure);
  stream_close(cutter->stream);
  cutter->stream = NULL;
  return work;
}

// ---- Making blocks

static void finish_block(struct thread *thread) {
  if (thread->builder.batch.row_count)
    VECTOR_PUSH(&thread->work->findings,
                (struct finding){FOUND_REMARKS, .batch = remark_builder_take(&thread->builder)});
}

static void found_remark(struct yaml_sink *sink, const struct remark *remark) {
  struct thread *thread = (struct thread *)sink;
  remark_builder_add(&thread->builder, remark);
  if (remark_builder_is_full(&thread->builder))
    finish_block(thread);
}

static void found_module(struct yaml_sink *sink, const char *name, const char *phase) {
  struct thread *thread = (struct thread *)sink;
  struct work *work = thread->work;
  finish_block(thread);
  VECTOR_PUSH(&work->findings,
              (struct finding){FOUND_MODULE, .text = arena_string(&work->arena, name),
                               .phase = arena_string(&work->arena, phase)});
}

static void found_problem(struct yaml_sink *sink, size_t line, const char *cause, bool lost) {
  struct work *work = ((struct thread *)sink)->work;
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
  shared->unflushed += batch->data.length;
  if (shared->unflushed < FLUSH_BYTES)
    return;
  shared->unflushed = 0;
  store_start_flush(shared->import->store);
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
  if (is_named && work->failure && work->was_bitstream)
    store_warn_gap(store, GAP_REMARKS, "%s: %s%s", name_of(work), work->failure,
                   shared->process ? "; the remarks before that are kept" : "");
  else if (is_named && work->failure)
    store_warn_gap(store, GAP_REMARKS, "%s:%zu: %s; the remarks before that are kept",
                   name_of(work), shared->line + 1, work->failure);
  shared->damaged_files += shared->problems || work->failure;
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
  if (work->is_last)
    end_file(shared, work);
  VECTOR_FREE(&work->findings);
  arena_free(&work->arena);
}

// Marks `work` as ready. Unless another thread is at it, stores all that is ready, in order.
static void hand_in(struct shared *shared, struct work *work) {
  pthread_mutex_lock(&shared->queueing);
  work->is_ready = true;
  while (!shared->is_storing && (work = &shared->queue[shared->turn % QUEUE_LENGTH])->is_ready) {
    shared->is_storing = true;
    pthread_mutex_unlock(&shared->queueing);
    store_work(shared, work);
    pthread_mutex_lock(&shared->queueing);
    *work = (struct work){0};
    shared->is_storing = false;
    shared->turn++;
    pthread_cond_signal(&shared->turn_passed);
  }
  pthread_mutex_unlock(&shared->queueing);
}

static void *run_thread(void *data) {
  struct shared *shared = data;
  struct thread thread = {.sink = {found_remark, found_module, found_problem}};
  for (;;) {
    pthread_mutex_lock(&shared->reading);
    thread.work = take_piece(shared, &thread.piece);
    pthread_mutex_unlock(&shared->reading);
    if (!thread.work)
      break;
    if (thread.piece.text.length)
      thread.work->lines = yaml_read_piece(&thread.piece, &thread.sink);
    finish_block(&thread);
    hand_in(shared, thread.work);
  }
  buffer_free(&thread.piece.text);
  remark_builder_free(&thread.builder);
  return NULL;
}

void remark_files_import(const struct remark_import *import) {
  struct shared shared = {.import = import,
                          .reading = PTHREAD_MUTEX_INITIALIZER,
                          .queueing = PTHREAD_MUTEX_INITIALIZER,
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
