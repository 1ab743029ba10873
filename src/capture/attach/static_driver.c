// Has the driver of a static clang start its -cc1 job as a child, whose arguments we can add to.
//
// The driver runs a lone job inside itself, unless CC_PRINT_PROC_STAT asks what each job has cost.
// So we answer its getenv() for that variable, which also tells us that it is clang, whatever its
// name. Neither its arguments nor its environment change.
#include "capture/attach/static.h"

#include "base/memory.h"
#include "base/text.h"
#include "wire/compiler_names.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define VARIABLE "CC_PRINT_PROC_STAT"

static __typeof__(getenv) *real_getenv;
static __typeof__(wait4) *real_wait4;

static bool starts_children; // because we have asked for that
static bool has_lone_job;    // which would otherwise have run inside the driver
static const char *obstacle; // why a compile that runs inside the driver is not recorded

void static_driver_start(void) {
  real_getenv = (__typeof__(real_getenv))dlsym(RTLD_NEXT, "getenv");
  real_wait4 = (__typeof__(real_wait4))dlsym(RTLD_NEXT, "wait4");
}

static bool is_own_file(const char *path) {
  struct stat own, other;
  return stat(preload_get()->program, &own) == 0 && stat(path, &other) == 0 &&
         own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

bool static_driver_is_parent(void) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/exe", (int)getppid());
  return is_own_file(path);
}

static bool has_any(char *const arguments[], const char *const *flags) {
  while (*flags && !compilers_have_argument(arguments, *flags))
    flags++;
  return *flags != NULL;
}

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *obstacle_to_child(char *const arguments[]) {
  if (has_any(arguments, ANY_OF("-v", "--verbose")) || getenv("CC_PRINT_OPTIONS"))
    return "recording would change the commands that it prints. Drop -v, or add "
           "-fno-integrated-cc1";
  if (!getauxval(AT_BASE) ||
      (compilers_have_argument(arguments, "-no-canonical-prefixes") && !is_own_file(arguments[0])))
    return "it could not start itself as a child. Run it directly, by its path";
  return NULL;
}

// Only a crash looks different if this guess is wrong.
static bool seems_to_have_lone_job(char *const arguments[]) {
  size_t sources = 0;
  for (size_t i = 1; arguments[i]; i++)
    sources += command_is_source_file(arguments[i]);
  return sources <= 1 && compilers_write_code(arguments) &&
         !has_any(arguments, ANY_OF("-fno-integrated-cc1", "-fno-integrated-as")) &&
         !compilers_have_text(arguments, "-save-temps");
}

static void examine_driver(bool user_has_variable) {
  struct command command;
  if (!preload_get()->log_folder || !static_llvm_is_hidden() || !static_llvm_version().llvm_major ||
      !command_read(&command))
    return;
  unrecorded_cancel_static();
  char *const *arguments = command.arguments;
  if (!user_has_variable &&
      !has_any(arguments, ANY_OF("-E", "-M", "-MM", "-fsyntax-only", "-###")) &&
      !compilers_have_text(arguments, "-fproc-stat-report") && !compilers_load_adapter(arguments)) {
    const char *found = obstacle_to_child(arguments);
    starts_children = !found;
    has_lone_job = starts_children && seems_to_have_lone_job(arguments);
    obstacle = compilers_write_code(arguments) ? found : NULL;
  }
  command_free(&command);
}

// An allocator may call this before our constructor has run, and before dlsym() can.
EXPORTED char *getenv(const char *name) {
  char *value = real_getenv ? real_getenv(name) : secure_getenv(name);
  const char *rest = text_after(name, VARIABLE);
  if (!rest)
    return value;
  if (!rest[0]) {
    int saved_errno = errno;
    examine_driver(value != NULL);
    errno = saved_errno;
  }
  // The costs go to the file VARIABLE_FILE. The driver says nothing if it cannot open that.
  return starts_children ? (char *)"/" : value;
}

// The driver turns a crash inside itself into the exit code 128 + N, and other signals end it.
static void see_child_end(int *status) {
  static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
  obstacle = NULL;
  if (!has_lone_job || !WIFSIGNALED(*status))
    return;
  int signal = WTERMSIG(*status);
  for (size_t i = 0; i < COUNT_OF(crashes); i++)
    if (signal == crashes[i])
      *status = (128 + signal) << 8;
  if (WIFSIGNALED(*status))
    raise(signal);
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
  pid_t ended = real_wait4 ? real_wait4(pid, status, options, usage)
                           : (pid_t)syscall(SYS_wait4, pid, status, options, usage);
  if (ended > 0 && status)
    see_child_end(status);
  return ended;
}

__attribute__((destructor)) static void report_compile_inside_driver(void) {
  if (obstacle)
    static_give_up(obstacle);
}
