// Finds the real function behind one that we interpose, and loads the adapter for its LLVM.
//
// A process may hold several LLVMs, or one that it opened with RTLD_LOCAL, where RTLD_NEXT finds
// the wrong function or none. So the search starts from the library that made the call.
#include "capture/attach/preload.h"

#include "base/path.h"
#include "capture/attach/rebind.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct search {
  uintptr_t address;
  const char *name_part;
  size_t skip;       // how many matches of `name_part` to skip
  const char *found; // a file name; empty for the program itself
};

static int visit_library(struct dl_phdr_info *library, size_t size, void *data) {
  (void)size;
  struct search *search = data;
  bool match = search->name_part && strstr(path_basename(library->dlpi_name), search->name_part) &&
               search->skip-- == 0;
  for (int i = 0; search->address && i < library->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
    match |= segment->p_type == PT_LOAD &&
             search->address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz;
  }
  if (match)
    search->found = library->dlpi_name;
  return match;
}

static const char *find_library(struct search search) {
  dl_iterate_phdr(visit_library, &search);
  return search.found;
}

// Unlike dladdr(), this does not walk LLVM's 50,000 symbols.
static const char *library_at(const void *address) {
  return find_library((struct search){.address = (uintptr_t)address});
}

bool interpose_library_loaded(const char *part) {
  return find_library((struct search){.name_part = part}) != NULL;
}

void *interpose_symbol_from(const char *library, const char *symbol) {
  void *handle = library && library[0] ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!handle)
    return NULL;
  void *address = dlsym(handle, symbol);
  dlclose(handle);
  return address && library_at(address) != library_at((void *)library_at) ? address : NULL;
}

struct interposed interpose_resolve(const char *symbol, const void *return_address) {
  const char *caller = library_at(return_address);
  void *function = interpose_symbol_from(caller, symbol);
  if (!function)
    function = dlsym(RTLD_NEXT, symbol);
  // After a tail call the return address is not in the calling library, so try every library.
  const char *library;
  for (size_t skip = 0;
       !function && (library = find_library((struct search){.name_part = "", .skip = skip}));
       skip++)
    function = interpose_symbol_from(library, symbol);
  dlerror(); // leave no message of ours for the host to find
  return (struct interposed){function, caller ? caller : ""};
}

// ---- The adapter

typedef void (*version_function)(unsigned *major, unsigned *minor, unsigned *patch);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool tried;
static version_function attached_llvm; // identifies the LLVM that the adapter is bound to
static const struct adapter *adapter;

// LLVM before 16 has no LLVMGetVersion(). Parse "libLLVM-14.so.1" or "libclang-cpp.so.14" instead.
static unsigned major_in_name(const char *library) {
  const char *name = path_basename(library ? library : "");
  return (unsigned)strtoul(name + strcspn(name, "123456789"), NULL, 10);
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

static const struct adapter *load_adapter(version_function version, const char *library,
                                          const char *caller, bool (*missed)(void)) {
  const struct preload *preload = preload_get();
  unsigned major = major_in_name(library), minor, patch;
  if (version)
    version(&major, &minor, &patch);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s" ADAPTER_FILE_FORMAT,
           (int)(path_basename(preload->path) - preload->path), preload->path, major);
  if (!version || access(path, F_OK) != 0) {
    if (!missed || missed())
      preload_post(NOTICE_NO_ADAPTER, major);
    return NULL;
  }
  // A plain dlopen() binds the adapter to the first LLVM in the global scope, which may be another.
  const char *missing = NULL;
  void *handle =
      version == (version_function)dlsym(RTLD_DEFAULT, "LLVMGetVersion")
          ? dlopen(path, RTLD_NOW | RTLD_LOCAL)
          : open_for_private_llvm(path,
                                  interpose_symbol_from(caller, "LLVMGetVersion") == (void *)version
                                      ? caller
                                      : library,
                                  &missing);
  const struct adapter *loaded = handle ? dlsym(handle, ADAPTER_SYMBOL) : NULL;
  if (!loaded) {
    const char *message = missing ? missing : dlerror();
    if (message) // copied, since the next use of the dynamic loader frees it
      snprintf(path, sizeof path, "%s", message);
    preload_post_about(NOTICE_ADAPTER_FAILED, major, path);
    return NULL;
  }
  return loaded->start(preload->log_folder, preload->start_wall_ns) ? loaded : NULL;
}

const struct adapter *interpose_adapter(const struct interposed *call, bool (*missed)(void)) {
  if (!preload_get()->log_folder)
    return NULL;
  int saved_errno = errno;
  const char *library = library_at(call->function);
  version_function version = (version_function)interpose_symbol_from(library, "LLVMGetVersion");
  pthread_mutex_lock(&mutex);
  if (!tried) {
    tried = true;
    attached_llvm = version;
    __atomic_store_n(&adapter, load_adapter(version, library, call->caller, missed),
                     __ATOMIC_RELEASE);
  }
  const struct adapter *result = version == attached_llvm ? adapter : NULL;
  pthread_mutex_unlock(&mutex);
  dlerror();
  errno = saved_errno;
  return result;
}

bool interpose_llvm_was_used(void) {
  return __atomic_load_n(&tried, __ATOMIC_RELAXED);
}

EXPORTED const struct adapter *preloaded_adapter(void) __asm__(PRELOADED_ADAPTER_SYMBOL);

const struct adapter *preloaded_adapter(void) {
  return __atomic_load_n(&adapter, __ATOMIC_ACQUIRE);
}

void interpose_end(enum adapter_end how) {
  const struct adapter *loaded = __atomic_load_n(&adapter, __ATOMIC_ACQUIRE);
  if (loaded)
    loaded->end(how);
}
