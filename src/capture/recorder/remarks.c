// Which remarks are wanted, and writing them to the log.
#include "capture/recorder/process.h"

#include "base/cursor.h"

#include <errno.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>

static regex_t filter;
static bool has_filter;

static void compile_filter(void) {
  const char *pattern = recorder_settings()->remarks_filter;
  has_filter = pattern[0] && regcomp(&filter, pattern, REG_EXTENDED | REG_NOSUB) == 0;
}

static bool passes_filter(struct recorder *recorder, struct slice pass) {
  enum { WANTED = 1, UNWANTED };
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  uint64_t key = map_hash(pass.bytes, pass.length, 0);
  uint64_t verdict = map_get(&recorder->remark_passes, key);
  if (!verdict) {
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)pass.length, pass.bytes);
    pthread_once(&once, compile_filter);
    verdict = !has_filter || regexec(&filter, name, 0, NULL, 0) == 0 ? WANTED : UNWANTED;
    map_try_put(&recorder->remark_passes, key, verdict);
  }
  return verdict == WANTED;
}

// False in Julia's AllocOptPass, unless there is a filter. Each of its remarks prints an
// instruction, which renumbers the whole function and makes the pass ten times slower.
bool recorder_wants_remarks_now(const struct recorder *recorder) {
  return !recorder->alloc_opt_pass || recorder_open_pass(recorder) != recorder->alloc_opt_pass ||
         recorder_settings()->remarks_filter[0];
}

bool recorder_wants_analysis(struct recorder *recorder, struct slice pass) {
  if (!(recorder_collecting() & COLLECT_REMARKS))
    return false;
  // asm-printer's only extra analysis is InstructionMix, which is dropped by default.
  return recorder_settings()->remarks_filter[0] ? passes_filter(recorder, pass)
                                                : !slice_is(pass, "asm-printer");
}

bool recorder_wants_remark(struct recorder *recorder, struct slice pass, struct slice name,
                           uint64_t hotness) {
  const struct settings *settings = recorder_settings();
  if (!(recorder_collecting() & COLLECT_REMARKS) || hotness < settings->hotness_threshold)
    return false;
  return settings->remarks_filter[0] ? passes_filter(recorder, pass)
                                     : !slice_is(name, "InstructionMix");
}

uint32_t recorder_find_file(const struct recorder *recorder, const void *token) {
  return (uint32_t)map_get(&recorder->files, (uintptr_t)token);
}

uint32_t recorder_add_file(struct recorder *recorder, const void *token, struct slice directory,
                           struct slice name, struct slice checksum) {
  const char *text = recorder->is_embedded ? embedding_find_source(name) : NULL;
  struct slice strings[] = {directory, name, checksum, slice_of(text)};
  log_writer_record(&recorder->writer, LOG_FILE, NO_BYTES, NO_BYTES, strings, text ? 4 : 3);
  bool is_relative = directory.length && name.length && name.bytes[0] != '/';
  if (recorder->subscribed)
    events_save_name(&recorder->file_names, is_relative ? directory : slice_of(""),
                     is_relative ? "/" : "", name);
  uint32_t number = (uint32_t)recorder->files.count + 1;
  if (!map_try_put(&recorder->files, (uintptr_t)token, number))
    log_writer_stop(&recorder->writer, ENOMEM);
  return number;
}

void recorder_note_remark(struct recorder *recorder, const struct log_remark *remark,
                          const struct log_place *places, const struct slice *texts) {
  if (recorder->subscribed & OPTSCOPE_EVENT_REMARK)
    events_send_remark(recorder, remark, places[0], texts);
  size_t place_bytes = (1 + remark->argument_count + remark->frame_count) * sizeof *places;
  size_t text_count = 2 + 2 * remark->argument_count + remark->frame_count;
  size_t most = sizeof *remark + place_bytes + text_count * VARINT_MAX_BYTES;
  for (size_t i = 0; i < text_count; i++)
    most += texts[i].length;
  unsigned char *start = log_writer_reserve(&recorder->writer, most);
  if (!start)
    return;
  unsigned char *out = mempcpy(mempcpy(start, remark, sizeof *remark), places, place_bytes);
  for (const struct slice *text = texts; text < texts + text_count; text++) {
    out = varint_write(out, text->length);
    if (text->length)
      out = mempcpy(out, text->bytes, text->length);
  }
  log_writer_commit(&recorder->writer, LOG_REMARK, (size_t)(out - start));
}
