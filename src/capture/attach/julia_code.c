// Copies the code that Julia generates to a file for `optscope profile` (wire/jit_code.h).
//
// With ENABLE_GDBLISTENER=1, which `profile` sets, LLVM keeps each object file with its load
// addresses in the list of GDB's JIT interface. We wrap the listener that adds to this list, so
// that an object is in our file before its code first runs.
#include "capture/attach/preload.h"

#include "wire/jit_code.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

bool julia_code_is_wanted(void) {
  return getenv(JIT_CODE_VARIABLE) != NULL;
}

// One system call writes the whole record, so those of several threads do not mix.
static void append(enum jit_code_type type, struct iovec first, struct iovec second) {
  const char *folder = getenv(JIT_CODE_VARIABLE);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%d" JIT_CODE_SUFFIX, folder ? folder : "", getpid());
  int file = folder ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
  if (file < 0)
    return;
  struct jit_code_record head = {type, (uint32_t)(first.iov_len + second.iov_len)};
  (void)!writev(file, (struct iovec[]){{&head, sizeof head}, first, second}, 3);
  close(file);
}

bool julia_code_name(const char *symbol, const char *signature, const char *wrapper) {
  (void)wrapper;
  append(JIT_CODE_JULIA_NAME, (struct iovec){(void *)symbol, strlen(symbol) + 1},
         (struct iovec){(void *)signature, strlen(signature) + 1});
  return true;
}

// ---- GDB's list, as its manual describes it

struct code_entry {
  const struct code_entry *older, *newer;
  void *object;
  uint64_t bytes;
};

struct code_list {
  uint32_t version, action;
  const struct code_entry *changed, *newest;
};

static const struct code_list *list;

// Julia never unloads code, so no entry is ever freed.
static void copy_new_objects(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static const struct code_entry *newest_copied;
  pthread_mutex_lock(&mutex);
  const struct code_entry *newest = __atomic_load_n(&list->newest, __ATOMIC_ACQUIRE);
  for (const struct code_entry *entry = newest; entry && entry != newest_copied;
       entry = entry->older)
    append(JIT_CODE_OBJECT, (struct iovec){entry->object, entry->bytes}, (struct iovec){0});
  newest_copied = newest;
  pthread_mutex_unlock(&mutex);
}

// Where Julia links with JITLink, as on AArch64, the list grows without a listener.
static __attribute__((destructor)) void copy_last_objects(void) {
  if (list)
    copy_new_objects();
}

void julia_code_start(const char *codegen) {
  list = interpose_symbol_from(codegen, "__jit_debug_descriptor");
}

// ---- A llvm::JITEventListener

struct listener {
  const struct listener_functions {
    void (*destructors[2])(struct listener *self);
    void (*loaded)(struct listener *self, uint64_t key, const void *object, const void *places);
    void (*freeing)(struct listener *self, uint64_t key);
  } *functions;
};

static struct listener *gdb_listener;

static void on_loaded(struct listener *self, uint64_t key, const void *object, const void *places) {
  (void)self;
  gdb_listener->functions->loaded(gdb_listener, key, object, places);
  julia_collect_names();
  copy_new_objects();
}

static void on_freeing(struct listener *self, uint64_t key) {
  (void)self, (void)key; // the entry stays in the list, which copy_new_objects() may be reading
}

#define SYMBOL "_ZN4llvm16JITEventListener29createGDBRegistrationListenerEv"

EXPORTED struct listener *create_gdb_listener(void) __asm__(SYMBOL);

struct listener *create_gdb_listener(void) {
  static const struct listener_functions functions = {.loaded = on_loaded, .freeing = on_freeing};
  static struct listener ours = {&functions};
  struct interposed call = interpose_resolve(SYMBOL, __builtin_return_address(0));
  struct listener *real = ((struct listener * (*)(void)) call.function)();
  if (!julia_code_is_wanted() || !strstr(call.caller, "/libjulia-codegen"))
    return real;
  julia_code_start(call.caller);
  gdb_listener = real;
  return list && real ? &ours : real;
}
