// This runs inside the compiler, and so cannot share the parser in ingest/, which exits when memory
// is short. It reads only what LLVM writes: an event is an object without spaces, such as
//   {"pid":7,"tid":7,"ph":"X","ts":120,"dur":3,"name":"SROAPass","args":{"detail":"main"}}
#include "capture/portable/own_trace.h"

#include "base/clock.h"

#include <stdlib.h>

// ---- Events

struct parser {
  char *at, *end;
};

// LLVM escapes the quote, the backslash and control characters.
static char read_escape(struct parser *parser) {
  char kind = *parser->at++;
  if (kind != 'u' || parser->end - parser->at < 4)
    return (char)(kind == 'n' ? '\n' : kind == 't' ? '\t' : kind == 'r' ? '\r' : kind);
  parser->at += 4;
  return (char)strtoul((char[]){parser->at[-2], parser->at[-1], '\0'}, NULL, 16);
}

static struct slice read_escaped_string(struct parser *parser) {
  char *start = parser->at, *out = start;
  while (parser->at < parser->end) {
    char next = *parser->at++;
    if (next == '"')
      break;
    *out++ = (char)(next == '\\' && parser->at < parser->end ? read_escape(parser) : next);
  }
  return (struct slice){start, (size_t)(out - start)};
}

// Starts at the opening quote.
static inline struct slice read_string(struct parser *parser) {
  char *start = ++parser->at, *at = start;
  while (at < parser->end && *at != '"' && *at != '\\')
    at++;
  if (at == parser->end || *at != '"')
    return read_escaped_string(parser);
  parser->at = at + 1;
  return (struct slice){start, (size_t)(at - start)};
}

// Moves past the next key, at any depth, and its value if that is a string or a number.
static inline struct slice read_member(struct parser *parser, struct slice *text,
                                       uint64_t *number) {
  struct slice key = read_string(parser);
  char *at = parser->at + (parser->at < parser->end); // after the colon
  uint64_t value = 0;
  for (; at < parser->end && (unsigned)(*at - '0') < 10; at++)
    value = 10 * value + (unsigned)(*at - '0');
  *number = value;
  parser->at = at;
  *text = at < parser->end && *at == '"' ? read_string(parser) : (struct slice){0};
  return key;
}

// Since clang 19 a header is two events in a row, with the phases 'b' and 'e'.
static bool add_event(struct own_trace *trace, size_t *capacity, struct own_event event,
                      char phase) {
  struct own_event *previous = trace->event_count ? &trace->events[trace->event_count - 1] : NULL;
  if (phase == 'e' && previous && previous->start_ns < event.start_ns)
    previous->wall_ns = event.start_ns - previous->start_ns;
  if (phase != 'X' && phase != 'b')
    return true;
  if (trace->event_count == *capacity) {
    void *larger = realloc(trace->events, (*capacity = 2 * *capacity + 4096) * sizeof event);
    if (!larger)
      return false;
    trace->events = larger;
  }
  trace->events[trace->event_count++] = event;
  return true;
}

static void move_to_monotonic_clock(struct own_trace *trace, uint64_t origin_realtime_ns) {
  uint64_t origin_ns =
      origin_realtime_ns - clock_read(CLOCK_REALTIME) + clock_read(CLOCK_MONOTONIC);
  for (size_t i = 0; i < trace->event_count; i++)
    trace->events[i].start_ns += origin_ns;
}

// The trace's last member is "beginningOfTime".
static bool read_events(struct own_trace *trace, struct parser parser) {
  enum { EVENT_DEPTH = 2 };
  struct own_event event = {0};
  size_t capacity = 0;
  char phase = 0;
  for (int depth = 0; parser.at < parser.end;) {
    if (*parser.at != '"') {
      char sign = *parser.at++;
      depth += (sign == '{') - (sign == '}');
      if (sign == '{' && depth == EVENT_DEPTH)
        event = (struct own_event){0};
      if (sign == '}' && depth == EVENT_DEPTH - 1 && !add_event(trace, &capacity, event, phase))
        return false;
      continue;
    }
    struct slice text;
    uint64_t number;
    struct slice key = read_member(&parser, &text, &number);
    if (slice_is(key, "tid"))
      event.thread = (uint32_t)number;
    else if (slice_is(key, "ph"))
      phase = (char)(text.length ? text.bytes[0] : 0);
    else if (slice_is(key, "ts"))
      event.start_ns = 1000 * number;
    else if (slice_is(key, "dur"))
      event.wall_ns = 1000 * number;
    else if (slice_is(key, "name"))
      event.name = text;
    else if (slice_is(key, "detail"))
      event.detail = text;
    else if (slice_is(key, "beginningOfTime")) {
      move_to_monotonic_clock(trace, 1000 * number);
      return true;
    }
  }
  return false;
}

// ---- Stages. Which events enclose them differs between clang and lld, and between releases, so
// they are found from the passes themselves.

// A pass of the optimizer has the name of a class, such as "SROAPass" or "PassManager<Function>".
// The other events are phrases ("Total SROAPass"), or stand for the legacy pass manager's work.
static bool is_optimizer_pass(struct slice name) {
  const char *bracket = memchr(name.bytes, '<', name.length);
  size_t length = bracket ? (size_t)(bracket - name.bytes) : name.length;
  return length && memmem(name.bytes, length, "Pass", 4) && !memchr(name.bytes, ' ', length) &&
         !memmem(name.bytes, length, "Passes", 6) && memcmp(name.bytes, "Run", 3) != 0;
}

// Going backwards, an event comes before those inside it, and these can be skipped.
static void find_stages_backwards(struct own_trace *trace) {
  struct own_stage *later = NULL;
  for (const struct own_event *first = trace->events + trace->event_count; first > trace->events;) {
    const struct own_event *last = --first;
    bool is_codegen = slice_is(last->name, "OptModule");
    if (!is_codegen && !is_optimizer_pass(last->name))
      continue;
    while (first > trace->events && first[-1].thread == last->thread &&
           first[-1].start_ns >= last->start_ns)
      first--;
    if (is_codegen || !later || later->kind == LOG_CODEGEN || later->last->thread != last->thread) {
      later = &trace->stages[trace->stage_count++];
      *later = (struct own_stage){is_codegen ? LOG_CODEGEN : LOG_OPTIMIZER, .last = last,
                                  .end_ns = last->start_ns + last->wall_ns};
    }
    later->first = first;
    later->start_ns = last->start_ns;
  }
}

bool own_trace_read(struct own_trace *trace, char *json, size_t length) {
  *trace = (struct own_trace){0};
  if (!read_events(trace, (struct parser){json, json + length}))
    return false;
  // There cannot be more stages than events, and the pages that stay unused cost nothing.
  if (!(trace->stages = calloc(trace->event_count + 1, sizeof *trace->stages)))
    return false;
  find_stages_backwards(trace);
  for (size_t i = 0; i < trace->stage_count / 2; i++) {
    struct own_stage *mirror = &trace->stages[trace->stage_count - 1 - i], stage = *mirror;
    *mirror = trace->stages[i];
    trace->stages[i] = stage;
  }
  return true;
}

void own_trace_free(struct own_trace *trace) {
  free(trace->events);
  free(trace->stages);
}
