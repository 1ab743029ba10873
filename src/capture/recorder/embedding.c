// Implements struct embedding: the function names, modules and times that a JIT reports.
#include "capture/recorder/embedding.h"

#include "capture/recorder/process.h"
#include "names/julia.h"
#include "wire/jit_code.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

// ---- Names. They are never freed, so a name can be used after the mutex is released.

struct named_symbol {
  const char *both; // "name\0wrapper\0", as last given
  size_t waiting;   // for Julia: times this symbol was named, minus times it was optimized
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct map symbols; // hash of a symbol -> struct named_symbol *
static bool has_names;

// Julia may use one symbol for several methods (names/julia.h). It may name them all before it
// optimizes any, and then optimize them in another order. So a name is certain only if the symbol's
// earlier methods had all been optimized when it was given.
static bool is_julia;
static const char unsure[] = JULIA_UNSURE_SIGNATURE "\0";
static _Thread_local struct map taken; // hash of a symbol -> its name when this thread optimized it

static bool is_numba;

bool recorder_host_is_julia_or_numba(void) {
  return __atomic_load_n(&is_julia, __ATOMIC_RELAXED) ||
         __atomic_load_n(&is_numba, __ATOMIC_RELAXED);
}

static void declare_host(const char *host) {
  if (strcmp(host, "numba") == 0)
    __atomic_store_n(&is_numba, true, __ATOMIC_RELAXED);
  if (strcmp(host, "julia") == 0)
    __atomic_store_n(&is_julia, true, __ATOMIC_RELAXED);
  process_declare_host(host);
}

static struct host_name split_name(const char *both) {
  return (struct host_name){both, both ? both + strlen(both) + 1 : NULL};
}

static bool give_name_locked(uint64_t key, const char *name, const char *wrapper) {
  struct named_symbol *symbol = (struct named_symbol *)(uintptr_t)map_get(&symbols, key);
  if (!symbol &&
      (!(symbol = calloc(1, sizeof *symbol)) || !map_try_put(&symbols, key, (uintptr_t)symbol))) {
    free(symbol);
    return false;
  }
  bool is_ambiguous = __atomic_load_n(&is_julia, __ATOMIC_RELAXED) && symbol->waiting++;
  struct host_name known = split_name(symbol->both);
  if (known.name && strcmp(known.name, name) == 0 && strcmp(known.wrapper, wrapper) == 0)
    return true;
  char *both = is_ambiguous ? NULL : malloc(strlen(name) + strlen(wrapper) + 2);
  if (both)
    stpcpy(stpcpy(both, name) + 1, wrapper);
  symbol->both = is_ambiguous ? unsure : both;
  return symbol->both != NULL; // NOLINT(clang-analyzer-unix.Malloc): the map holds it
}

static bool give_name(const char *symbol, const char *name, const char *wrapper) {
  pthread_mutex_lock(&mutex);
  bool kept = give_name_locked(map_hash_string(symbol, 0), name, wrapper ? wrapper : "");
  pthread_mutex_unlock(&mutex);
  __atomic_store_n(&has_names, true, __ATOMIC_RELEASE);
  return kept;
}

static const char *look_up(uint64_t key, bool ends_wait) {
  if (!__atomic_load_n(&has_names, __ATOMIC_ACQUIRE))
    return NULL;
  pthread_mutex_lock(&mutex);
  struct named_symbol *symbol = (struct named_symbol *)(uintptr_t)map_get(&symbols, key);
  const char *both = symbol ? symbol->both : NULL;
  if (symbol && symbol->waiting && ends_wait)
    symbol->waiting--;
  pthread_mutex_unlock(&mutex);
  return both;
}

struct host_name embedding_find_name(struct slice symbol) {
  return split_name(look_up(map_hash(symbol.bytes, symbol.length, 0), false));
}

struct host_name embedding_take_name(struct slice symbol, bool starts_optimizing) {
  static bool has_warned;
  if (!__atomic_load_n(&is_julia, __ATOMIC_RELAXED))
    return embedding_find_name(symbol);
  uint64_t key = map_hash(symbol.bytes, symbol.length, 0);
  const char *both = starts_optimizing ? NULL : (const char *)(uintptr_t)map_get(&taken, key);
  if (!both && (both = look_up(key, starts_optimizing)) && starts_optimizing)
    map_try_put(&taken, key, (uintptr_t)both);
  if (both == unsure && !__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
    process_add_warning(JULIA_UNSURE_WARNING);
  return split_name(both);
}

// ---- The texts of sources that are in no file. They are never freed either.

static struct map sources; // hash of a path's last component -> its text

static uint64_t source_key(struct slice path) {
  const char *slash = path.length ? memrchr(path.bytes, '/', path.length) : NULL;
  size_t start = slash ? (size_t)(slash + 1 - path.bytes) : 0;
  return map_hash(path.length ? path.bytes + start : "", path.length - start, 0);
}

static bool add_source(const char *path, const char *text) {
  uint64_t key = source_key(slice_of(path));
  pthread_mutex_lock(&mutex);
  const char *known = map_pointer(&sources, key);
  bool kept = known && strcmp(known, text) == 0;
  char *copy = kept ? NULL : strdup(text);
  if (copy && !(kept = map_try_put(&sources, key, (uintptr_t)copy)))
    free(copy);
  pthread_mutex_unlock(&mutex); // NOLINT(clang-analyzer-unix.Malloc): the map holds it
  return kept;
}

const char *embedding_find_source(struct slice path) {
  pthread_mutex_lock(&mutex);
  const char *text = map_pointer(&sources, source_key(path));
  pthread_mutex_unlock(&mutex);
  return text;
}

// ---- Stopping a script that optscope runs again, once it has compiled what is asked about

bool embedding_is_awaited(struct host_name generated) {
  static unsigned long times;
  const char *wanted = getenv(JIT_STOP_VARIABLE);
  char *name = NULL;
  unsigned long last = wanted ? strtoul(wanted, &name, 10) : 0;
  return last && *name && generated.name && !generated.wrapper[0] &&
         strcmp(name + 1, generated.name) == 0 &&
         __atomic_add_fetch(&times, 1, __ATOMIC_RELAXED) == last;
}

// The whole group is killed, because a pool of workers would replace one that exits.
void embedding_stop(void) {
  const char *folder = getenv(LOG_FOLDER_VARIABLE);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/" JIT_STOPPED_FILE, folder ? folder : "");
  if (!folder || creat(path, 0600) < 0)
    return;
  recorder_end(LOG_EXITED);
  kill(0, SIGKILL);
}

// ---- Modules

static _Thread_local struct host_module module;

static bool set_module(uint64_t id, const char *name, int opt_level) {
  free(module.name);
  module = (struct host_module){.name = id ? strdup(name) : NULL, .opt_level = opt_level};
  module.id = module.name ? id : 0;
  return module.id == id;
}

const struct host_module *embedding_module(void) {
  return module.id ? &module : NULL;
}

static void add_times(const char *symbol, bool in_codegen, const struct optscope_time *times,
                      size_t count) {
  struct recorder *recorder = recorder_begin_stage(&(struct recorder_stage){
      .stage = in_codegen ? LOG_CODEGEN : LOG_OPTIMIZER, .identifier = slice_of("(unnamed)")});
  if (!recorder)
    return;
  uint32_t unit = LOG_MODULE_UNIT;
  if (symbol)
    unit = recorder_add_unit(recorder, 1, slice_of(symbol), (struct log_unit){LOG_UNSEEN, 0});
  for (const struct optscope_time *time = times; time < times + count; time++) {
    uint32_t pass =
        recorder_add_pass(recorder, NULL, time->is_analysis ? LOG_ANALYSIS : LOG_TRANSFORM,
                          slice_of(time->pass), slice_of(""));
    recorder_add_span(recorder, pass, unit, time->self_ns);
  }
  recorder_end_stage(recorder, 0);
}

const struct embedding recorder_embedding = {
    declare_host,
    process_add_folder,
    process_remove_folder,
    process_pause,
    process_observe,
    recorder_collecting,
    give_name,
    set_module,
    add_times,
    process_add_warning,
    process_set_llvm_version,
    add_source,
};
