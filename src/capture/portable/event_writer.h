// Logs the events of a stage's time trace, as LOG_TRACE_TEXTS and LOG_TRACE_EVENTS.
#pragma once

#include "capture/recorder/recorder.h"

// NULL if memory is short.
struct event_writer *event_writer_open(struct recorder *log);

void event_writer_add(struct event_writer *writer, uint64_t start_ns, uint64_t wall_ns,
                      struct slice name, struct slice detail);

// Accepts NULL.
void event_writer_close(struct event_writer *writer);
