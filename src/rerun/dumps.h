// The texts that a replay with COLLECT_DUMPS has logged.
#pragma once

#include "base/error.h"
#include "base/slice.h"
#include "base/vector.h"
#include "wire/log_format.h"

// Its texts last until the walk ends, and each is followed by a NUL.
struct dump_event {
  struct log_dump head;
  enum log_stage stage;
  const char *pass, *pipeline_name, *unit;
  struct slice text;
};

struct dump_visitor {
  // False, with the error set, to stop.
  bool (*visit)(struct dump_visitor *visitor, const struct dump_event *event, struct error *error);
  // If not NULL, called after the last event.
  bool (*finish)(struct dump_visitor *visitor, struct error *error);
};

// `logs` are paths, in order.
bool dumps_walk(const string_list *logs, struct dump_visitor *visitor, struct error *error);
