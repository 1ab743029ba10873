#include "capture/portable/remarks.h"

#include "capture/recorder/log_writer.h"

#include <stdlib.h>

bool remarks_go_to_host(void *context) {
  return llvm.remark_streamer && llvm.remark_streamer(context);
}

static void remove_streamers(void *context) {
  if (llvm.finish_remarks) // since LLVM 22
    llvm.finish_remarks(context);
  llvm.set_ir_streamer(context, &(void *){NULL});
  llvm.set_main_streamer(context, &(void *){NULL});
}

struct memory_file *remarks_start(void *context, bool with_hotness) {
  struct memory_file *file = llvm.start_remarks && llvm.remark_streamer && llvm.set_ir_streamer &&
                                     llvm.set_main_streamer && llvm.hotness_threshold
                                 ? memory_file_open()
                                 : NULL;
  if (!file)
    return NULL;
  // The call also sets the threshold, so give it the host's. UINT64_MAX stands for "auto".
  uint64_t threshold = llvm.hotness_threshold(context);
  if (!llvm.start_remarks(context, &file->stream, slice_of(""), slice_of("yaml"), with_hotness,
                          (struct llvm_optional){threshold, threshold != UINT64_MAX})
           .failure)
    return file;
  remove_streamers(context);
  return NULL;
}

void remarks_finish(void *context, struct memory_file *file, struct recorder *log) {
  remove_streamers(context);
  memory_file_close(file, remarks_log, log);
}

// The value in the line at `*at`, such as "Pass:   'inline'". Moves to the next line.
static struct slice take_value(const char **at, const char *end) {
  const char *line_end = memchr(*at, '\n', (size_t)(end - *at));
  line_end = line_end ? line_end : end;
  const char *value = memchr(*at, ':', (size_t)(line_end - *at)), *value_end = line_end;
  *at = line_end + (line_end < end);
  if (!value)
    return slice_of("");
  for (value++; value < value_end && (*value == ' ' || *value == '\'');)
    value++;
  value_end -= value < value_end && value_end[-1] == '\'';
  return (struct slice){value, (size_t)(value_end - value)};
}

// A document starts with three lines: its tag, the pass and the name.
static bool is_wanted(struct recorder *log, const char *at, const char *end) {
  static const char key[] = "\nHotness:";
  take_value(&at, end);
  struct slice pass = take_value(&at, end), name = take_value(&at, end);
  const char *hotness = recorder_settings()->hotness_threshold
                            ? memmem(at, (size_t)(end - at), key, strlen(key))
                            : NULL;
  return recorder_wants_remark(log, pass, name,
                               hotness ? strtoull(hotness + strlen(key), NULL, 10) : 0);
}

static void log_documents(struct recorder *log, const char *start, const char *end) {
  if (start < end)
    recorder_note(log, LOG_REMARKS_YAML, NO_BYTES, (struct slice){start, (size_t)(end - start)},
                  NULL, 0);
}

void remarks_log(void *log, struct slice yaml) {
  enum { RECORD_BYTES = 256 * 1024 };
  static const char ending[] = "\n...\n";
  const char *end = yaml.bytes + yaml.length, *unlogged = yaml.bytes, *at = yaml.bytes;
  for (const char *next; (next = memmem(at, (size_t)(end - at), ending, strlen(ending)));) {
    next += strlen(ending);
    bool wanted = is_wanted(log, at, next);
    if (!wanted || next - unlogged > RECORD_BYTES) {
      log_documents(log, unlogged, wanted ? next : at);
      unlogged = next;
    }
    at = next;
  }
  log_documents(log, unlogged, at);
}
