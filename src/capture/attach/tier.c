// Chooses the tier that records this process's LLVM, and loads it.
//
// The adapter for the LLVM's major records the most, at the least cost. Where there is none, or it
// fails its trial (wire/canary.h), the portable tier (../portable/) takes its place behind the same
// `struct adapter`.
#include "capture/attach/preload.h"

#include "base/path.h"
#include "base/text.h"
#include "capture/attach/rebind.h"
#include "wire/canary.h"
#include "wire/log_format.h"
#include "wire/user_cache.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

// Every LLVM has this function, so its address tells the LLVMs of a process apart.
#define ANCHOR "LLVMContextCreate"

struct llvm {
  void *anchor;
  const char *library; // the file that holds it; empty for the program itself
  const char *scope;   // a library from which dlsym() reaches all of it
  struct log_process version;
};

static void *symbol_in(const char *library, const char *symbol) {
  return library && !library[0] ? dlsym(RTLD_DEFAULT, symbol)
                                : interpose_symbol_from(library, symbol);
}

struct log_process interpose_version_in(const char *text) {
  uint32_t parts[3] = {0};
  char *end = (char *)text + strcspn(text, "123456789");
  for (int i = 0; i < 3 && (i == 0 || *end++ == '.'); i++)
    parts[i] = (uint32_t)strtoul(end, &end, 10);
  return (struct log_process){parts[0], parts[1], parts[2]};
}

// LLVM before 16 has no LLVMGetVersion(), but its LTO library has the version as a text.
static struct log_process version_of(const struct llvm *llvm) {
  void (*get)(unsigned *major, unsigned *minor, unsigned *patch) =
      (__typeof__(get))symbol_in(llvm->scope, "LLVMGetVersion");
  if (get) {
    struct log_process version;
    get(&version.llvm_major, &version.llvm_minor, &version.llvm_patch);
    return version;
  }
  const char *(*get_text)(void) = (__typeof__(get_text))symbol_in(
      llvm->scope, "_ZN4llvm16LTOCodeGenerator16getVersionStringEv");
  return interpose_version_in(get_text ? get_text() : path_basename(llvm->library));
}

static struct llvm identify(const struct interposed *call, const char *callee, void *anchor) {
  const char *library = anchor ? interpose_library_at(anchor) : callee;
  struct llvm llvm = {
      .anchor = anchor,
      .library = library ? library : "",
      .scope =
          anchor && interpose_symbol_from(call->caller, ANCHOR) == anchor ? call->caller : callee,
  };
  llvm.version = version_of(&llvm);
  return llvm;
}

// The path of one of our files, which lie beside the preload library.
static void own_file(char path[PATH_MAX], const char *name) {
  const char *preload = preload_get()->path;
  snprintf(path, PATH_MAX, "%.*s%s", (int)(path_basename(preload) - preload), preload, name);
}

// Loads the adapter for an LLVM outside the global scope. `scope`, which uses it, stays loaded.
static void *open_for_private_llvm(const char *path, const char *scope, const char **missing) {
  struct image image;
  void *library = dlopen(scope, RTLD_LAZY | RTLD_NOLOAD), *handle = NULL;
  if (image_map(&image, path) && image_choose_table(&image, SHT_DYNSYM) && library) {
    for (size_t i = 0; i < image.symbol_count; i++) {
      void *address = rebind_is_wanted(&image, i) ? dlsym(library, image_name(&image, i)) : NULL;
      if (address)
        rebind_define(&image, i, (uintptr_t)address);
    }
    dlerror();
    *missing = rebind_missing(&image) ? "it lacks a function that the adapter needs" : NULL;
    handle = *missing ? NULL : rebind_load(&image);
  }
  image_unmap(&image);
  return handle;
}

static const char *file_of(const struct llvm *llvm) {
  return llvm->library[0] ? llvm->library : preload_get()->program;
}

enum { FAILURE_BYTES = sizeof((struct notice *)0)->subject };

static bool is_worker(void) {
  return text_after(path_basename(preload_get()->program), ADAPTER_FILE_PREFIX) != NULL;
}

static bool passes_trial(const struct llvm *llvm, const char *path, char failure[FAILURE_BYTES]) {
  const struct preload *preload = preload_get();
  // Our own worker cannot start a program from its sandbox, and its crash fails no build.
  if (is_worker())
    return true;
  struct canary_verdict verdict = canary_check(&(struct canary_subject){
      path, file_of(llvm), preload->program, preload->path, preload->log_folder});
  if (verdict.outcome != CANARY_FITS)
    snprintf(failure, FAILURE_BYTES, "%.80s: %s", path_basename(file_of(llvm)), verdict.reason);
  return verdict.outcome == CANARY_FITS;
}

// Returns NULL if there is no such file. If there is one that cannot be used, `failure` says why.
static const struct adapter *load_adapter_file(const struct llvm *llvm, const char *path,
                                               char failure[FAILURE_BYTES]) {
  if (access(path, F_OK) != 0 || !passes_trial(llvm, path, failure))
    return NULL;
  // A plain dlopen() binds the adapter to the first LLVM in the global scope, which may be another.
  // The trial has found all of its imports, so each can wait for its first call. Most have none.
  const char *missing = NULL;
  int binding = canary_tier_is("adapter") || is_worker() ? RTLD_NOW : RTLD_LAZY;
  void *handle = !llvm->library[0] || llvm->anchor == dlsym(RTLD_DEFAULT, ANCHOR)
                     ? dlopen(path, binding | RTLD_LOCAL)
                     : open_for_private_llvm(path, llvm->scope, &missing);
  const struct adapter *loaded = handle ? dlsym(handle, ADAPTER_SYMBOL) : NULL;
  if (!loaded) {
    const char *message = missing ? missing : dlerror();
    snprintf(failure, FAILURE_BYTES, "%.400s", message ? message : "it cannot be loaded");
  }
  return loaded;
}

// The adapter that came with optscope, or else one that `optscope setup` has built.
static const struct adapter *load_adapter(const struct llvm *llvm, char failure[FAILURE_BYTES]) {
  char name[64], path[PATH_MAX], folder[PATH_MAX];
  snprintf(name, sizeof name, ADAPTER_FILE_FORMAT, llvm->version.llvm_major);
  own_file(path, name);
  own_file(folder, "");
  const struct adapter *loaded = load_adapter_file(llvm, path, failure);
  return !loaded && user_cache_find_built(path, preload_get()->log_folder, folder, name)
             ? load_adapter_file(llvm, path, failure)
             : loaded;
}

static void *portable_symbol(const char *name) {
  char path[PATH_MAX];
  own_file(path, PORTABLE_FILE);
  void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  return handle ? dlsym(handle, name) : NULL;
}

static const struct adapter *load_portable(const struct llvm *llvm) {
  const struct adapter *(*bind)(const char *library, struct log_process version) =
      (__typeof__(bind))portable_symbol("optscope_portable");
  return bind ? bind(llvm->library, llvm->version) : NULL;
}

static bool prefers_portable;

void interpose_prefer_portable(void) {
  __atomic_store_n(&prefers_portable, true, __ATOMIC_RELAXED);
}

// liboptscope loads an adapter by itself, and two tiers would record the same passes twice.
static bool skips_adapter(void) {
  return canary_tier_is("portable") || (__atomic_load_n(&prefers_portable, __ATOMIC_RELAXED) &&
                                        !interpose_library_loaded("liboptscope.so"));
}

static const struct adapter *start_tier(const struct llvm *llvm, bool (*missed)(void)) {
  char failure[FAILURE_BYTES] = "";
  unsigned major = llvm->version.llvm_major;
  const struct adapter *full = skips_adapter() ? NULL : load_adapter(llvm, failure);
  const struct adapter *loaded = full ? full : load_portable(llvm);
  if (!full && (!missed || missed())) {
    if (failure[0])
      preload_post_about(loaded ? NOTICE_PORTABLE_INSTEAD : NOTICE_ADAPTER_FAILED, major, failure);
    else if (!loaded)
      preload_post(NOTICE_NO_ADAPTER, major);
  }
  const struct preload *preload = preload_get();
  return loaded && loaded->start(preload->log_folder, preload->start_wall_ns) ? loaded : NULL;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool tried;
static void *attached_anchor; // only the first LLVM that a process uses is recorded
static unsigned attached_major;
static const struct adapter *adapter;

static bool noted_second_llvm, noted_unseen;
static struct posted_notice unseen;

void interpose_note_unseen(void) {
  pthread_mutex_lock(&mutex);
  if (!noted_unseen)
    unseen = preload_post(NOTICE_UNSEEN_CALLS, attached_major);
  noted_unseen = true;
  pthread_mutex_unlock(&mutex);
}

void interpose_withdraw_unseen(void) {
  pthread_mutex_lock(&mutex);
  notices_withdraw(unseen);
  unseen = (struct posted_notice){0};
  pthread_mutex_unlock(&mutex);
}

// Some builds of llvmlite link a shared libLLVM. Our Python package records those too (python.c),
// so a tier would count their work a second time.
static bool belongs_to_llvmlite(const void *anchor) {
  return anchor && anchor == interpose_symbol_from(interpose_library_loaded("libllvmlite"), ANCHOR);
}

const struct adapter *interpose_adapter(const struct interposed *call, bool (*missed)(void)) {
  if (!preload_get()->log_folder || canary_tier_is("arguments"))
    return NULL;
  int saved_errno = errno;
  const char *callee = interpose_library_at(call->function);
  void *anchor = symbol_in(callee, ANCHOR);
  pthread_mutex_lock(&mutex);
  if (!tried) {
    tried = true;
    attached_anchor = anchor;
    struct llvm llvm = identify(call, callee, anchor);
    attached_major = llvm.version.llvm_major;
    if (!belongs_to_llvmlite(anchor))
      __atomic_store_n(&adapter, start_tier(&llvm, missed), __ATOMIC_RELEASE);
  } else if (anchor && anchor != attached_anchor && attached_major && !noted_second_llvm) {
    noted_second_llvm = true;
    preload_post(NOTICE_UNSEEN_CALLS, identify(call, callee, anchor).version.llvm_major);
  }
  const struct adapter *result = anchor == attached_anchor ? adapter : NULL;
  pthread_mutex_unlock(&mutex);
  dlerror();
  errno = saved_errno;
  return result;
}

void interpose_skip_process(void) {
  pthread_mutex_lock(&mutex);
  tried = true;
  pthread_mutex_unlock(&mutex);
}

// Starts a tier before main(). The functions that we interpose then leave this process to it.
static const struct adapter *start_early(const struct adapter *loaded) {
  const struct preload *preload = preload_get();
  dlerror();
  if (!loaded || !loaded->start(preload->log_folder, preload->start_wall_ns))
    return NULL;
  tried = true;
  attached_anchor = &tried;
  attached_major = 0;
  return adapter = loaded;
}

const struct adapter *interpose_adapter_for_program(struct log_process version) {
  char failure[FAILURE_BYTES] = "";
  bool exports_llvm = dlsym(RTLD_DEFAULT, "_ZN4llvm11LLVMContextC1Ev") != NULL;
  const struct adapter *loaded =
      exports_llvm && !canary_tier_is("portable") && !canary_tier_is("arguments")
          ? load_adapter(&(struct llvm){.library = "", .version = version}, failure)
          : NULL;
  if (!loaded && failure[0])
    preload_post_about(NOTICE_PORTABLE_INSTEAD, version.llvm_major, failure);
  if ((loaded = start_early(loaded)))
    loaded->embedding->set_llvm_version(version);
  return loaded;
}

const struct own_files_tier *interpose_own_files(struct log_process version) {
  const struct own_files_tier *(*bind)(const void *in_llvm, struct log_process version) =
      (__typeof__(bind))portable_symbol("optscope_own_files");
  const void *anchor = dlsym(RTLD_DEFAULT, ANCHOR), *in_program = (void *)getauxval(AT_ENTRY);
  const struct own_files_tier *tier = bind ? bind(anchor ? anchor : in_program, version) : NULL;
  return start_early(tier ? &tier->adapter : NULL) ? tier : NULL;
}

struct callee interpose_callee(struct callee_cache *cache, const char *symbol, const void *site) {
  if (__atomic_load_n(&cache->site, __ATOMIC_ACQUIRE) == site)
    return cache->callee;
  struct interposed call = interpose_resolve(symbol, site);
  struct callee callee = {call.function, interpose_adapter(&call, NULL)};
  // The cached address stays valid, because a loaded tier keeps its LLVM from being unloaded.
  if (callee.adapter && !__atomic_exchange_n(&cache->is_claimed, true, __ATOMIC_RELAXED)) {
    cache->callee = callee;
    __atomic_store_n(&cache->site, site, __ATOMIC_RELEASE);
  }
  return callee;
}

bool interpose_llvm_was_used(void) {
  return __atomic_load_n(&tried, __ATOMIC_RELAXED);
}

const struct adapter *preloaded_adapter(void) {
  return __atomic_load_n(&adapter, __ATOMIC_ACQUIRE);
}

void interpose_end(enum adapter_end how) {
  const struct adapter *loaded = __atomic_load_n(&adapter, __ATOMIC_ACQUIRE);
  if (loaded)
    loaded->end(how);
}
