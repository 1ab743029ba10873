// Finding the program's LLVM, and loading the adapter for it.
#include "capture/api/api.h"

#include "base/loaded.h"
#include "base/path.h"
#include "capture/recorder/recorder.h"
#include "wire/canary.h"
#include "wire/user_cache.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert((int)OPTSCOPE_COLLECT_REMARKS == (int)COLLECT_REMARKS &&
                   (int)OPTSCOPE_COLLECT_IR == (int)COLLECT_IR &&
                   (int)OPTSCOPE_COLLECT_BYTES == (int)COLLECT_BYTES,
               "the public flags are the recorder's");

static struct {
  pthread_mutex_t mutex;
  char folder[PATH_MAX]; // the folder that holds liboptscope
  struct llvm llvm;
  unsigned major;
  bool is_hidden;
  char library[PATH_MAX]; // the library that contains a hidden LLVM; empty for the program
  void *version_function;
  char adapter[PATH_MAX]; // its file
  const struct pipeline *pipeline;
} process = {.mutex = PTHREAD_MUTEX_INITIALIZER};

// Runs at load time: our path may be relative, and the program may change directory later.
__attribute__((constructor)) static void find_own_folder(void) {
  Dl_info self;
  if (dladdr(&process, &self) && realpath(self.dli_fname, process.folder))
    process.folder[path_basename(process.folder) - process.folder] = '\0';
}

void llvm_installed_path(char path[PATH_MAX], const char *name) {
  if (snprintf(path, PATH_MAX, "%s%s", process.folder, name) >= PATH_MAX)
    path[0] = '\0';
}

// The library that holds the LLVM; NULL if the program itself does.
static const char *llvm_file(void) {
  struct link_map *loaded = NULL;
  void *handle = process.library[0] ? dlopen(process.library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  const char *path = handle && dlinfo(handle, RTLD_DI_LINKMAP, (void *)&loaded) == 0
                         ? loaded->l_name
                         : loaded_file_at(process.version_function).dlpi_name;
  return path && path[0] ? path : NULL;
}

// The program has asked for the adapter, so it gets it unless a trial shows that it does not fit.
// An LLVM that is linked into the program cannot be tried without running the program again.
static bool may_enter(const char *path) {
  struct canary_subject subject = {
      .adapter = path, .library = llvm_file(), .log_folder = getenv(LOG_FOLDER_VARIABLE)};
  struct canary_verdict verdict =
      subject.library ? canary_check(&subject) : (struct canary_verdict){CANARY_UNTRIED, ""};
  if (verdict.outcome == CANARY_UNFIT)
    api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "the adapter does not fit this LLVM: %s", verdict.reason);
  return verdict.outcome != CANARY_UNFIT;
}

// Sets `process.adapter` to the one that came with optscope, or else to one that `optscope setup`
// has built. On failure, api_fail() and false.
static bool choose_adapter(void) {
  char name[64], folder[PATH_MAX];
  snprintf(name, sizeof name, "optscope/" ADAPTER_FILE_FORMAT, process.major);
  llvm_installed_path(process.adapter, name);
  llvm_installed_path(folder, "optscope");
  bool is_installed = access(process.adapter, F_OK) == 0;
  if (is_installed && may_enter(process.adapter))
    return true;
  if (user_cache_find_built(process.adapter, getenv(LOG_FOLDER_VARIABLE), folder,
                            path_basename(name)))
    return may_enter(process.adapter);
  if (!is_installed)
    api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "this optscope has no adapter for LLVM %u", process.major);
  return false;
}

// Loads one of our libraries and returns `symbol` from it. On failure, api_fail() and NULL.
static const void *load(const char *path, const char *symbol) {
  void *handle = process.is_hidden ? bind_open(path, process.library[0] ? process.library : NULL)
                                   : dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const void *table = handle ? dlsym(handle, symbol) : NULL;
  if (!table && (handle || !process.is_hidden))
    api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "the adapter does not fit this LLVM: %s", dlerror());
  return table;
}

static optscope_status find_llvm(const struct optscope_options *options) {
  typedef void version_function(unsigned *major, unsigned *minor, unsigned *patch);
  const char *library = options->llvm_library;
  void *version = library ? NULL : dlsym(RTLD_DEFAULT, "LLVMGetVersion");
  process.is_hidden = !version;
  process.major = options->llvm_major;
  snprintf(process.library, sizeof process.library, "%s", library ? library : "");
  if (!version && !process.major)
    version = bind_find(library, "LLVMGetVersion");
  process.version_function = version;
  unsigned minor, patch;
  if (version)
    ((version_function *)version)(&process.major, &minor, &patch);
  return process.major ? OPTSCOPE_OK
                       : api_fail(OPTSCOPE_UNSUPPORTED_LLVM,
                                  "no LLVM 16 or later was found in %s; if it is linked in "
                                  "statically or loaded privately, set llvm_library or llvm_major",
                                  library ? library : "the program");
}

// In Julia, only the preload library knows where LLVM is.
static const struct adapter *preloaded_adapter(void) {
  const struct adapter *(*get)(void) =
      (const struct adapter *(*)(void))dlsym(RTLD_DEFAULT, PRELOADED_ADAPTER_SYMBOL);
  return get ? get() : NULL;
}

static optscope_status connect_locked(const struct optscope_options *options) {
  const char *folder = getenv(LOG_FOLDER_VARIABLE);
  folder = folder ? folder : "";
  if (options->without_llvm) {
    if (!recorder_start(folder, (struct log_process){options->llvm_major, 0, 0}, 0))
      return api_fail(OPTSCOPE_SYSTEM_FAILED, LOG_FOLDER_VARIABLE " is too long");
    process.llvm.embedding = &recorder_embedding;
  } else {
    optscope_status status = find_llvm(options);
    const struct adapter *adapter = options->llvm_library ? NULL : preloaded_adapter();
    if (status && !adapter)
      return status;
    if (!adapter && !(choose_adapter() && (adapter = load(process.adapter, ADAPTER_SYMBOL))))
      return OPTSCOPE_UNSUPPORTED_LLVM;
    if (!adapter->start(folder, 0))
      return api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "another copy of optscope records this process");
    process.llvm = (struct llvm){adapter, adapter->embedding};
  }
  process.llvm.embedding->declare_host(options->host ? options->host
                                                     : program_invocation_short_name);
  return OPTSCOPE_OK;
}

optscope_status llvm_connect(const struct optscope_options *options, struct llvm *llvm) {
  pthread_mutex_lock(&process.mutex);
  optscope_status status = process.llvm.embedding ? OPTSCOPE_OK : connect_locked(options);
  *llvm = process.llvm;
  pthread_mutex_unlock(&process.mutex);
  if (llvm->adapter)
    llvm->adapter->attach_codegen();
  return status;
}

optscope_status llvm_find_pipeline(const struct pipeline **pipeline) {
  pthread_mutex_lock(&process.mutex);
  if (!process.pipeline && choose_adapter()) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s" PIPELINE_FILE_FORMAT,
             (int)(path_basename(process.adapter) - process.adapter), process.adapter,
             process.major);
    process.pipeline = load(path, PIPELINE_SYMBOL);
  }
  *pipeline = process.pipeline;
  pthread_mutex_unlock(&process.mutex);
  return *pipeline ? OPTSCOPE_OK : OPTSCOPE_UNSUPPORTED_LLVM;
}
