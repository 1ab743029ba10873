// Wraps each libc function that starts a program in launch_begin() and launch_end(). All of them
// need a wrapper, because calls inside libc, as from execvp() to execve(), cannot be interposed.
#include "capture/attach/launch.h"
#include "capture/attach/preload.h"
#include "capture/attach/spawn_folder.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#pragma weak dlvsym // which musl lacks

typedef __typeof__(posix_spawn) spawn_function;

struct real_functions {
  __typeof__(execve) *execve, *execvpe;
  __typeof__(execv) *execv, *execvp;
  __typeof__(fexecve) *fexecve;
  int (*execveat)(int, const char *, char *const[], char *const[], int);
  spawn_function *posix_spawn, *posix_spawnp, *old_posix_spawn, *old_posix_spawnp;
  __typeof__(system) *system;
  __typeof__(popen) *popen;
};

static struct real_functions found;

// Finds the version of `name` from before glibc 2.15. If another library, such as a sanitizer,
// interposes `name` without a version, that one function serves both versions.
static spawn_function *find_old_version(const char *name, spawn_function *current) {
  bool is_from_libc = dlvsym && dlvsym(RTLD_NEXT, name, "GLIBC_2.15") == (void *)current;
  return is_from_libc ? (spawn_function *)dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5") : current;
}

#define FIND(name) found.name = (__typeof__(found.name))dlsym(RTLD_NEXT, #name)

// Looks up all the real functions at start-up: dlsym() needs much stack, and is not safe after
// fork() in a threaded program.
void exec_start(void) {
  FIND(execveat); // first: the next dlsym() clears the error if libc lacks it
  FIND(execvpe);
  FIND(execv);
  FIND(execvp);
  FIND(fexecve);
  FIND(posix_spawn);
  FIND(posix_spawnp);
  found.old_posix_spawn = find_old_version("posix_spawn", found.posix_spawn);
  found.old_posix_spawnp = find_old_version("posix_spawnp", found.posix_spawnp);
  FIND(system);
  FIND(popen);
  FIND(execve);
}

static const struct real_functions *real(void) {
  if (!found.execve) // another library's constructor calls before ours has run
    exec_start();
  return &found;
}

static struct launch begin(const char *file, bool search_path, char *const argv[],
                           char *const envp[]) {
  return launch_begin((struct program_start){file, argv, search_path, AT_FDCWD, AT_FDCWD}, envp);
}

// exec returns only if it has failed.
static int fail(const struct launch *launch, int result) {
  launch_end(launch, false);
  return result;
}

static int run_execve(const char *path, char *const argv[], char *const envp[]) {
  struct launch launch = begin(path, false, argv, envp);
  return fail(&launch, real()->execve(path, argv, launch.environment));
}

static int run_execv(const char *path, char *const argv[]) {
  struct launch launch = begin(path, false, argv, environ);
  return fail(&launch, launch.copy ? real()->execve(path, argv, launch.environment)
                                   : real()->execv(path, argv));
}

static int run_execvp(const char *file, char *const argv[]) {
  struct launch launch = begin(file, true, argv, environ);
  return fail(&launch, launch.copy ? real()->execvpe(file, argv, launch.environment)
                                   : real()->execvp(file, argv));
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[]) {
  return run_execve(path, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[]) {
  return run_execv(path, argv);
}

EXPORTED int execvp(const char *file, char *const argv[]) {
  return run_execvp(file, argv);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[]) {
  struct launch launch = begin(file, true, argv, envp);
  return fail(&launch, real()->execvpe(file, argv, launch.environment));
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[]) {
  struct launch launch = launch_begin((struct program_start){"", argv, false, AT_FDCWD, fd}, envp);
  return fail(&launch, real()->fexecve(fd, argv, launch.environment));
}

#if __GLIBC_PREREQ(2, 34)
EXPORTED int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags) {
  struct launch launch =
      launch_begin((struct program_start){path, argv, false, AT_FDCWD, fd}, envp);
  return fail(&launch, real()->execveat(fd, path, argv, launch.environment, flags));
}
#endif

// Declares `argv`, the arguments from `first` to the NULL, and leaves `rest` just after them.
// libc's execl() puts the same list on the stack.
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
  return run_execv(path, argv);
}

EXPORTED int execlp(const char *file, const char *arg, ...) {
  COLLECT_ARGUMENTS(arg);
  va_end(rest);
  return run_execvp(file, argv);
}

EXPORTED int execle(const char *path, const char *arg, ...) {
  COLLECT_ARGUMENTS(arg);
  char *const *envp = va_arg(rest, char *const *);
  va_end(rest);
  return run_execve(path, argv, envp);
}

// ---- posix_spawn

#define SPAWN_PARAMETERS                                                                           \
  pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,                         \
      const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]

static int spawn(spawn_function *function, bool search_path, SPAWN_PARAMETERS) {
  int folder = spawn_folder_open(actions);
  struct launch launch =
      launch_begin((struct program_start){file, argv, search_path, folder, folder}, envp);
  spawn_folder_close(folder);
  int failure = function(pid, file, actions, attributes, argv, launch.environment);
  launch_end(&launch, !failure);
  return failure;
}

// Defines `symbol`, which calls the member `name` of struct real_functions.
#define DEFINE_SPAWN(name, symbol, search_path)                                                    \
  EXPORTED spawn_function wrapped_##name;                                                          \
  int wrapped_##name(SPAWN_PARAMETERS) {                                                           \
    return spawn(real()->name, search_path, pid, file, actions, attributes, argv, envp);           \
  }                                                                                                \
  __asm__(".symver wrapped_" #name ", " symbol)

// A program that was linked against a glibc before 2.15 is bound to an older version of these two,
// which runs a file without "#!" in the shell. Later ports of glibc, as to arm64, have one version.
#if defined(__x86_64__)
DEFINE_SPAWN(old_posix_spawn, "posix_spawn@GLIBC_2.2.5", false);
DEFINE_SPAWN(old_posix_spawnp, "posix_spawnp@GLIBC_2.2.5", true);
DEFINE_SPAWN(posix_spawn, "posix_spawn@@GLIBC_2.15", false);
DEFINE_SPAWN(posix_spawnp, "posix_spawnp@@GLIBC_2.15", true);
#else
DEFINE_SPAWN(posix_spawn, "posix_spawn@@GLIBC_2.17", false);
DEFINE_SPAWN(posix_spawnp, "posix_spawnp@@GLIBC_2.17", true);
#endif

EXPORTED int system(const char *command) {
  launch_prepare_shell();
  return real()->system(command);
}

EXPORTED FILE *popen(const char *command, const char *modes) {
  launch_prepare_shell();
  return real()->popen(command, modes);
}
