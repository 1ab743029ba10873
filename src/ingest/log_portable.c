#include "ingest/log_portable.h"

#include "base/text.h"

// A name that starts with \1 lacks that byte in a remark, but not in a trace.
static uint64_t unit_key(struct slice symbol, uint32_t cycle_size) {
  size_t mark = symbol.length && symbol.bytes[0] == '\1';
  return map_hash(symbol.bytes + mark, symbol.length - mark, cycle_size);
}

// A function that is neither there at the start nor at the end was made by a pass, and is local.
uint32_t log_portable_unit(struct log_portable *portable, struct logged_stage *stage,
                           struct slice symbol, uint32_t cycle_size) {
  uint64_t key = unit_key(symbol, cycle_size);
  uint64_t number = symbol.length ? map_get(&portable->units, key) : LOG_MODULE_UNIT;
  if (number)
    return (uint32_t)number;
  enum log_linkage linkage = stage->begin.facts & LOG_FROM_OWN_FILES ? LOG_UNSEEN : LOG_LOCAL;
  VECTOR_PUSH(&stage->units,
              (struct logged_unit){arena_copy(&portable->arena, symbol.bytes, symbol.length),
                                   .info = {linkage, cycle_size}, .code_bytes = UNKNOWN});
  map_put(&portable->units, key, stage->units.count);
  return (uint32_t)stage->units.count;
}

// What follows "-O" or "opt-level=" in the last such argument; NULL if there is none.
static const char *level_argument(const struct job *job) {
  const char *level = NULL;
  for (size_t i = 1; i < job->word_count; i++) {
    const char *word = job->words[i], *rest = text_after(word, "-O");
    rest = rest ? rest : text_after(word + (text_after(word, "-C") ? 2 : 0), "opt-level=");
    // Zig also takes "-O ReleaseFast".
    level = rest && !*rest && strcmp(job->host, "zig") == 0 && i + 1 < job->word_count
                ? job->words[i + 1]
            : rest ? rest
                   : level;
  }
  return level;
}

// The tier cannot see the level of a pipeline, so take it from the command line.
static void find_level(struct logged_stage *stage, const struct job *job, unsigned major) {
  static const struct {
    const char *name;
    uint16_t speed, size;
  } levels[] = {{"0", 0, 0},           {"1", 1, 0},           {"2", 2, 0},
                {"3", 3, 0},           {"g", 1, 0},           {"s", 2, 1},
                {"z", 2, 2},           {"fast", 3, 0},        {"Debug", 0, 0},
                {"ReleaseFast", 3, 0}, {"ReleaseSafe", 3, 0}, {"ReleaseSmall", 2, 2}};
  const char *level = level_argument(job);
  bool is_rustc = strcmp(job->host, "rustc") == 0;
  if (level && !*level && is_rustc) // rustc 1.86, the last on LLVM 19, changed what -O means
    level = major > 19 ? "3" : "2";
  if (!level && (is_rustc || strcmp(job->host, "clang") == 0 || strcmp(job->host, "zig") == 0))
    level = "0";
  for (size_t i = 0; level && i < COUNT_OF(levels); i++)
    if (strcmp(level, levels[i].name) == 0) {
      stage->begin.facts |= LOG_HAS_LEVEL;
      stage->begin.speed_level = levels[i].speed;
      stage->begin.size_level = levels[i].size;
    }
}

bool log_portable_complete(struct log_portable *portable, struct log_reader *reader,
                           const struct job *job, struct portable_shortfalls *shortfalls) {
  struct logged_stage *stage = &reader->stage;
  map_free(&portable->units);
  for (size_t i = 1; i < stage->units.count; i++)
    map_put(&portable->units, unit_key(slice_of(stage->units.items[i].symbol), 0), i + 1);
  if (!(stage->begin.facts & LOG_HAS_LEVEL))
    find_level(stage, job, reader->process.llvm.llvm_major);
  bool is_timed = log_portable_times(portable, reader);
  // Tools such as llvm-extract use a pass manager only to edit or write a module.
  if (is_timed && !stage->span_groups.count && !stage->has_object_size &&
      text_after(job->host, "llvm-"))
    return false;
  shortfalls->damaged_remarks += log_portable_remarks(portable, stage);
  // Count each module once. Only the last stage knows whether the host's remarks file was found.
  bool is_first = !(stage->begin.facts & LOG_CONTINUES);
  shortfalls->untimed += is_first && stage->ended && !is_timed;
  shortfalls->coarse += is_first && is_timed && (stage->end.facts & LOG_LACKS_SHORT_SPANS);
  if (is_first)
    portable->lacks_remarks = false;
  if ((stage->end.facts & LOG_LACKS_REMARKS) && !portable->lacks_remarks) {
    portable->lacks_remarks = true;
    shortfalls->without_remarks++;
  }
  return true;
}

void log_portable_warn(const struct portable_shortfalls *shortfalls, struct store *store) {
  if (shortfalls->untimed)
    store_warn(store,
               "%lld module%s of the portable tier lack%s the times of single passes: LLVM's "
               "profiler could not be used",
               COUNTED(shortfalls->untimed), shortfalls->untimed == 1 ? "s" : "");
  if (shortfalls->coarse)
    store_warn(store,
               "in %lld module%s of the portable tier, short passes are charged to their pass "
               "manager, because the build runs LLVM's profiler itself, or lld links too much to "
               "trace it all. "
               "Add -ftime-trace-granularity=0, or for lld --time-trace --time-trace-granularity=0",
               COUNTED(shortfalls->coarse));
  if (shortfalls->without_remarks)
    store_warn_gap(
        store, GAP_REMARKS,
        "remarks are missing from %lld module%s of the portable tier. It cannot take them "
        "under `ulimit -f`, beside a remarks file that is not YAML, or where they would "
        "change what the compiler prints or writes",
        COUNTED(shortfalls->without_remarks));
  if (shortfalls->damaged_remarks)
    store_warn_gap(store, GAP_REMARKS, "%lld remark%s that LLVM wrote could not be read",
                   COUNTED(shortfalls->damaged_remarks));
}

void log_portable_free(struct log_portable *portable) {
  map_free(&portable->passes);
  map_free(&portable->units);
  free(portable->span_words);
  buffer_free(&portable->remarks);
  trace_free(&portable->frontend);
  arena_free(&portable->arena);
}
