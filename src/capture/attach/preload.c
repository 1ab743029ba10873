// The preload library's start-up and exit, and the facts about the process that its files share.
#include "capture/attach/preload.h"

#include "base/clock.h"
#include "base/path.h"
#include "capture/attach/static.h"
#include "wire/command.h"
#include "wire/compiler_names.h"
#include "wire/log_format.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct preload preload;
static void (*real_exit)(int);

// Copies a text of the process's stack, which programs overwrite to change their titles. A
// configure script starts thousands of small programs, and each page that this touches costs them
// all.
static const char *keep(const char *text) {
  static char texts[512];
  static size_t used;
  size_t bytes = strlen(text) + 1;
  if (bytes > sizeof texts - used)
    return strdup(text);
  used += bytes;
  return memcpy(texts + used - bytes, text, bytes);
}

// Asking /proc takes a tenth of what this library costs a small program. So use the path that it
// was started by, if that is neither a link nor a script.
static const char *find_program(void) {
  const char *given = (const char *)getauxval(AT_EXECFN), *name = program_invocation_short_name;
  char path[PATH_MAX];
  if (given && given[0] == '/' && getauxval(AT_BASE) && name &&
      strcmp(path_basename(given), name) == 0 && readlink(given, path, 1) < 0 && errno == EINVAL)
    return keep(given);
  command_program(path);
  return keep(path);
}

// Another library's constructor may call in before ours has run.
const struct preload *preload_get(void) {
  if (preload.path)
    return &preload;
  int saved_errno = errno;
  preload.start_wall_ns = clock_read(CLOCK_MONOTONIC);
  const char *program = find_program(), *folder = getenv(LOG_FOLDER_VARIABLE);
  preload.program = program ? program : "";
  if (folder && folder[0] && strlen(folder) < PATH_MAX)
    preload.log_folder = keep(folder);
  preload.board = notices_open(preload.log_folder);
  Dl_info self;
  preload.path = dladdr(&preload, &self) ? self.dli_fname : "";
  errno = saved_errno;
  return &preload;
}

struct posted_notice preload_post_about(enum notice_kind kind, uint32_t number,
                                        const char *subject) {
  int saved_errno = errno;
  struct command command;
  const char *source = command_read(&command) ? command_source(command.arguments) : NULL;
  // Recordings leave out configure probes anyway, so a missed one needs no notice.
  char *directory = getcwd(NULL, 0);
  const char *name = source ? source : "";
  struct posted_notice posted = {0};
  if (!compilers_is_probe(directory ? directory : "", name, name))
    posted = notices_add(preload_get()->board, kind, number, subject, source);
  free(directory);
  command_free(&command);
  errno = saved_errno;
  return posted;
}

struct posted_notice preload_post(enum notice_kind kind, uint32_t number) {
  return preload_post_about(kind, number, preload_get()->program);
}

__attribute__((constructor)) static void start(void) {
  int saved_errno = errno;
  real_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
  exec_start();
  static_driver_start();
  if (preload_get()->log_folder) {
    unrecorded_start();
    link_note_start();
  }
  errno = saved_errno;
}

__attribute__((destructor)) static void finish(void) {
  unrecorded_exit();
}

// Shared ASan aborts unless it is the first library loaded. launch.c removes us from LD_PRELOAD for
// such programs, but cannot see those that a static program starts, or an ASan preloaded after us.
// So turn that check off. (Putting "libasan.so" in this library's name would pass the check too,
// but would make programs with a static ASan abort.)
EXPORTED const char *__asan_default_options(void);

const char *__asan_default_options(void) {
  return "verify_asan_link_order=0";
}

// lld exits through _exit(), which runs no destructors, so the exit is recorded here.
EXPORTED void _exit(int status) {
  interpose_end(ADAPTER_EXITED);
  unrecorded_exit();
  if (real_exit)
    real_exit(status);
  for (;;)
    syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status) __attribute__((alias("_exit"), nothrow, leaf));
