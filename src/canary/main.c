// optscope-canary ADAPTER LIBRARY [PROGRAM [PRELOAD]]
//
// Tries an adapter on the LLVM in the file LIBRARY, and prints the verdict that wire/canary.h
// describes. PROGRAM is a clang with LLVM linked in, or an lld; it is run for the trial.
#include "canary/trial.h"

#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "base/workspace.h"
#include "wire/library_files.h"
#include "wire/log_format.h"
#include "wire/settings.h"

#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CPU_SECONDS = 5, WALL_SECONDS = 30 };

#define COMPILE_OPTION "--compile" // makes this program run one trial, in the current folder

struct canary {
  struct arena arena;
  const char *adapter, *library, *program, *preload, *folder;
  bool lasts; // false if the verdict may be due to the state of the machine
  struct error error;
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static int run(struct canary *canary, const char *const *words, bool is_recorded) {
  const char *libraries = getenv("LD_LIBRARY_PATH");
  const char *environment[] = {
      arena_format(&canary->arena, "LD_LIBRARY_PATH=%s", libraries ? libraries : ""),
      "LLVM_DISABLE_SYMBOLIZATION=1",
      is_recorded ? TIER_VARIABLE "=adapter" : NULL,
      LOG_FOLDER_VARIABLE "=.",
      canary->preload ? "LD_PRELOAD=./" PRELOAD_FILE : NULL,
      NULL,
  };
  struct subprocess command = {.name = "a trial compile",
                               .words = words,
                               .environment = environment,
                               .folder = canary->folder,
                               .seconds = WALL_SECONDS};
  int status = subprocess_run(&command, &canary->error);
  char *message = canary->error.message, *signal_end = strchr(message, ')');
  if (status == SUBPROCESS_CRASHED && signal_end)
    signal_end[1] = '\0'; // leaves out LLVM's request for a bug report
  if (status == SUBPROCESS_TIMED_OUT || (status && strstr(message, strsignal(SIGKILL))))
    canary->lasts = false;
  return status;
}

static enum canary_outcome judge(struct canary *canary, int status) {
  return status == SUBPROCESS_NOT_STARTED ? CANARY_UNTRIED
         : status ? CANARY_UNFIT
                  : trial_judge(&canary->arena, canary->folder, &canary->error);
}

static const char *in_folder(struct canary *canary, const char *name) {
  return arena_format(&canary->arena, "%s/%s", canary->folder, name);
}

static enum canary_outcome try_library(struct canary *canary) {
  int status =
      run(canary, WORDS("/proc/self/exe", COMPILE_OPTION, canary->adapter, canary->library), false);
  // What ends a trial before it has compiled without the adapter, as valgrind does, may pass.
  if (status && !file_is_regular(in_folder(canary, PLAIN_OUTPUT)))
    canary->lasts = false;
  return status == CANARY_UNTRIED ? CANARY_UNTRIED : judge(canary, status);
}

// The preload library loads the adapter that is beside it, so both get a link in the folder.
static bool link_into_folder(struct canary *canary, const char *path) {
  const char *link = path ? in_folder(canary, path_basename(path)) : NULL;
  return !path || symlink(path, link) == 0 || error_from_errno(&canary->error, "%s", link);
}

static enum canary_outcome try_program(struct canary *canary, const char *const *plain,
                                       const char *const *recorded) {
  if (!link_into_folder(canary, canary->preload) || !link_into_folder(canary, canary->adapter) ||
      run(canary, plain, false) != 0)
    return CANARY_UNTRIED;
  return judge(canary, run(canary, recorded, true));
}

static enum canary_outcome try_clang(struct canary *canary) {
  if (!file_write(in_folder(canary, "trial.ll"), slice_of(trial_module), 0600, &canary->error))
    return CANARY_UNTRIED;
  const char *plugin = arena_format(&canary->arena, "-fpass-plugin=%s", canary->adapter);
#define CLANG canary->program, "-O2", "-w", "-fno-crash-diagnostics", "-c", "trial.ll", "-o"
  return try_program(canary, WORDS(CLANG, PLAIN_OUTPUT), WORDS(CLANG, RECORDED_OUTPUT, plugin));
}

// lld links the bitcode that the trial of its library has left.
static enum canary_outcome try_lld(struct canary *canary) {
  enum canary_outcome outcome = try_library(canary);
#define LLD canary->program, "-flavor", "gnu", "--threads=1", "-shared", TRIAL_BITCODE, "-o"
  return outcome == CANARY_FITS
             ? try_program(canary, WORDS(LLD, PLAIN_OUTPUT), WORDS(LLD, RECORDED_OUTPUT))
             : outcome;
}

static bool prepare_folder(struct canary *canary) {
  struct settings settings = {.collect = COLLECT_DEFAULT | COLLECT_IR | COLLECT_BYTES};
  if (!(canary->folder = workspace_create(&canary->arena, &canary->error)))
    return false;
  workspace_remove_on_signal(canary->folder);
  return settings_save(canary->folder, &settings) ||
         error_from_errno(&canary->error, "%s", canary->folder);
}

static enum canary_outcome try(struct canary *canary) {
  if (!prepare_folder(canary))
    return CANARY_UNTRIED;
  if (!canary->program)
    return try_library(canary);
  if (strcmp(canary->program, canary->library) != 0)
    return try_lld(canary);
  // The preload library asks only about a program that it knows to be clang.
  if (canary->preload || text_after(path_basename(canary->program), "clang"))
    return try_clang(canary);
  error_set(&canary->error, "LLVM is linked into %s, which is not clang", canary->program);
  return CANARY_UNTRIED;
}

static bool has_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

// The trials run in another folder. Links are kept: the file's name may matter.
static const char *absolute(struct arena *arena, const char *path) {
  char folder[PATH_MAX];
  return path && path[0] != '/' && getcwd(folder, sizeof folder)
             ? arena_format(arena, "%s/%s", folder, path)
             : path;
}

int main(int argc, char **argv) {
  static struct canary canary;
  struct arena *arena = &canary.arena;
  if (argc == 4 && strcmp(argv[1], COMPILE_OPTION) == 0) {
    prctl(PR_SET_DUMPABLE, 0); // a limit of 0 does not stop a core that is piped to a program
    enum canary_outcome outcome = trial_compile(arena, argv[2], argv[3], &canary.error);
    fputs(canary.error.message, stderr);
    _Exit((int)outcome);
  }
  if (argc < 3) {
    fputs("usage: " CANARY_FILE " ADAPTER LIBRARY [PROGRAM [PRELOAD]]\n", stderr);
    return 2;
  }
  canary.adapter = absolute(arena, argv[1]);
  canary.library = absolute(arena, argv[2]);
  canary.program = absolute(arena, argv[3]);
  canary.preload = argc > 4 ? absolute(arena, argv[4]) : NULL;
  canary.lasts = !has_limit(RLIMIT_AS) && !has_limit(RLIMIT_DATA) && !has_limit(RLIMIT_FSIZE);

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS + 1});
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

  enum canary_outcome outcome = try(&canary);
  if (canary.folder)
    workspace_remove(canary.folder);
  if (outcome == CANARY_FITS)
    puts(CANARY_SAYS_FITS);
  else
    printf("%s%s\n", outcome == CANARY_UNFIT ? CANARY_SAYS_UNFIT : CANARY_SAYS_UNTRIED,
           canary.error.message);
  return outcome == CANARY_FITS || (outcome == CANARY_UNFIT && canary.lasts) ? 0 : 1;
}
