// Watches the programs that a process starts, and takes this library out of LD_PRELOAD for those it
// would hurt: a program for another loader, or any program once the library is out of reach, as in
// a chroot. All of this may run after vfork(), so it allocates only on the stack.
#include "attach/preload.h"
#include "attach/program.h"
#include "recorder/log_format.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VARIABLE "LD_PRELOAD="

static struct {
  __typeof__(execve) *execve, *execvpe;
  __typeof__(execv) *execv, *execvp;
  __typeof__(posix_spawn) *posix_spawn;
} real;

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define FIND(name) real.name = NEXT(name)
#define REAL(name) (real.name ? real.name : NEXT(name)) // another constructor may call before ours

// dlsym() is not safe in the child of a threaded program, so what those call is found at the start.
void exec_start(void) {
  FIND(execve);
  FIND(execvpe);
  FIND(execv);
  FIND(execvp);
  FIND(posix_spawn);
}

static char *find_variable(char *const environment[], const char *prefix) {
  size_t length = strlen(prefix);
  for (; environment && *environment; environment++)
    if ((*environment)[0] == prefix[0] && strncmp(*environment, prefix, length) == 0)
      return *environment;
  return NULL;
}

// Where this library stands in the variable, or NULL.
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

// Writes `variable` without this library to `out`. False if it names no other.
static bool copy_without_own_entry(char *out, const char *variable) {
  const char *entry = find_own_entry(variable), *rest = entry + strlen(preload_get()->path);
  if (*rest)
    rest++;
  else if (entry > variable + strlen(VARIABLE))
    entry--;
  memcpy(mempcpy(out, variable, (size_t)(entry - variable)), rest, strlen(rest) + 1);
  return out[strlen(VARIABLE)] != '\0';
}

// A build tool that clears the environment hides all that it starts from the recording.
static void notice_lost_environment(const char *file, bool search_path, char *const arguments[]) {
  for (; arguments && *arguments; arguments++)
    if (strstr(*arguments, "/" ADAPTER_FILE_PREFIX)) // the flags of `optscope flags`
      return;
  if (search_path || access(file, X_OK) == 0) // some callers try each folder of the PATH
    preload_post(NOTICE_ENVIRONMENT_LOST, 0);
}

// The LD_PRELOAD entry of `environment` if this library must be taken out of it, else NULL.
static char *harmful_variable(const char *file, bool search_path, char *const arguments[],
                              char *const environment[]) {
  int saved_errno = errno;
  bystanders_see_spawn(arguments);
  char *variable = find_variable(environment, VARIABLE);
  bool preloaded = find_own_entry(variable) != NULL;
  if (file && (!preloaded || !find_variable(environment, LOG_FOLDER_VARIABLE "=")))
    notice_lost_environment(file, search_path, arguments);
  bool harmful = preloaded && (access(preload_get()->path, R_OK) != 0 ||
                               (file && !program_accepts_preload(file, search_path)));
  errno = saved_errno;
  return harmful ? variable : NULL;
}

static size_t count_of(char *const strings[]) {
  size_t count = 0;
  while (strings[count])
    count++;
  return count;
}

static char *const *copy_environment(char **copy, char *shorter, char *const environment[],
                                     const char *variable) {
  char **out = copy;
  for (; *environment; environment++) {
    if (*environment != variable)
      *out++ = *environment;
    else if (copy_without_own_entry(shorter, variable))
      *out++ = shorter;
  }
  *out = NULL;
  return copy;
}

// The environment to run `file` with: the one given, or a copy in the caller's stack frame.
#define SAFE_ENVIRONMENT(file, search_path, arguments, environment)                                \
  __extension__({                                                                                  \
    char *variable = harmful_variable(file, search_path, arguments, environment);                  \
    char **copy = variable ? (char **)alloca((count_of(environment) + 1) * sizeof *copy) : NULL;   \
    char *shorter = variable ? alloca(strlen(variable) + 1) : NULL;                                \
    variable ? copy_environment(copy, shorter, environment, variable) : (environment);             \
  })

EXPORTED int execve(const char *path, char *const argv[], char *const envp[]) {
  return REAL(execve)(path, argv, SAFE_ENVIRONMENT(path, false, argv, envp));
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[]) {
  return REAL(execvpe)(file, argv, SAFE_ENVIRONMENT(file, true, argv, envp));
}

EXPORTED int execv(const char *path, char *const argv[]) {
  char *const *envp = SAFE_ENVIRONMENT(path, false, argv, environ);
  return envp == environ ? REAL(execv)(path, argv) : REAL(execve)(path, argv, envp);
}

EXPORTED int execvp(const char *file, char *const argv[]) {
  char *const *envp = SAFE_ENVIRONMENT(file, true, argv, environ);
  return envp == environ ? REAL(execvp)(file, argv) : REAL(execvpe)(file, argv, envp);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[]) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  return NEXT(fexecve)(fd, argv, SAFE_ENVIRONMENT(path, false, argv, envp));
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const argv[],
                         char *const envp[]) {
  return REAL(posix_spawn)(pid, path, actions, attributes, argv,
                           SAFE_ENVIRONMENT(path, false, argv, envp));
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const argv[],
                          char *const envp[]) {
  return NEXT(posix_spawnp)(pid, file, actions, attributes, argv,
                            SAFE_ENVIRONMENT(file, true, argv, envp));
}

// Declares `argv`, the arguments from `first` to the NULL, and leaves `rest` just after them.
#define COLLECT_ARGUMENTS(first)                                                                   \
  va_list rest;                                                                                    \
  size_t count = 1;                                                                                \
  va_start(rest, first);                                                                           \
  for (const char *next = (first); next; next = va_arg(rest, const char *))                        \
    count++;                                                                                       \
  va_end(rest);                                                                                    \
  char **argv = (char **)alloca(count * sizeof *argv);                                             \
  va_start(rest, first);                                                                           \
  for (size_t i = 0; i < count; i++)                                                               \
  argv[i] = i ? va_arg(rest, char *) : (char *)(first)

EXPORTED int execl(const char *path, const char *arg, ...) {
  COLLECT_ARGUMENTS(arg);
  va_end(rest);
  return execv(path, argv);
}

EXPORTED int execlp(const char *file, const char *arg, ...) {
  COLLECT_ARGUMENTS(arg);
  va_end(rest);
  return execvp(file, argv);
}

EXPORTED int execle(const char *path, const char *arg, ...) {
  COLLECT_ARGUMENTS(arg);
  char *const *envp = va_arg(rest, char *const *);
  va_end(rest);
  return execve(path, argv, envp);
}

// system() and popen() start the shell with the process's own environment, past the hooks above.
static void leave_own_environment_if_harmful(void) {
  char *variable = harmful_variable(NULL, false, NULL, environ);
  char *shorter = variable ? alloca(strlen(variable) + 1) : NULL;
  if (variable && copy_without_own_entry(shorter, variable))
    setenv("LD_PRELOAD", shorter + strlen(VARIABLE), true);
  else if (variable)
    unsetenv("LD_PRELOAD");
}

EXPORTED int system(const char *command) {
  leave_own_environment_if_harmful();
  return NEXT(system)(command);
}

EXPORTED FILE *popen(const char *command, const char *modes) {
  leave_own_environment_if_harmful();
  return NEXT(popen)(command, modes);
}
