#include "worker/launch.h"

#include "base/cache_folder.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "wire/library_files.h"
#include "worker/sandbox.h"

#include <glob.h>
#include <limits.h>
#include <unistd.h>

void worker_start_words(struct arena *arena, const struct worker *worker, uint64_t seconds,
                        string_list *words) {
  VECTOR_PUSH(words, worker->program);
  VECTOR_PUSH(words, arena_format(arena, "%llu", (unsigned long long)seconds));
  VECTOR_PUSH(words, worker->library);
  VECTOR_PUSH(words, worker->module);
}

struct subprocess worker_command(struct arena *arena, const struct worker *worker,
                                 const char *const *words) {
  // LLVM's first error says more than our last line, which only reports that there was one.
  static const char *const error_prefixes[] = {"LLVM ERROR: ", "error: ", "optscope: ", NULL};
  string_list all = {0}, variables = {0};
  worker_start_words(arena, worker, 0, &all); // subprocess_run() enforces the time limit
  for (; *words; words++)
    VECTOR_PUSH(&all, *words);
  VECTOR_PUSH(&variables, "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"); // LLVM is faster on huge pages
  // The worker can read its environment even in the sandbox, so pass on only this one variable.
  for (char **variable = environ; *variable; variable++)
    if (text_after(*variable, SANDBOX_WITHOUT_LANDLOCK_VARIABLE "="))
      VECTOR_PUSH(&variables, *variable);
  return (struct subprocess){"LLVM", subprocess_list(arena, &all),
                             subprocess_list(arena, &variables), .seconds = WORKER_SECONDS,
                             .error_prefixes = error_prefixes};
}

// ---- Choosing the library

// Appends the libLLVMs of `major` in `folders`, which are glob patterns with ":" between them. Each
// has `suffix` added. Builds of one major differ in their names: libLLVM-17.so, libLLVM-16.so.1,
// libLLVM.so.22.1 and libLLVM.so.22.1-rust-1.95.0-stable.
static void add_libraries(struct arena *arena, const char *folders, const char *suffix,
                          unsigned major, string_list *libraries) {
  char *rest = arena_string(arena, folders);
  for (const char *folder; (folder = strsep(&rest, ":"));) {
    glob_t found = {0};
    if (folder[0] == '/') // the working folder may hold someone else's files
      glob(arena_format(arena, "%s%s/libLLVM{.so.%u.,-%u.so}*", folder, suffix, major, major),
           GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
      VECTOR_PUSH(libraries, arena_string(arena, found.gl_pathv[i]));
    globfree(&found);
  }
}

static void list_libraries(struct arena *arena, unsigned major, string_list *libraries) {
  add_libraries(arena, LLVM_FOLDERS_OF_THE_BUILD, "", major, libraries);
  add_libraries(arena, "/usr/lib*:/usr/lib/*-linux-gnu:/usr/lib*/llvm*/lib*:/usr/lib/llvm/*/lib*",
                "", major, libraries);
  add_libraries(arena, getenv("LD_LIBRARY_PATH"), "", major, libraries);
  add_libraries(arena, getenv("PATH"), "/../lib*", major, libraries);
  add_libraries(arena, getenv("RUSTUP_HOME"), "/toolchains/*/lib", major, libraries);
  add_libraries(arena, getenv("HOME"), "/.rustup/toolchains/*/lib", major, libraries);
}

// Runs the worker's verb "check". A success is remembered as an empty file in the user's cache.
static bool library_works(struct arena *arena, const struct worker *worker, struct error *error) {
  uint64_t key = file_stamp(worker->library, file_stamp(worker->module, 0));
  const char *cache = cache_folder(arena);
  const char *marker =
      cache ? arena_format(arena, "%s/%016llx.worker", cache, (unsigned long long)key) : NULL;
  if (marker && file_is_regular(marker))
    return true;
  struct subprocess check = worker_command(arena, worker, (const char *[]){"check", "-", NULL});
  check.seconds = 60;
  int status = subprocess_run(&check, error);
  if (!status && marker)
    file_write(marker, slice_of(""), 0600, IGNORE_ERROR);
  // A missing sandbox is not the library's fault, and the real job will report it.
  return !status || status == WORKER_STATUS_UNCONFINED;
}

static bool choose_library(struct arena *arena, unsigned major, const char *preferred, bool tries,
                           struct worker *worker, struct error *error) {
  worker->library = preferred;
  struct error cause = {0};
  bool found =
      preferred && file_is_regular(preferred) && (!tries || library_works(arena, worker, &cause));
  const char *unfit = cause.message[0] ? preferred : NULL;
  string_list libraries = {0};
  struct map tried = {0};
  if (!found)
    list_libraries(arena, major, &libraries);
  for (size_t i = 0; !found && i < libraries.count; i++) {
    char path[PATH_MAX];
    if (!realpath(libraries.items[i], path) || !map_add(&tried, map_hash_string(path, 0)))
      continue;
    unfit = worker->library = arena_string(arena, path);
    found = !tries || library_works(arena, worker, &cause);
  }
  map_free(&tried);
  VECTOR_FREE(&libraries);
  return found ||
         error_set(error,
                   "this needs LLVM %u, and this machine has no libLLVM of that version%s. Install "
                   "one: the package is libllvm%u on Debian, Ubuntu and conda-forge, and "
                   "llvm%u-libs on Fedora",
                   major,
                   unfit ? arena_format(arena, " that works (%s: %s)", unfit, cause.message) : "",
                   major, major);
}

static bool find_newest(struct arena *arena, const struct install *install, struct worker *worker,
                        struct error *error) {
  struct error of_older,
      of_newest = {
          .message = "this needs an LLVM with its headers. Install one, and run `optscope setup`"};
  for (size_t i = install->major_count; i-- > 0;)
    if (install->majors[i] && worker_find(arena, install, install->majors[i], NULL, worker,
                                          i + 1 == install->major_count ? &of_newest : &of_older))
      return true;
  *error = of_newest;
  return false;
}

static bool find_files(struct arena *arena, const struct install *install, uint64_t major,
                       struct worker *worker, struct error *error) {
  worker->program = arena_format(arena, "%s/optscope-llvm-worker", install->folder);
  worker->adapter = major < UINT_MAX ? install_adapter(arena, install, (unsigned)major) : NULL;
  worker->module =
      arena_format(arena, "%s/" WORKER_FILE_FORMAT,
                   worker->adapter ? path_folder(arena, worker->adapter) : "", (unsigned)major);
  if (!worker->adapter || !file_is_regular(worker->module))
    return error_set(error,
                     "this needs LLVM %llu, and this optscope was built for LLVM %s. Install that "
                     "LLVM with its headers, and run `optscope setup`",
                     (unsigned long long)major, install->majors_text);
  return true;
}

bool worker_find(struct arena *arena, const struct install *install, uint64_t major,
                 const char *preferred, struct worker *worker, struct error *error) {
  if (!major)
    return find_newest(arena, install, worker, error);
  return find_files(arena, install, major, worker, error) &&
         choose_library(arena, (unsigned)major, preferred, true, worker, error);
}

bool worker_guess(struct arena *arena, const struct install *install, uint64_t major,
                  const char *preferred, struct worker *worker, struct error *error) {
  return find_files(arena, install, major, worker, error) &&
         choose_library(arena, (unsigned)major, preferred, false, worker, error);
}
