// The hot path: a stack of running passes, and the self time of each.
//
// Every event reads the clock once and gives the time since the last event to the innermost pass.
// The stack lives in the log's header, so it can be read while the compiler runs and after it died.
#include "capture/recorder/process.h"
#include "capture/recorder/self.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define USAGE_PERIOD_NS (50 * MILLISECOND)

// Returns the CPU time since the last event.
static inline uint64_t tick(struct recorder *recorder, struct log_header *header) {
  uint64_t last = header->event_cpu_ns, now = thread_clock_read(&recorder->clock);
  now = now > last ? now : last;
  header->event_cpu_ns = now;
  return now - last;
}

static inline void charge_innermost(struct recorder *recorder, struct log_header *header) {
  uint64_t used = tick(recorder, header);
  header->frames[header->depth].self_ns += used;
}

// Applies the name and level from optscope_set_module(), which override LLVM's.
static struct recorder_stage as_declared(struct recorder_stage stage,
                                         const struct host_module *declared) {
  stage.identifier = slice_of(declared->name);
  if (declared->opt_level >= 0) {
    stage.facts |= LOG_HAS_LEVEL;
    stage.speed_level = (uint16_t)declared->opt_level;
  }
  return stage;
}

struct recorder *recorder_begin_stage(const struct recorder_stage *given) {
  struct recorder *recorder = process_acquire();
  if (!recorder)
    return NULL;
  const struct host_module *declared = recorder->is_embedded ? embedding_module() : NULL;
  const struct recorder_stage named = declared ? as_declared(*given, declared) : *given;
  const struct recorder_stage *stage = &named;
  recorder->slow_path_ns = recorder->subscribed & OPTSCOPE_EVENT_PASS ? -1 : LOG_LONG_SPAN_NS;
  recorder->named_unit = 0;
  struct log_header *header = recorder->writer.header;
  header->tid = (uint32_t)syscall(SYS_gettid);
  header->observed_cpu_ns = 0;
  header->depth = 0;
  if (!header->usage_cpu_ns) // so that a process killed in its first stage has figures too
    self_note_usage(header);
  recorder->unit_count = recorder->current_unit = LOG_MODULE_UNIT;
  recorder->bookkeeping_ns = header->frames[0].self_ns = 0;
  recorder->too_deep = 0;
  recorder->stage = (struct log_stage_begin){.thread = stage->thread ? stage->thread : header->tid,
                                             .stage = stage->stage,
                                             .facts = stage->facts,
                                             .speed_level = stage->speed_level,
                                             .size_level = stage->size_level};
  process_number_module(stage, declared, &recorder->stage);
  struct slice strings[] = {stage->identifier, stage->source, stage->target};
  log_writer_record(&recorder->writer, LOG_STAGE_BEGIN, BYTES_OF(recorder->stage), NO_BYTES,
                    strings, 3);
  recorder->start_cpu_ns = header->event_cpu_ns = thread_clock_start(&recorder->clock);
  header->waited_ns = recorder->clock.waited_ns;
  return recorder;
}

bool recorder_stage_continues(const struct recorder *recorder) {
  return (recorder->stage.facts & LOG_CONTINUES) != 0;
}

static void finish_stage(struct recorder *recorder, struct log_stage_end end) {
  struct log_header *header = recorder->writer.header;
  log_writer_record(&recorder->writer, LOG_STAGE_END, BYTES_OF(end), NO_BYTES, NULL, 0);
  header->modules_done += recorder->stage.stage == LOG_CODEGEN;
  // This costs too much for a JIT's many small modules, and for a small compile. Their exits are
  // logged too, but that of a process with only a plugin may not be.
  if ((header->exit == LOG_EXIT_UNWATCHED && !recorder->is_embedded) ||
      log_event_wall_ns(header) > header->usage_wall_ns + USAGE_PERIOD_NS)
    self_note_usage(header);
  events_free_names(&recorder->unit_names);
  events_free_names(&recorder->file_names);
  map_free(&recorder->units);
  map_free(&recorder->files);
  bool is_last = recorder->is_last_stage;
  process_release(recorder);
  if (is_last)
    embedding_stop();
}

void recorder_end_stage(struct recorder *recorder, uint32_t facts) {
  struct log_header *header = recorder->writer.header;
  uint64_t now = header->event_cpu_ns;
  if (header->tid == (uint32_t)syscall(SYS_gettid)) { // the CPU clock is per thread
    while (header->depth) // passes that never returned, as after a longjmp()
      recorder_leave(recorder, LOG_SPAN);
    charge_innermost(recorder, header);
    now = clock_read(CLOCK_THREAD_CPUTIME_ID);
  }
  header->depth = 0;
  uint64_t used = now - recorder->start_cpu_ns;
  uint64_t since_last_pass = header->frames[0].self_ns;
  struct log_stage_end end = {.cpu_ns = used > since_last_pass ? used - since_last_pass : 0,
                              .recorder_ns = recorder->bookkeeping_ns,
                              .facts = facts};
  finish_stage(recorder, end);
}

void recorder_end_earlier_stage(struct recorder *recorder, uint32_t facts, uint64_t cpu_ns) {
  finish_stage(recorder, (struct log_stage_end){.cpu_ns = cpu_ns, .facts = facts});
}

static void remember(struct recorder *recorder, struct map *map, uint64_t key, uint32_t number) {
  if (!map_try_put(map, key, number))
    log_writer_stop(&recorder->writer, ENOMEM);
}

uint32_t recorder_find_pass(const struct recorder *recorder, const void *token) {
  return (uint32_t)map_get(&recorder->passes, (uintptr_t)token);
}

uint32_t recorder_add_pass(struct recorder *recorder, const void *token, enum log_pass_kind kind,
                           struct slice name, struct slice pipeline_name) {
  // Several tokens may have one name: each library has its own copy of a pass's name string.
  uint64_t name_key = map_hash(name.bytes, name.length, recorder->stage.stage);
  uint32_t number = (uint32_t)map_get(&recorder->passes, name_key);
  if (!number && recorder->pass_count == LOG_MAX_PASSES) {
    log_writer_stop(&recorder->writer, EOVERFLOW);
    return LOG_MAX_PASSES;
  }
  if (!number) {
    struct log_pass pass = {kind};
    struct slice strings[] = {name, pipeline_name};
    log_writer_record(&recorder->writer, LOG_PASS, BYTES_OF(pass), NO_BYTES, strings, 2);
    number = ++recorder->pass_count;
    remember(recorder, &recorder->passes, name_key, number);
    if (recorder->is_embedded && slice_is(name, "AllocOptPass"))
      recorder->alloc_opt_pass = number;
    if (recorder->is_embedded)
      events_save_name(&recorder->pass_names, (struct slice){&"012"[kind], 1}, "", name);
  }
  if (token)
    remember(recorder, &recorder->passes, (uintptr_t)token, number);
  return number;
}

uint64_t recorder_unit_key(struct slice symbol, const void *address, uint32_t cycle_size) {
  uint64_t key = symbol.length ? map_hash(symbol.bytes, symbol.length, 0)
                               : map_hash((const void *)&address, sizeof address, 1);
  return key + cycle_size;
}

uint32_t recorder_find_unit(const struct recorder *recorder, uint64_t key) {
  return (uint32_t)map_get(&recorder->units, key);
}

uint32_t recorder_add_unit(struct recorder *recorder, uint64_t key, struct slice symbol,
                           struct log_unit unit) {
  log_writer_record(&recorder->writer, LOG_UNIT, BYTES_OF(unit), NO_BYTES, &symbol, 1);
  struct host_name given =
      embedding_take_name(symbol, recorder->stage.stage == LOG_OPTIMIZER && !unit.cycle_size);
  struct slice names[] = {slice_of(given.name), slice_of(given.wrapper)};
  if (given.name)
    log_writer_record(&recorder->writer, LOG_NAME, NO_BYTES, NO_BYTES, names, 2);
  if (given.name && recorder->stage.stage == LOG_CODEGEN && embedding_is_awaited(given))
    recorder->is_last_stage = true;
  if (recorder->subscribed)
    events_save_name(&recorder->unit_names, symbol, "", slice_of(""));
  remember(recorder, &recorder->units, key, ++recorder->unit_count);
  return recorder->unit_count;
}

void recorder_enter(struct recorder *recorder, uint32_t pass, uint32_t unit) {
  struct log_header *header = recorder->writer.header;
  uint64_t used = tick(recorder, header), depth = header->depth;
  struct log_frame *outer = &header->frames[depth];
  outer->self_ns = depth ? outer->self_ns + used : 0;
  if (__builtin_expect(depth == LOG_MAX_DEPTH, 0)) {
    recorder->too_deep++;
    return;
  }
  uint64_t now = header->event_cpu_ns, waited = recorder->clock.waited_ns;
  header->waited_ns = waited;
  outer[1] = (struct log_frame){pass, unit, now + waited, now, 0};
  __atomic_store_n(&header->depth, depth + 1, __ATOMIC_RELEASE);
}

// The slow path: a change of unit, a long span, a subscriber, or a full window.
__attribute__((noinline)) static void log_span_slowly(struct recorder *recorder,
                                                      struct log_frame *frame, enum log_type type) {
  struct log_writer *writer = &recorder->writer;
  uint64_t now = writer->header->event_cpu_ns;
  if (frame->unit != recorder->current_unit) {
    recorder->current_unit = frame->unit;
    log_writer_word(writer, (uint64_t)frame->unit << 32 | LOG_SWITCH_UNIT);
  }
  if (now - frame->start_cpu_ns > LOG_LONG_SPAN_NS) {
    struct log_long_span span = {.start_wall_ns = frame->start_wall_ns,
                                 .wall_ns = now + recorder->clock.waited_ns - frame->start_wall_ns,
                                 .cpu_ns = now - frame->start_cpu_ns,
                                 .unit = frame->unit,
                                 .pass = (uint16_t)frame->pass,
                                 .depth = (uint16_t)writer->header->depth};
    log_writer_record(writer, LOG_LONG_SPAN, BYTES_OF(span), NO_BYTES, NULL, 0);
  }
  if (recorder->subscribed & OPTSCOPE_EVENT_PASS) {
    events_send_pass(recorder, frame->pass, frame->unit, frame->self_ns);
    recorder_end_bookkeeping(recorder);
  }
  for (; frame->self_ns > LOG_MAX_SPAN_NS; frame->self_ns -= LOG_MAX_SPAN_NS)
    log_writer_word(writer, log_span_word(LOG_EXTRA_TIME, frame->pass, LOG_MAX_SPAN_NS));
  log_writer_word(writer, log_span_word(type, frame->pass, frame->self_ns));
}

void recorder_leave(struct recorder *recorder, enum log_type type) {
  struct log_writer *writer = &recorder->writer;
  struct log_header *header = writer->header;
  if (__builtin_expect(recorder->too_deep, 0)) {
    recorder->too_deep--;
    return;
  }
  uint64_t used = tick(recorder, header);
  struct log_frame *frame = &header->frames[header->depth--];
  frame->self_ns += used;
  if (frame->unit != recorder->current_unit || writer->next == writer->end ||
      (int64_t)(header->event_cpu_ns - frame->start_cpu_ns) > recorder->slow_path_ns)
    log_span_slowly(recorder, frame, type);
  else
    *writer->next++ = log_span_word(type, frame->pass, frame->self_ns);
}

void recorder_add_span(struct recorder *recorder, uint32_t pass, uint32_t unit, uint64_t self_ns) {
  struct log_frame frame = {pass, unit, 0, recorder->writer.header->event_cpu_ns, self_ns};
  log_span_slowly(recorder, &frame, LOG_SPAN);
}

void recorder_begin_bookkeeping(struct recorder *recorder) {
  charge_innermost(recorder, recorder->writer.header);
}

void recorder_end_bookkeeping(struct recorder *recorder) {
  recorder->bookkeeping_ns += tick(recorder, recorder->writer.header);
}

void recorder_note_size(struct recorder *recorder, enum log_type when, struct log_size size) {
  log_writer_record(&recorder->writer, when, BYTES_OF(size), NO_BYTES, NULL, 0);
}

void recorder_note_code_bytes(struct recorder *recorder, struct log_code_bytes code) {
  log_writer_record(&recorder->writer, LOG_CODE_BYTES, BYTES_OF(code), NO_BYTES, NULL, 0);
}

void recorder_note_object_size(struct recorder *recorder, struct log_object_size size) {
  log_writer_record(&recorder->writer, LOG_OBJECT_SIZE, BYTES_OF(size), NO_BYTES, NULL, 0);
}
