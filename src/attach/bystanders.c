// Notices about programs whose work cannot be recorded, so that the summary can say what is
// missing.
#include "attach/preload.h"

#include "base/path.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

// Whether the running program has an argument equal to `text`, or with `anywhere`, one that holds
// it.
static bool has_argument(const char *text, bool anywhere) {
  char chunk[4096];
  int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  // The texts asked for do not overlap themselves, so a mismatch can simply start over.
  size_t length = strlen(text), matched = 0, position = 0;
  bool found = false;
  for (ssize_t got; !found && (got = read(file, chunk, sizeof chunk)) > 0;) {
    for (ssize_t i = 0; i < got && !found; i++) {
      found = matched == length && (anywhere || (!chunk[i] && position == length));
      matched = chunk[i] && chunk[i] == text[matched] ? matched + 1 : chunk[i] == text[0];
      position = chunk[i] ? position + 1 : 0;
    }
  }
  close(file);
  return found;
}

static bool compiles_to_a_file(void) {
  return (has_argument("-c", false) || has_argument("-S", false)) && !has_argument("-E", false);
}

static bool not_only_preprocessing(void) {
  return !has_argument("-E", false);
}

static bool lacks_adapter(void) {
  return !interpose_library_loaded("libLLVM") && !has_argument("/" ADAPTER_FILE_PREFIX, true);
}

static bool is_static_clang(void) {
  return lacks_adapter() && (compiles_to_a_file() || has_argument("-emit-obj", false));
}

bool bystanders_links_with_lto(void) {
  return has_argument("-plugin-opt=mcpu", true) || has_argument("-plugin-opt=O", true);
}

static bool is_static_lld_with_lto(void) {
  return lacks_adapter() && bystanders_links_with_lto();
}

static bool is_static_rustc(void) {
  return interpose_library_loaded("librustc_driver") && lacks_adapter() &&
         has_argument("--emit", true);
}

static const struct {
  const char *name; // it may be followed by a version, as in "clang-22"
  enum notice_kind kind;
  bool (*applies)(void);
} bystanders[] = {
    {"cc1", NOTICE_GCC, not_only_preprocessing},
    {"cc1plus", NOTICE_GCC, not_only_preprocessing},
    {"cc1obj", NOTICE_GCC, not_only_preprocessing},
    {"f951", NOTICE_GCC, not_only_preprocessing},
    {"gnat1", NOTICE_GCC, NULL},
    {"lto1", NOTICE_GCC, NULL},
    {"clang", NOTICE_STATIC_LLVM, is_static_clang},
    {"lld", NOTICE_STATIC_LLVM, is_static_lld_with_lto},
    {"rustc", NOTICE_STATIC_LLVM, is_static_rustc},
    {"sccache", NOTICE_REMOTE, NULL},
    {"distcc", NOTICE_REMOTE, compiles_to_a_file},
    {"icecc", NOTICE_REMOTE, compiles_to_a_file},
    {"bwrap", NOTICE_SANDBOX, NULL},
    {"chroot", NOTICE_SANDBOX, NULL},
    {"runuser", NOTICE_OTHER_USER, NULL},
    {"setpriv", NOTICE_OTHER_USER, NULL},
    {"su", NOTICE_OTHER_USER, NULL},
    {"sudo", NOTICE_OTHER_USER, NULL},
};

static bool program_is(const char *name) {
  const char *program = path_basename(preload_get()->program);
  size_t length = strlen(name);
  if (strncmp(program, name, length) != 0)
    return false;
  const char *rest = program + length;
  return !rest[0] || (rest[0] == '-' && rest[1] >= '0' && rest[1] <= '9');
}

// ccache had a hit if it was asked to compile and ends without having started a compiler. It starts
// one in a forked child, so the flag is in shared memory.
static bool *ccache_compiled;
static pid_t ccache_pid;

void bystanders_start(void) {
  for (size_t i = 0; i < sizeof bystanders / sizeof *bystanders; i++)
    if (program_is(bystanders[i].name) && (!bystanders[i].applies || bystanders[i].applies()))
      preload_post(bystanders[i].kind, 0);
  // With no file name, -c is ccache's own option to clean up.
  if (program_is("ccache") &&
      ((compiles_to_a_file() && has_argument(".", true)) || has_argument("@", true))) {
    void *shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ccache_compiled = shared == MAP_FAILED ? NULL : shared;
    ccache_pid = getpid();
  }
}

void bystanders_see_spawn(char *const arguments[]) {
  if (!ccache_compiled || !arguments)
    return;
  bool compiles = false;
  for (; *arguments; arguments++) {
    if (strcmp(*arguments, "-E") == 0)
      return;
    compiles |= strcmp(*arguments, "-c") == 0 || strcmp(*arguments, "-S") == 0;
  }
  *ccache_compiled |= compiles;
}

void bystanders_exit(void) {
  if (ccache_compiled && !*ccache_compiled && ccache_pid == getpid())
    preload_post(NOTICE_CCACHE_HIT, 0);
}
