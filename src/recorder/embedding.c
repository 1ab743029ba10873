// The names and modules that a host declares, and the table through which it does.
#include "recorder/embedding.h"

#include "recorder/process.h"

#include <pthread.h>
#include <stdlib.h>

// ---- Names. They are never freed, so whoever has found one needs no lock.

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct map names; // by the hash of the symbol
static bool has_names;

static bool give_name(const char *symbol, const char *name, const char *wrapper) {
  struct host_name known = embedding_find_name(slice_of(symbol));
  wrapper = wrapper ? wrapper : "";
  if (known.name && strcmp(known.name, name) == 0 && strcmp(known.wrapper, wrapper) == 0)
    return true;
  char *both = malloc(strlen(name) + strlen(wrapper) + 2);
  if (!both)
    return false;
  stpcpy(stpcpy(both, name) + 1, wrapper);
  pthread_mutex_lock(&mutex);
  bool kept = map_try_put(&names, map_hash_string(symbol, 0), (uintptr_t)both);
  pthread_mutex_unlock(&mutex);
  __atomic_store_n(&has_names, true, __ATOMIC_RELEASE);
  if (!kept)
    free(both);
  return kept; // NOLINT(clang-analyzer-unix.Malloc): the map holds it
}

struct host_name embedding_find_name(struct slice symbol) {
  if (!__atomic_load_n(&has_names, __ATOMIC_ACQUIRE))
    return (struct host_name){0};
  uint64_t key = map_hash(symbol.bytes, symbol.length, 0);
  pthread_mutex_lock(&mutex);
  const char *both = (const char *)(uintptr_t)map_get(&names, key);
  pthread_mutex_unlock(&mutex);
  return (struct host_name){both, both ? both + strlen(both) + 1 : NULL};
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

// ---- Times that the host has measured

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
    process_declare_host,
    process_add_folder,
    process_remove_folder,
    process_pause,
    process_observe,
    recorder_collecting,
    give_name,
    set_module,
    add_times,
    process_add_warning,
};
