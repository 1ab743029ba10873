#include "rerun/scratch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "base/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHORE_LIMIT_NS (3600 * SECOND) // for copying a tree or writing a file

// Memory that this process shares with the one that it forks to run a command.
static struct shared {
  volatile sig_atomic_t signal, group; // `group` is the command's process group, or 0
  bool succeeded;
  struct scratch_result result;
  struct error error;
} *shared;

// ---- Signals

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static void interrupt(int number) {
  int saved = errno;
  shared->signal = number;
  if (shared->group)
    kill(-shared->group, SIGKILL);
  errno = saved;
}

static void replace_handlers(void (*from)(int), void (*to)(int)) {
  for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
    struct sigaction action = {.sa_handler = to, .sa_flags = SA_RESTART}, old;
    if (sigaction(ending_signals[i], NULL, &old) == 0 && old.sa_handler == from)
      sigaction(ending_signals[i], &action, NULL);
  }
}

int scratch_signal(void) {
  return shared ? shared->signal : 0;
}

// ---- In the forked process

// Counts the threads of a process and of its descendants that run, or wait only for a processor.
static unsigned count_busy_threads(long pid) {
  SCOPED(arena) arena = {0};
  glob_t tasks = {0};
  unsigned count = 0;
  glob(arena_format(&arena, "/proc/%ld/task/*", pid), GLOB_NOSORT, NULL, &tasks);
  for (size_t i = 0; i < tasks.gl_pathc; i++)
    for (int reads_children = 0; reads_children < 2; reads_children++) {
      char text[4096] = "", *at = text;
      const char *name = reads_children ? "children" : "stat";
      int file = open(arena_format(&arena, "%s/%s", tasks.gl_pathv[i], name), O_RDONLY);
      (void)!read(file, text, sizeof text - 1);
      close(file);
      count += !reads_children && strrchr(text, ')') && text_after(strrchr(text, ')'), ") R");
      for (long child; reads_children && (child = strtol(at, &at, 10));)
        count += count_busy_threads(child);
    }
  globfree(&tasks);
  return count;
}

// Returns once the process has ended. Unlike CPU time over wall time, the result does not depend
// on how busy the machine is.
static bool watch_is_serial(pid_t pid) {
  unsigned looks = 0, others = 0;
  for (siginfo_t ended = {0};; looks++) {
    nanosleep(&(struct timespec){0, 5 * MILLISECOND}, NULL);
    unsigned busy = count_busy_threads(pid);
    if (waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid)
      return others <= 1 + looks / 20;
    others += busy != 1;
  }
}

static uint64_t nanoseconds_of(struct timeval time) {
  return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * 1000;
}

static bool run_and_time(const struct scratch_command *command, struct scratch_result *result,
                         struct error *error) {
  enum { WRITING = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND };
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, 0, command->input ?: "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, 1, command->output ?: "/dev/null", WRITING, 0600);
  if (command->errors)
    posix_spawn_file_actions_addopen(&streams, 2, command->errors, WRITING, 0600);
  else
    posix_spawn_file_actions_adddup2(&streams, 1, 2);
  pid_t pid;
  uint64_t start_ns = clock_read(CLOCK_MONOTONIC);
  errno =
      posix_spawnp(&pid, command->words[0], &streams, NULL, (char *const *)command->words, environ);
  if (errno)
    return error_from_errno(error, "cannot run %s", command->words[0]);
  result->is_serial = command->watches_threads && watch_is_serial(pid);
  struct rusage usage = {0};
  TEMP_FAILURE_RETRY(wait4(pid, &result->status, 0, &usage));
  result->wall_ns = clock_read(CLOCK_MONOTONIC) - start_ns;
  result->cpu_ns = nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
  return true;
}

struct job {
  const struct scratch_tree *tree;
  const struct scratch_command *command;
};

static int run_in_tree(void *data) {
  const struct job *job = data;
  const struct scratch_command *command = job->command;
  struct error *error = &shared->error;
  replace_handlers(interrupt, SIG_DFL);
  shared->group = getpgrp();
  if (shared->signal || !scratch_enter(job->tree, error))
    return 1;
  if (command->folder && (chdir(command->folder) != 0 || setenv("PWD", command->folder, true) != 0))
    return !error_from_errno(error, "%s", command->folder);
  for (size_t i = 0; command->variables && i < command->variables->count; i++)
    putenv((char *)command->variables->items[i]);
  shared->succeeded = command->function ? command->function(command->data, error)
                                        : run_and_time(command, &shared->result, error);
  return !shared->succeeded;
}

// ---- Running

bool scratch_run(const struct scratch_tree *tree, const struct scratch_command *command,
                 struct scratch_result *result, struct error *error) {
  SCOPED(arena) arena = {0};
  shared->succeeded = false;
  shared->result = (struct scratch_result){0};
  shared->error = (struct error){0};
  int status = subprocess_run(
      &(struct subprocess){command->name, (const char *[]){command->name},
                           .seconds = command->limit_ns / SECOND + 1, .has_no_memory_limit = true,
                           .function = run_in_tree, .data = &(struct job){tree, command}},
      error);
  shared->group = 0;
  workspace_remove(arena_format(&arena, "%s/work", tree->folder));
  *result = shared->result;
  result->timed_out = status == SUBPROCESS_TIMED_OUT;
  if (shared->signal)
    return error_set(error, "interrupted");
  if (shared->error.message[0] && !shared->succeeded)
    *error = shared->error;
  else if (shared->succeeded)
    *error = (struct error){0};
  return shared->succeeded;
}

void scratch_quote_end(const char *output, struct error *error) {
  enum { QUOTED_BYTES = 1200 };
  SCOPED(arena) arena = {0};
  SCOPED(buffer) lines = {0};
  size_t length = strlen(output);
  const char *cut = length > QUOTED_BYTES ? strchr(output + length - QUOTED_BYTES, '\n') : NULL;
  for (struct slice rest = slice_of(cut ? cut + 1 : output); rest.length;) {
    struct slice line = text_next_line(&rest);
    buffer_append_string(&lines, "\n  ");
    text_append_printable(&lines, arena_copy(&arena, line.bytes, line.length));
  }
  error_add_lines(error, buffer_string(&lines));
}

struct new_file {
  const char *path;
  struct slice text;
};

static bool write_file(void *data, struct error *error) {
  const struct new_file *file = data;
  SCOPED(arena) arena = {0};
  char real[PATH_MAX];
  const char *path = realpath(file->path, real) ?: file->path;
  return file_make_folders(path_folder(&arena, path), 0777, error) &&
         file_write(path, file->text, 0666, error);
}

bool scratch_write(const struct scratch_tree *tree, const char *path, struct slice text,
                   struct error *error) {
  struct scratch_command command = {"writing a file", .limit_ns = CHORE_LIMIT_NS,
                                    .function = write_file, .data = &(struct new_file){path, text}};
  return scratch_run(tree, &command, &(struct scratch_result){0}, error);
}

// ---- Trees

// The kernel would not take one tree as a layer below another, since the trees themselves are
// below a folder that has an overlay. So a tree is copied.
bool scratch_tree_create(struct scratch *scratch, const struct scratch_tree *from,
                         struct scratch_tree *tree, struct error *error) {
  struct arena *arena = &scratch->arena;
  *tree = (struct scratch_tree){
      scratch, arena_format(arena, "%s/tree-%u", scratch->folder, ++scratch->tree_count)};
  if (!from)
    return file_make_folders(tree->folder, 0700, error);
  const char *words[] = {"cp", "-a", "--reflink=auto", from->folder, tree->folder, NULL};
  return subprocess_run(&(struct subprocess){"cp", words, .seconds = CHORE_LIMIT_NS / SECOND},
                        error) == 0;
}

void scratch_tree_remove(struct scratch_tree *tree) {
  if (tree->folder)
    workspace_remove(tree->folder);
  tree->folder = NULL;
}

const char *scratch_locate(const struct scratch_tree *tree, struct arena *arena, const char *path) {
  const char *stored = arena_format(arena, "%s/files%s", tree->folder, path);
  return access(stored, F_OK) == 0 ? stored : path;
}

void scratch_visit(const struct scratch_tree *tree, scratch_visitor *visit, void *data) {
  SCOPED(arena) arena = {0};
  char *top = arena_format(&arena, "%s/files", tree->folder);
  FTS *walk = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
  for (FTSENT *entry; walk && (entry = fts_read(walk));)
    if (entry->fts_level && entry->fts_info != FTS_D && entry->fts_info != FTS_NS)
      visit(data, entry->fts_path + strlen(top), entry->fts_path, entry->fts_statp);
  if (walk)
    fts_close(walk);
}

bool scratch_create(struct scratch *scratch, const string_list *folders, struct error *error) {
  *scratch = (struct scratch){0};
  if (!shared && (shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS, -1, 0)) == MAP_FAILED)
    memory_exhausted();
  replace_handlers(SIG_DFL, interrupt);
  scratch_choose_overlays(scratch, folders);
  return (scratch->folder = workspace_create(&scratch->arena, error));
}

void scratch_free(struct scratch *scratch) {
  if (scratch->folder)
    workspace_remove(scratch->folder);
  replace_handlers(interrupt, SIG_DFL);
  VECTOR_FREE(&scratch->wanted);
  VECTOR_FREE(&scratch->covered);
  arena_free(&scratch->arena);
  scratch->folder = NULL;
}
