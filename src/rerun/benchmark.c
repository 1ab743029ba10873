#include "rerun/benchmark.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

bool benchmark_keep_input(struct benchmark *benchmark, struct scratch *scratch,
                          struct error *error) {
  enum { WAIT_MS = 300, BLOCK = 65536 }; // a pipe that stays silent is taken to be left open idly
  struct stat status;
  if (fstat(STDIN_FILENO, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)) ||
      poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, WAIT_MS) <= 0)
    return true;
  SCOPED(buffer) bytes = {0};
  for (ssize_t got; !scratch_signal() &&
                    poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1) > 0 &&
                    (got = read(STDIN_FILENO, buffer_reserve(&bytes, BLOCK), BLOCK)) > 0;)
    bytes.length += (size_t)got;
  benchmark->input = arena_format(&scratch->arena, "%s/input", scratch->folder);
  return file_write(benchmark->input, buffer_slice(&bytes), 0600, error);
}

// ---- The files that a run writes

struct written_files {
  const struct benchmark *benchmark;
  struct map before; // the change time of each path
  struct run_output *output;
};

static uint64_t change_time(const struct stat *status) {
  return map_mix((uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec) | 1;
}

static void note_file(void *data, const char *path, const char *stored, const struct stat *status) {
  (void)stored;
  map_put(&((struct written_files *)data)->before, map_hash_string(path, 0), change_time(status));
}

static void add_part(struct run_output *output, const char *name, const char *path) {
  SCOPED_MAPPING bytes = {0};
  file_map(path, &bytes, IGNORE_ERROR);
  run_output_add(output, name, bytes);
}

static bool is_cache(const struct benchmark *benchmark, const char *name) {
  for (const char *const *word = benchmark->words; *word; word++)
    if (strstr(*word, name))
      return false;
  return name[0] == '.' || strstr(name, "/.") || strstr(name, "__pycache__") ||
         strstr(name, "/compiled/v1."); // the last is in a Julia depot
}

static void take_file(void *data, const char *path, const char *stored, const struct stat *status) {
  struct written_files *files = data;
  const char *name = path_inside(files->benchmark->folder, path) ?: path;
  uint64_t before = map_get(&files->before, map_hash_string(path, 0));
  if (before == change_time(status) || is_cache(files->benchmark, name))
    return;
  if (files->output && S_ISREG(status->st_mode))
    add_part(files->output, name, stored);
  if (!before)
    remove(stored);
}

// ---- Running

bool benchmark_run(const struct benchmark *benchmark, struct contender *contender,
                   const char *const *prefix, struct run_output *output, struct error *error) {
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) words = {0};
  for (; prefix && *prefix; prefix++)
    VECTOR_PUSH(&words, *prefix);
  for (const char *const *word = benchmark->words; *word; word++)
    VECTOR_PUSH(&words, *word);
  VECTOR_PUSH(&words, NULL);
  const char *shared = contender->tree.scratch->folder;
  struct scratch_command command = {"the benchmark",
                                    words.items,
                                    benchmark->folder,
                                    &contender->variables,
                                    benchmark->input,
                                    arena_format(&arena, "%s/stdout", shared),
                                    arena_format(&arena, "%s/stderr", shared),
                                    benchmark->limit_ns,
                                    .watches_threads = output != NULL};
  struct written_files files = {benchmark, .output = output};
  scratch_visit(&contender->tree, note_file, &files);
  bool ran = scratch_run(&contender->tree, &command, &contender->last, error);
  if (ran && output) {
    output->status = contender->last.status;
    contender->is_serial = contender->last.is_serial;
    add_part(output, "standard output", command.output);
    add_part(output, "standard error", command.errors);
  }
  scratch_visit(&contender->tree, take_file, &files);
  unlink(command.output); // truncating it would count as the next run's time
  unlink(command.errors);
  map_free(&files.before);
  return ran;
}

bool benchmark_time_pair(const struct benchmark *benchmark, struct contender *old,
                         struct contender *new, struct timing *timing, struct error *error) {
  unsigned char coin = 0;
  (void)!getrandom(&coin, 1, 0);
  if (!benchmark_run(benchmark, coin & 1 ? old : new, NULL, NULL, error) ||
      !benchmark_run(benchmark, coin & 1 ? new : old, NULL, NULL, error))
    return false;
  if (old->last.status != new->last.status)
    return error_set(error, "the benchmark's exit status changed while it was timed");
  if (benchmark_uses_cpu_time(old, new))
    timing_add(timing, (double)old->last.cpu_ns, (double)new->last.cpu_ns);
  else
    timing_add(timing, (double)old->last.wall_ns, (double)new->last.wall_ns);
  return true;
}
