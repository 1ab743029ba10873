// Stands between libc and the main() of a program that may be `clang -cc1` or lld.
#include "capture/attach/static.h"

#include "base/memory.h"
#include "base/path.h"
#include "wire/canary.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

typedef int main_function(int count, char **arguments, char **environment);

enum { MOST_ADDED = 12 };

static main_function *real_main;
static const char *added[MOST_ADDED];
static size_t added_count;
static bool failed;

const char *static_join(const char *start, const char *rest) {
  char *joined;
  if (asprintf(&joined, "%s%s", start, rest) >= 0)
    return joined;
  failed = true;
  return "";
}

void static_add_argument(const char *start, const char *rest) {
  failed |= added_count == MOST_ADDED;
  if (!failed)
    added[added_count++] = static_join(start, rest);
}

struct own_file static_name_file(const char *extension) {
  char name[64];
  snprintf(name, sizeof name, "/%d%s", (int)getpid(), extension);
  return (struct own_file){static_join(preload_get()->log_folder, name), .is_ours = true};
}

bool static_llvm_is_hidden(void) {
  return !interpose_library_loaded("libLLVM") || canary_tier_is("arguments");
}

void static_give_up(const char *cause) {
  preload_post_about(NOTICE_NO_ARGUMENTS, 0, cause);
}

const struct own_files_tier *static_start_portable(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) {
    static_give_up("`ulimit -f` is set, and a trace over that limit would kill it");
    return NULL;
  }
  const struct own_files_tier *portable = interpose_own_files(static_llvm_version());
  if (!portable)
    static_give_up(PORTABLE_FILE " could not be loaded");
  return portable;
}

void static_take_files(const struct own_files_tier *portable, const struct own_job *job) {
  failed = failed || !portable->take_files(job);
  if (failed)
    static_give_up("the files that it writes could not be kept in memory");
}

// The all-in-one program `llvm` takes the tool's name first. Long arguments go in a response file.
static bool may_be_clang_job(int count, char **arguments) {
  for (int i = 1; i < count && i <= 2; i++)
    if (strcmp(arguments[i], "-cc1") == 0 || (arguments[i][0] == '@' && i == count - 1))
      return true;
  return false;
}

// lld links ELF if its name says so, as "ld", "ld.lld-14" and "arm-none-eabi-ld" do, or -flavor.
static bool may_be_elf_lld(int count, char **arguments) {
  if (count > 2 && strcmp(arguments[1], "-flavor") == 0)
    return strcmp(arguments[2], "gnu") == 0;
  const char *name = count ? path_basename(arguments[0]) : "";
  for (size_t length; *name; name += length + (name[length] == '-')) {
    length = strcspn(name, "-");
    struct slice part = {name, length};
    if (slice_is(part, "wasm") || slice_is(part, "ld") || slice_is(part, "ld.lld"))
      return name[0] == 'l';
  }
  return false;
}

static int run_main(int count, char **arguments, char **environment) {
  int saved_errno = errno;
  struct command command; // never freed: the recorder and the added arguments may point into it
  char **longer = (char **)calloc((size_t)count + MOST_ADDED + 1, sizeof *longer);
  if (longer && command_read(&command) &&
      (may_be_elf_lld(count, arguments) ? static_lld_prepare(&command)
                                        : static_clang_prepare(&command)))
    unrecorded_cancel_static();
  if (longer && added_count && !failed) {
    memcpy((void *)longer, (void *)arguments, (size_t)count * sizeof *longer);
    memcpy((void *)(longer + count), (void *)added, added_count * sizeof *longer);
    arguments = longer;
    count += (int)added_count;
  } else {
    free((void *)longer);
  }
  errno = saved_errno;
  return real_main(count, arguments, environment);
}

EXPORTED int start_main(main_function *program, int count, char **arguments, void *initialize,
                        void *finish, void *loader_finish,
                        void *stack_end) __asm__("__libc_start_main");

int start_main(main_function *program, int count, char **arguments, void *initialize, void *finish,
               void *loader_finish, void *stack_end) {
  __typeof__(start_main) *real = (__typeof__(start_main) *)dlsym(RTLD_NEXT, "__libc_start_main");
  if (preload_get()->log_folder &&
      (may_be_clang_job(count, arguments) || may_be_elf_lld(count, arguments))) {
    real_main = program;
    program = run_main;
  }
  return real(program, count, arguments, initialize, finish, loader_finish, stack_end);
}
