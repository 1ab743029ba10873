// Events go through trace_fast.c for as long as they are as LLVM writes them. From the first that
// is not, which in clang's own files is one of the totals at the end, yajl reads the rest.
#include "ingest/trace_reader.h"

#include "base/progress.h"
#include "base/text.h"
#include "ingest/text_file.h"
#include "ingest/trace_fast.h"

#include <yajl/yajl_parse.h>

enum { READ_BYTES = 256 * 1024, EVENT_MAX_BYTES = 16 << 20, MAX_NESTING = 64 };

static const char opening[] = "{\"traceEvents\":[";

static const char *const words[TRACE_WORDS] = {
    [TRACE_EMPTY] = "",
    [TRACE_SOURCE] = "Source",
    [TRACE_CLASS] = "InstantiateClass",
    [TRACE_FUNCTION] = "InstantiateFunction",
    [TRACE_COMPILER] = "ExecuteCompiler",
    [TRACE_FRONTEND] = "Frontend",
    [TRACE_BACKEND] = "Backend",
    [TRACE_OPTIMIZER] = "Optimizer",
    [TRACE_MODULE_PASSES] = "PerModulePasses",
    [TRACE_FUNCTION_PASSES] = "PerFunctionPasses",
    [TRACE_CODEGEN] = "CodeGenPasses",
    [TRACE_OLD_MODULE] = "OptModule",
    [TRACE_OLD_FUNCTION] = "OptFunction",
    [TRACE_OLD_PASS] = "RunPass",
    [TRACE_OLD_LOOP_PASS] = "RunLoopPass",
    [TRACE_LOOP_ADAPTOR] = "FunctionToLoopPassAdaptor",
    [TRACE_WHOLE_MODULE] = "[module]",
};

enum member { OTHER, EVENTS, ORIGIN, NAME, PHASE, START, WALL, PID, ARGUMENTS, DETAIL, MEMBERS };

// The depth of the members of the file, of an event, and of its arguments.
enum { IN_FILE = 1, IN_EVENT = 3, IN_ARGUMENTS };

struct reader {
  struct time_trace *trace;
  struct stream *stream;
  struct buffer bytes;
  size_t offset;     // in the file, of `bytes`
  trace_events open; // headers that have begun
  struct trace_fields fields;
  int64_t origin_us;
  struct buffer name, detail;

  int depth;
  enum member members[IN_ARGUMENTS + 1]; // the current one, by depth
  size_t last_token;                     // the offset of the bytes that it ended in
  const char *failure;
};

bool trace_recognize(struct slice head) {
  static const char key[] = "\"traceEvents\"";
  head = text_file_opening(head);
  return head.length && head.bytes[0] == '{' && memmem(head.bytes, head.length, key, strlen(key));
}

uint32_t trace_intern(struct time_trace *trace, struct slice text) {
  uint64_t number =
      VECTOR_INTERN(&trace->texts, &trace->numbers, map_hash(text.bytes, text.length, 0),
                    arena_copy(&trace->arena, text.bytes, text.length));
  return (uint32_t)number - 1;
}

void trace_start(struct time_trace *trace) {
  for (size_t i = 0; i < TRACE_WORDS; i++)
    trace_intern(trace, slice_of(words[i]));
}

// optscope does not use these events. They are most of the front end's, so skipping them saves time
// and memory.
static bool is_unused(struct slice name) {
  return text_starts_with(name, "Parse") || text_starts_with(name, "Evaluate") ||
         text_starts_with(name, "CheckConstraint") || text_starts_with(name, "CodeGen ") ||
         text_starts_with(name, "DebugType") || text_starts_with(name, "Total ");
}

bool trace_is_of_declaration(struct slice name, int64_t wall_ns) {
  enum { SHORTEST_NS = 4000000 };
  return wall_ns >= SHORTEST_NS &&
         (text_starts_with(name, "Evaluate") || slice_is(name, "isPotentialConstantExpr") ||
          slice_is(name, "ParseDeclarationOrFunctionDefinition"));
}

// Since clang 19 a header is two events, for its beginning and its end.
static void add_event(struct reader *reader) {
  const struct trace_fields *fields = &reader->fields;
  struct time_trace *trace = reader->trace;
  bool is_of_declaration = trace_is_of_declaration(fields->name, 1000 * fields->wall_us);
  if (!fields->name.length || (!is_of_declaration && is_unused(fields->name)))
    return;
  struct trace_event event = {1000 * fields->start_us, 1000 * fields->wall_us,
                              trace_intern(trace, fields->name),
                              fields->detail.length ? trace_intern(trace, fields->detail) : 0};
  if (event.name == TRACE_COMPILER)
    trace->pid = fields->pid;
  if (fields->phase == 'X') {
    trace_events *events = is_of_declaration              ? &trace->declarations
                           : event.name <= TRACE_FUNCTION ? &trace->frontend
                                                          : &trace->others;
    VECTOR_PUSH(events, event);
  } else if (event.name == TRACE_SOURCE && fields->phase == 'b') {
    VECTOR_PUSH(&reader->open, event);
  } else if (event.name == TRACE_SOURCE && fields->phase == 'e' && reader->open.count) {
    event = reader->open.items[--reader->open.count];
    event.wall_ns =
        1000 * fields->start_us > event.start_ns ? 1000 * fields->start_us - event.start_ns : 0;
    VECTOR_PUSH(&trace->frontend, event);
  }
}

// Drops the first `used` bytes, and reads more. False at the end.
static bool refill(struct reader *reader, size_t used) {
  struct buffer *bytes = &reader->bytes;
  if (used)
    memmove(bytes->bytes, bytes->bytes + used, bytes->length -= used);
  reader->offset += used;
  size_t got = stream_read(reader->stream, buffer_reserve(bytes, READ_BYTES), READ_BYTES);
  bytes->length += got;
  buffer_string(bytes);
  return got > 0;
}

// Reads events with trace_fast_event(), but only those that another event follows, so that the rest
// is still a valid JSON list for yajl. Returns the offset of the rest.
static size_t read_quickly(struct reader *reader, size_t used) {
  for (;;) {
    const char *start = reader->bytes.bytes, *end = start + reader->bytes.length, *next;
    while ((next = trace_fast_event(start + used, end, &reader->fields, &reader->detail)) &&
           next[0] == ',' && next[1] == '{') {
      add_event(reader);
      used = (size_t)(next + 1 - start);
    }
    if (reader->bytes.length - used > READ_BYTES)
      return used;
    if (!refill(reader, used))
      return 0;
    progress_show("MB of this trace read", (int64_t)(reader->offset / 1000000), 0);
    used = 0;
  }
}

// ---- yajl's callbacks

static enum member current_member(struct reader *reader) {
  const enum member *members = reader->members;
  reader->last_token = reader->offset;
  if (reader->depth == IN_FILE)
    return members[IN_FILE] == ORIGIN ? ORIGIN : OTHER;
  if (members[IN_FILE] != EVENTS)
    return OTHER;
  if (reader->depth == IN_EVENT)
    return members[IN_EVENT] >= NAME && members[IN_EVENT] <= PID ? members[IN_EVENT] : OTHER;
  return reader->depth == IN_ARGUMENTS && members[IN_EVENT] == ARGUMENTS &&
                 members[IN_ARGUMENTS] == DETAIL
             ? DETAIL
             : OTHER;
}

static int on_key(void *context, const unsigned char *key, size_t length) {
  static const char *const names[MEMBERS] = {
      "", "traceEvents", "beginningOfTime", "name", "ph", "ts", "dur", "pid", "args", "detail"};
  struct reader *reader = context;
  enum member member = DETAIL;
  while (member != OTHER && !slice_is((struct slice){(const char *)key, length}, names[member]))
    member--;
  if (reader->depth <= IN_ARGUMENTS)
    reader->members[reader->depth] = member;
  return true;
}

static int refuse(struct reader *reader, const char *cause) {
  reader->failure = cause;
  return false;
}

static struct slice keep(struct buffer *buffer, const void *bytes, size_t length) {
  buffer->length = 0;
  buffer_append(buffer, bytes, length);
  return (struct slice){buffer_string(buffer), length};
}

static int on_string(void *context, const unsigned char *bytes, size_t length) {
  struct reader *reader = context;
  enum member member = current_member(reader);
  if (member == NAME)
    reader->fields.name = keep(&reader->name, bytes, length);
  else if (member == DETAIL)
    reader->fields.detail = keep(&reader->detail, bytes, length);
  else if (member == PHASE)
    reader->fields.phase = length == 1 ? (char)bytes[0] : '\0';
  return (member != START && member != WALL) || refuse(reader, "a time is not a number");
}

static int on_number(void *context, const char *digits, size_t length) {
  struct reader *reader = context;
  enum member member = current_member(reader);
  int64_t *field = member == START    ? &reader->fields.start_us
                   : member == WALL   ? &reader->fields.wall_us
                   : member == PID    ? &reader->fields.pid
                   : member == ORIGIN ? &reader->origin_us
                                      : NULL;
  if (!field)
    return true;
  char text[64];
  snprintf(text, sizeof text, "%.*s", (int)length, digits);
  double number = strtod(text, NULL);
  if (length >= sizeof text || number < 0 || number >= (double)TRACE_MAX_US)
    return member == PID || refuse(reader, "a time is out of range");
  *field = (int64_t)number;
  return true;
}

static int on_start(void *context) {
  struct reader *reader = context;
  if (++reader->depth == IN_EVENT)
    reader->fields = (struct trace_fields){0};
  if (reader->depth <= IN_ARGUMENTS)
    reader->members[reader->depth] = OTHER;
  return reader->depth <= MAX_NESTING || refuse(reader, "it is nested over 64 deep");
}

static int on_end(void *context) {
  struct reader *reader = context;
  if (reader->depth-- == IN_EVENT && reader->members[IN_FILE] == EVENTS)
    add_event(reader);
  return true;
}

static bool feed(struct reader *reader, yajl_handle parser, size_t used, struct error *error) {
  do {
    if (yajl_parse(parser, (const unsigned char *)reader->bytes.bytes + used,
                   reader->bytes.length - used) != yajl_status_ok) {
      unsigned char *message = yajl_get_error(parser, false, NULL, 0);
      const char *cause = reader->failure ? reader->failure : (const char *)message;
      error_set(error, "byte %zu: %.*s", reader->offset + used + yajl_get_bytes_consumed(parser),
                (int)strcspn(cause, ".\n"), cause);
      yajl_free_error(parser, message);
      return false;
    }
    if (reader->offset > reader->last_token + EVENT_MAX_BYTES)
      return error_set(error, "byte %zu: a text is over 16 MB", reader->last_token);
    progress_show("MB of this trace read", (int64_t)(reader->offset / 1000000), 0);
    used = 0;
  } while (refill(reader, reader->bytes.length));
  const char *failure = stream_failure(reader->stream);
  return (!failure && yajl_complete_parse(parser) == yajl_status_ok) ||
         error_set(error, "byte %zu: %s", reader->offset, failure ? failure : "it is cut short");
}

// ---- Order

static int64_t end_of(const struct trace_event *event) {
  return event->start_ns + event->wall_ns;
}

DEFINE_ORDER(by_end, struct trace_event, ASCENDING(end_of(a), end_of(b)), DOWN(start_ns))

// clang writes each event as it ends, so only a file that some tool has rewritten needs sorting.
// clang 9 rounds starts and durations apart, which may put an end a microsecond after its parent's.
static void put_in_order(trace_events *events) {
  for (size_t i = 1; i < events->count; i++) {
    if (end_of(&events->items[i]) < end_of(&events->items[i - 1]) - 1000) {
      VECTOR_SORT(events, by_end);
      return;
    }
  }
}

bool trace_read(struct time_trace *trace, struct stream *stream, struct error *error) {
  static const yajl_callbacks callbacks = {.yajl_number = on_number,
                                           .yajl_string = on_string,
                                           .yajl_start_map = on_start,
                                           .yajl_map_key = on_key,
                                           .yajl_end_map = on_end,
                                           .yajl_start_array = on_start,
                                           .yajl_end_array = on_end};
  trace_start(trace);
  struct reader reader = {.trace = trace, .stream = stream};
  yajl_handle parser = yajl_alloc(&callbacks, NULL, &reader);
  if (!parser)
    memory_exhausted();
  yajl_config(parser, yajl_dont_validate_strings, 1);
  refill(&reader, 0);
  struct slice head = text_file_opening(buffer_slice(&reader.bytes));
  size_t used = reader.bytes.length - head.length;
  if (text_starts_with(head, opening)) {
    yajl_parse(parser, (const unsigned char *)opening, strlen(opening));
    used = read_quickly(&reader, used + strlen(opening));
    reader.last_token = reader.offset;
  }
  bool read = feed(&reader, parser, used, error);
  yajl_free(parser);
  trace->origin_ns = 1000 * reader.origin_us;
  put_in_order(&trace->frontend);
  put_in_order(&trace->others);
  put_in_order(&trace->declarations);
  VECTOR_FREE(&reader.open);
  buffer_free(&reader.bytes);
  buffer_free(&reader.name);
  buffer_free(&reader.detail);
  return read;
}

void trace_free(struct time_trace *trace) {
  VECTOR_FREE(&trace->frontend);
  VECTOR_FREE(&trace->others);
  VECTOR_FREE(&trace->declarations);
  VECTOR_FREE(&trace->texts);
  map_free(&trace->numbers);
  arena_free(&trace->arena);
}
