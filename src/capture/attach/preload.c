// The preload library's start-up and exit, and the facts about the process that its files share.
#include "capture/attach/preload.h"

#include "base/clock.h"
#include "capture/attach/static.h"
#include "wire/command.h"
#include "wire/compiler_names.h"
#include "wire/log_format.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct preload preload;
static void (*real_exit)(int);

// Another library's constructor may call in before ours has run.
const struct preload *preload_get(void) {
  static char program[PATH_MAX], log_folder[PATH_MAX];
  if (preload.path)
    return &preload;
  int saved_errno = errno;
  preload.start_wall_ns = clock_read(CLOCK_MONOTONIC);
  command_program(program);
  preload.program = program;
  const char *folder = getenv(LOG_FOLDER_VARIABLE); // copied: programs overwrite their environment
  if (folder && folder[0] && strlen(folder) < sizeof log_folder)
    preload.log_folder = memcpy(log_folder, folder, strlen(folder) + 1);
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
