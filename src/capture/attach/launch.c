#include "capture/attach/launch.h"

#include "base/text.h"
#include "capture/attach/preload.h"
#include "wire/command.h"
#include "wire/compiler_names.h"
#include "wire/log_format.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define VARIABLE "LD_PRELOAD="

static char *find_variable(char *const environment[], const char *prefix) {
  for (; environment && *environment; environment++)
    if (text_after(*environment, prefix))
      return *environment;
  return NULL;
}

// The position of this library's path in "LD_PRELOAD=...", or NULL.
static const char *find_own_entry(const char *variable) {
  const char *path = preload_get()->path;
  for (const char *entry = variable ? variable + strlen(VARIABLE) : ""; *entry;) {
    size_t length = strcspn(entry, ": ");
    if (length && length == strlen(path) && memcmp(entry, path, length) == 0)
      return entry;
    entry += length + (entry[length] != '\0');
  }
  return NULL;
}

// Copies `variable` to `out` without this library. False if no other library is left in it.
static bool copy_without_own_entry(char *out, const char *variable) {
  const char *entry = find_own_entry(variable), *rest = entry + strlen(preload_get()->path);
  if (*rest)
    rest++;
  else if (entry > variable + strlen(VARIABLE))
    entry--;
  memcpy(mempcpy(out, variable, (size_t)(entry - variable)), rest, strlen(rest) + 1);
  return out[strlen(VARIABLE)] != '\0';
}

// An environment without this library, in memory from mmap(). The new LD_PRELOAD follows the list.
struct environment_copy {
  size_t bytes;
  pid_t owner;
  char *variables[];
};

// The child of vfork() shares its parent's memory, so a copy that it passes to exec would leak in
// the parent. The two share this variable too, so the thread's next launch can free that copy.
static __thread __attribute__((tls_model("initial-exec"))) struct environment_copy *newest_copy;

static void free_copy(struct environment_copy *copy) {
  newest_copy = NULL;
  munmap(copy, copy->bytes);
}

// NULL if memory is short.
static struct environment_copy *copy_without_preload(char *const environment[],
                                                     const char *variable) {
  if (newest_copy && newest_copy->owner != getpid())
    free_copy(newest_copy);
  size_t count = 0;
  while (environment[count])
    count++;
  size_t bytes =
      sizeof(struct environment_copy) + (count + 1) * sizeof(char *) + strlen(variable) + 1;
  struct environment_copy *copy =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED)
    return NULL;
  copy->bytes = bytes;
  copy->owner = getpid();
  char **out = copy->variables, *shorter = (char *)(copy->variables + count + 1);
  bool names_others = copy_without_own_entry(shorter, variable);
  for (size_t i = 0; i < count; i++)
    if (environment[i] != variable || names_others)
      *out++ = environment[i] == variable ? shorter : environment[i];
  return newest_copy = copy;
}

// True in a chroot or a sandbox, where the loader would print an error about LD_PRELOAD.
static bool library_is_unreadable(void) {
  return access(preload_get()->path, R_OK) != 0;
}

// Why nothing will be recorded in a program that is started with `environment`, or 0.
static enum notice_kind why_unrecorded(char *const environment[]) {
  // A `record` inside this one may name the library by another path.
  const char *variable = find_variable(environment, VARIABLE);
  if (!variable || !strstr(variable, "/" PRELOAD_FILE) ||
      !find_variable(environment, LOG_FOLDER_VARIABLE "="))
    return NOTICE_ENVIRONMENT_LOST;
  const char *own_folder = preload_get()->log_folder;
  return library_is_unreadable() || (own_folder && access(own_folder, W_OK) != 0) ? NOTICE_SANDBOX
                                                                                  : 0;
}

static struct launch prepare(const struct program_start *start, char *const environment[]) {
  const struct preload *preload = preload_get();
  unrecorded_see_spawn(start->arguments);
  enum notice_kind loss = why_unrecorded(environment);
  struct program_verdict verdict = program_check(start, loss ? NULL : preload->board);
  struct launch launch = {.environment = environment, .notice = verdict.notice};
  if (loss && verdict.exists && !compilers_load_adapter(start->arguments)) {
    const char *source =
        compilers_write_code(start->arguments) ? command_source(start->arguments) : NULL;
    launch.notice = notices_add(preload->board, loss, 0, preload->program, source);
  }
  const char *variable = find_variable(environment, VARIABLE);
  if (find_own_entry(variable) && (verdict.is_hurt_by_preload || (loss && library_is_unreadable())))
    launch.copy = copy_without_preload(environment, variable);
  if (launch.copy)
    launch.environment = launch.copy->variables;
  return launch;
}

struct launch launch_begin(struct program_start start, char *const environment[]) {
  static char *const no_arguments[] = {NULL};
  if (!start.file)
    return (struct launch){.environment = environment};
  if (!start.arguments)
    start.arguments = no_arguments;
  // A thread can be cancelled in open() and pread(), but not in exec or posix_spawn().
  int saved_errno = errno, cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  struct launch launch = prepare(&start, environment);
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved_errno;
  return launch;
}

void launch_end(const struct launch *launch, bool started) {
  if (!started)
    notices_withdraw(launch->notice);
  if (launch->copy)
    free_copy(launch->copy);
}

void launch_prepare_shell(void) {
  int saved_errno = errno;
  enum notice_kind loss = why_unrecorded(environ);
  if (loss)
    notices_add(preload_get()->board, loss, 0, preload_get()->program, NULL);
  const char *variable = find_variable(environ, VARIABLE);
  char *shorter = loss && find_own_entry(variable) && library_is_unreadable()
                      ? malloc(strlen(variable) + 1)
                      : NULL;
  if (shorter && copy_without_own_entry(shorter, variable))
    setenv("LD_PRELOAD", shorter + strlen(VARIABLE), true);
  else if (shorter)
    unsetenv("LD_PRELOAD");
  free(shorter);
  errno = saved_errno;
}
