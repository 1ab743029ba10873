// Decides which functions' IR is recorded, and has the helpers that log IR and bitcode.
#include "capture/recorder/process.h"

#include <pthread.h>
#include <regex.h>
#include <stdlib.h>

void recorder_note(struct recorder *recorder, enum log_type type, struct slice fixed,
                   struct slice bulk, const struct slice *texts, size_t text_count) {
  log_writer_record(&recorder->writer, type, fixed, bulk, texts, text_count);
}

static regex_t filter;
static bool has_filter;

static void compile_filter(void) {
  const char *pattern = recorder_settings()->ir.filter;
  has_filter = pattern[0] && regcomp(&filter, pattern, REG_EXTENDED | REG_NOSUB) == 0;
}

bool recorder_wants_ir(struct slice symbol, const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  const struct ir_settings *wanted = &recorder_settings()->ir;
  if (symbol.length && symbol.bytes[0] == '\1')
    symbol = (struct slice){symbol.bytes + 1, symbol.length - 1};
  uint64_t hash = map_hash(symbol.bytes, symbol.length, 0);
  bool listed = !wanted->symbols[0];
  for (size_t i = 0; i < COUNT_OF(wanted->symbols) && wanted->symbols[i]; i++)
    listed |= wanted->symbols[i] == hash;
  pthread_once(&once, compile_filter);
  if (!listed || !has_filter)
    return listed;
  char *copy = strndup(symbol.bytes, symbol.length);
  const char *given = embedding_find_name(symbol).name;
  name = given ? given : name;
  bool matches =
      (copy && regexec(&filter, copy, 0, NULL, 0) == 0) || regexec(&filter, name, 0, NULL, 0) == 0;
  free(copy);
  return matches;
}

bool recorder_is_wanted_file(struct slice path) {
  const char *slash = path.length ? memrchr(path.bytes, '/', path.length) : NULL;
  size_t start = slash ? (size_t)(slash + 1 - path.bytes) : 0;
  return path.length &&
         map_hash(path.bytes + start, path.length - start, 0) == recorder_settings()->ir.file_name;
}

uint32_t recorder_open_pass(const struct recorder *recorder) {
  uint64_t depth = recorder->writer.header->depth;
  return depth ? recorder->writer.header->frames[depth].pass : 0;
}

uint64_t recorder_now_ns(const struct recorder *recorder) {
  return recorder->writer.header->event_cpu_ns - recorder->bookkeeping_ns;
}
