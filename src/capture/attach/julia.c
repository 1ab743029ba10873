// Gets the method signature of each symbol in Julia. Its passes are recorded like any other host's.
//
// Julia writes "symbol<TAB>signature" to a stream for each method instance that it emits. There is
// only one such stream, so we install our own and replace jl_dump_emitted_mi_name(), which sets it.
// If the user sets a stream too, we copy what we read to theirs.
#include "capture/attach/preload.h"

#include "base/text.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef void set_function(void *stream);

static struct {
  pthread_mutex_t mutex;
  bool (*give_name)(const char *symbol, const char *name, const char *wrapper); // set last
  set_function *set_stream;
  void *(*open_memory)(void *stream, size_t bytes);
  char *(*take_buffer)(void *stream, size_t *bytes);
  void (*write)(void *stream, const char *bytes, size_t length);
  // Two of Julia's ios_t, with room to spare. Julia writes to one while we read the other.
  _Alignas(16) char streams[2][1024];
  int active;
  void *users_stream;
} julia = {.mutex = PTHREAD_MUTEX_INITIALIZER};

// Parses "symbol<TAB>signature" lines. Neither part is quoted; both may hold tabs and newlines.
static void read_names(char *text) {
  for (char *tab; (tab = strstr(text, "\tTuple{"));) {
    char *end = strchr(tab, '\n');
    while (end && end[1] && !text_after(end + 1, "julia_") && !text_after(end + 1, "japi"))
      end = strchr(end + 1, '\n');
    if (!end)
      return;
    *tab = *end = '\0';
    julia.give_name(text, tab + 1, NULL);
    text = end + 1;
  }
}

static void collect_locked(void) {
  void *written = julia.streams[julia.active];
  julia.active = !julia.active;
  julia.set_stream(julia.streams[julia.active]); // waits until no thread is writing
  size_t bytes = 0;                              // with the NUL
  char *text = julia.take_buffer(written, &bytes);
  if (text && julia.users_stream && bytes > 1)
    julia.write(julia.users_stream, text, bytes - 1);
  if (text)
    read_names(text);
  free(text);
}

void julia_collect_names(void) {
  if (!__atomic_load_n(&julia.give_name, __ATOMIC_ACQUIRE))
    return;
  pthread_mutex_lock(&julia.mutex);
  collect_locked();
  pthread_mutex_unlock(&julia.mutex);
}

static void set_users_stream(void *stream) {
  pthread_mutex_lock(&julia.mutex);
  collect_locked();
  julia.users_stream = stream;
  pthread_mutex_unlock(&julia.mutex);
}

// libjulia's jl_dump_emitted_mi_name() jumps through a variable that holds the real function.
struct slot_search {
  set_function **slot;
  int count;
};

static int find_slot(struct dl_phdr_info *library, size_t size, void *data) {
  (void)size;
  struct slot_search *search = data;
  if (!strstr(library->dlpi_name, "/libjulia.so"))
    return 0;
  for (const ElfW(Phdr) *segment = library->dlpi_phdr;
       segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
      continue;
    // Search only .bss: the rest of the segment may have been made read-only after relocation.
    uintptr_t start = library->dlpi_addr + segment->p_vaddr;
    for (uintptr_t at = (start + segment->p_filesz + 7) & ~(uintptr_t)7;
         at + 8 <= start + segment->p_memsz; at += 8)
      if (*(set_function **)at == julia.set_stream) {
        search->slot = (set_function **)at;
        search->count++;
      }
  }
  return 1;
}

static bool take_stream(const char *codegen, __typeof__(julia.give_name) give_name) {
  julia.set_stream = (set_function *)interpose_symbol_from(codegen, "jl_dump_emitted_mi_name_impl");
  julia.open_memory = (__typeof__(julia.open_memory))interpose_symbol_from(codegen, "ios_mem");
  julia.take_buffer =
      (__typeof__(julia.take_buffer))interpose_symbol_from(codegen, "ios_take_buffer");
  julia.write = (__typeof__(julia.write))interpose_symbol_from(codegen, "jl_uv_puts");
  struct slot_search search = {0};
  if (julia.set_stream)
    dl_iterate_phdr(find_slot, &search);
  if (search.count != 1 || !julia.open_memory || !julia.take_buffer || !julia.write)
    return false;
  julia.open_memory(julia.streams[0], 0);
  julia.open_memory(julia.streams[1], 0);
  julia.set_stream(julia.streams[0]);
  __atomic_store_n(&julia.give_name, give_name, __ATOMIC_RELEASE);
  *search.slot = set_users_stream;
  return true;
}

// Julia calls cl::PrintOptionValues() after it creates its JIT and before it compiles anything.
#define SYMBOL "_ZN4llvm2cl17PrintOptionValuesEv"

EXPORTED void print_option_values(void) __asm__(SYMBOL);

void print_option_values(void) {
  struct interposed call = interpose_resolve(SYMBOL, __builtin_return_address(0));
  bool is_julia = strstr(call.caller, "/libjulia-codegen") && !julia.give_name;
  const struct adapter *adapter = is_julia ? interpose_adapter(&call, NULL) : NULL;
  if (adapter) {
    adapter->embedding->declare_host("julia");
    adapter->attach_codegen();
    if (!take_stream(call.caller, adapter->embedding->name))
      preload_post(NOTICE_NO_JULIA_NAMES, 0);
  } else if (is_julia && julia_code_is_wanted()) {
    julia_code_start(call.caller);
    take_stream(call.caller, julia_code_name);
  }
  dlerror();
  ((void (*)(void))call.function)();
}
