#include "capture/portable/event_writer.h"

#include "base/map.h"
#include "capture/recorder/log_writer.h"

#include <stdlib.h>

struct event_writer {
  struct recorder *log;
  struct map numbers; // of texts, by their hashes
  uint32_t text_count;
  size_t count;
  struct log_trace_event events[1024];
};

struct event_writer *event_writer_open(struct recorder *log) {
  struct event_writer *writer = calloc(1, sizeof *writer);
  if (writer)
    writer->log = log;
  return writer;
}

static uint32_t number_text(struct event_writer *writer, struct slice text) {
  if (!text.length)
    return 0;
  uint64_t key = map_hash(text.bytes, text.length, 0), number = map_get(&writer->numbers, key);
  if (number)
    return (uint32_t)number;
  recorder_note(writer->log, LOG_TRACE_TEXTS, NO_BYTES, NO_BYTES, &text, 1);
  map_try_put(&writer->numbers, key, ++writer->text_count);
  return writer->text_count;
}

static void flush_events(struct event_writer *writer) {
  struct slice bytes = {(const char *)writer->events, writer->count * sizeof *writer->events};
  recorder_note(writer->log, LOG_TRACE_EVENTS, NO_BYTES, bytes, NULL, 0);
  writer->count = 0;
}

void event_writer_add(struct event_writer *writer, uint64_t start_ns, uint64_t wall_ns,
                      struct slice name, struct slice detail) {
  writer->events[writer->count++] = (struct log_trace_event){
      start_ns, wall_ns, number_text(writer, name), number_text(writer, detail)};
  if (writer->count == COUNT_OF(writer->events))
    flush_events(writer);
}

void event_writer_close(struct event_writer *writer) {
  if (!writer)
    return;
  flush_events(writer);
  map_free(&writer->numbers);
  free(writer);
}
