// Makes spans of the events of LLVM's time trace.
//
// Events are on the wall clock, but the tier also logs the CPU time of the whole run. All events
// are scaled to that. So a module's total is right under `make -j`, while a wait for the processor
// still falls on the pass that it interrupted.
#include "ingest/log_portable.h"

#include "base/text.h"
#include "ingest/trace_passes.h"

// ---- Reading the events

static bool is_sane(uint64_t start_ns, uint64_t wall_ns) {
  return start_ns <= INT64_MAX / 2 && wall_ns <= INT64_MAX / 2;
}

static void add_frontend_event(struct time_trace *frontend, const struct time_trace *from,
                               struct trace_event event) {
  struct slice name = slice_of(from->texts.items[event.name]);
  bool is_of_declaration = trace_is_of_declaration(name, event.wall_ns);
  if (event.name > TRACE_FUNCTION && event.name != TRACE_FRONTEND && !is_of_declaration)
    return;
  if (!frontend->texts.count)
    trace_start(frontend);
  event.name = trace_intern(frontend, name);
  event.detail = trace_intern(frontend, slice_of(from->texts.items[event.detail]));
  trace_events *events = is_of_declaration              ? &frontend->declarations
                         : event.name == TRACE_FRONTEND ? &frontend->others
                                                        : &frontend->frontend;
  VECTOR_PUSH(events, event);
}

// Gives the events times from the start of the run. Earlier ones are the front end's.
static void read_events(struct log_portable *portable, const struct logged_stage *stage,
                        struct time_trace *trace) {
  trace_start(trace);
  size_t text_count = stage->trace_texts.count;
  SCOPED_MEMORY uint32_t *numbers = memory_allocate(text_count + 1, sizeof *numbers);
  for (size_t i = 0; i < text_count; i++)
    numbers[i + 1] = trace_intern(trace, slice_of(stage->trace_texts.items[i]));
  VECTOR_FOR_EACH(record, &stage->trace_events) {
    struct log_trace_event logged;
    for (struct cursor rest = *record; cursor_left(&rest) >= sizeof logged;) {
      cursor_read(&rest, &logged, sizeof logged);
      if (logged.name > text_count || logged.detail > text_count ||
          !is_sane(logged.start_ns, logged.wall_ns))
        continue;
      struct trace_event event = {(int64_t)logged.start_ns - (int64_t)stage->trace.start_ns,
                                  (int64_t)logged.wall_ns, numbers[logged.name],
                                  numbers[logged.detail]};
      if (event.start_ns < 0)
        add_frontend_event(&portable->frontend, trace, event);
      else
        VECTOR_PUSH(&trace->others, event);
    }
  }
}

static bool read_json(const struct logged_stage *stage, struct time_trace *trace) {
  struct stream *stream = stream_over(stage->trace_json);
  bool read = trace_read(trace, stream, IGNORE_ERROR);
  stream_close(stream);
  return read;
}

// The name of the pass that writes the machine code, or TRACE_EMPTY if none ran.
static uint32_t find_printer(const struct time_trace *trace) {
  for (size_t i = TRACE_WORDS; i < trace->texts.count; i++)
    if (text_ends_with(trace->texts.items[i], "Assembly Printer"))
      return (uint32_t)i;
  return TRACE_EMPTY;
}

// The printer writes the object after the last function, where LLVM has no event. So add one.
static void add_printer_event(trace_events *events, uint32_t printer) {
  if (events->count < 2 || events->items[events->count - 1].name != TRACE_OLD_MODULE)
    return;
  struct trace_event module = events->items[--events->count];
  const struct trace_event *last = &events->items[events->count - 1];
  int64_t start_ns = last->start_ns + last->wall_ns, end_ns = module.start_ns + module.wall_ns;
  if (start_ns < end_ns)
    VECTOR_PUSH(events, (struct trace_event){start_ns, end_ns - start_ns, TRACE_OLD_PASS, printer});
  VECTOR_PUSH(events, module);
}

// A legacy pass manager generates code if it has a printer.
static void settle_kind(struct logged_stage *stage, const struct time_trace *trace) {
  bool tells = !(stage->end.facts & LOG_LACKS_SHORT_SPANS) && trace->others.count > 1;
  if ((stage->begin.facts & LOG_KIND_IS_GUESSED) && tells && !find_printer(trace) &&
      !stage->has_object_size)
    stage->begin.stage = LOG_OPTIMIZER;
}

// ---- Making spans

struct converter {
  struct log_portable *portable;
  struct log_reader *reader;
  const struct time_trace *trace;
  uint32_t *passes; // the reader's numbers, by the number of the name
  double scale;
  size_t word_count; // used of `portable->span_words`
};

// 0 if the log has too many.
static uint32_t find_pass(struct converter *converter, uint32_t text) {
  struct log_reader *reader = converter->reader;
  if (converter->passes[text])
    return converter->passes[text];
  const char *name = converter->trace->texts.items[text];
  uint64_t key = map_hash_string(name, reader->stage.begin.stage);
  uint64_t number = map_get(&converter->portable->passes, key);
  if (!number && reader->passes.count < LOG_MAX_PASSES) {
    VECTOR_PUSH(&reader->passes,
                (struct logged_pass){arena_string(&converter->portable->arena, name), "",
                                     trace_pass_kind(name), reader->stage.begin.stage});
    map_put(&converter->portable->passes, key, number = reader->passes.count);
  }
  return converter->passes[text] = (uint32_t)number;
}

static uint64_t scaled(const struct converter *converter, int64_t wall_ns) {
  double cpu_ns = (double)wall_ns * converter->scale;
  return cpu_ns < (double)LOG_MAX_SPAN_NS ? (uint64_t)cpu_ns : LOG_MAX_SPAN_NS;
}

// Returns the stage's number for the unit, or 0 if no pass ran on it. `span_words` must have room.
static uint32_t add_runs(struct converter *converter, const struct trace_passes *found,
                         const struct trace_unit *unit) {
  struct logged_stage *stage = &converter->reader->stage;
  struct log_portable *portable = converter->portable;
  size_t first = converter->word_count;
  for (uint32_t next = unit->first_run[stage->begin.stage]; next;) {
    const struct trace_run *run = &found->runs.items[next - 1];
    uint32_t pass = run->pass == TRACE_NO_PASS ? 0 : find_pass(converter, run->pass);
    if (pass)
      portable->span_words[converter->word_count++] =
          log_span_word(LOG_SPAN, pass, scaled(converter, run->self_ns));
    next = run->next;
  }
  if (converter->word_count == first)
    return 0;
  uint32_t number = log_portable_unit(
      portable, stage, slice_of(converter->trace->texts.items[unit->symbol]), unit->cycle_size);
  struct logged_unit *logged = &stage->units.items[number - 1];
  VECTOR_PUSH(&stage->span_groups,
              (struct span_group){portable->span_words + first,
                                  (uint32_t)(converter->word_count - first), logged->first_group});
  logged->first_group = (uint32_t)stage->span_groups.count;
  return number;
}

static void add_spans(struct converter *converter, const struct trace_passes *found) {
  struct logged_stage *stage = &converter->reader->stage;
  struct log_portable *portable = converter->portable;
  SCOPED_MEMORY uint32_t *units = memory_allocate(found->units.count, sizeof *units);
  portable->span_words =
      memory_resize(portable->span_words, found->runs.count + 1, sizeof *portable->span_words);
  for (size_t i = 0; i < found->units.count; i++)
    units[i] = add_runs(converter, found, &found->units.items[i]);
  for (size_t i = found->spans.count; i-- > 0;) {
    const struct trace_span *span = &found->spans.items[i];
    uint32_t pass = converter->passes[span->pass];
    if (pass && units[span->unit] && (int)span->stage == (int)stage->begin.stage)
      VECTOR_PUSH(&stage->long_spans,
                  (struct log_long_span){stage->trace.start_ns + (uint64_t)span->start_ns,
                                         (uint64_t)span->wall_ns, scaled(converter, span->wall_ns),
                                         units[span->unit], (uint16_t)pass, (uint16_t)span->depth});
  }
}

// Puts the events inside the two that enclose them in a whole trace of clang's.
static void enclose(struct time_trace *trace, const struct logged_stage *stage) {
  uint32_t name = stage->begin.stage == LOG_CODEGEN ? TRACE_CODEGEN : TRACE_OPTIMIZER;
  int64_t wall_ns = (int64_t)stage->trace.wall_ns;
  VECTOR_PUSH(&trace->others, (struct trace_event){0, wall_ns, name, TRACE_EMPTY});
  VECTOR_PUSH(&trace->others, (struct trace_event){0, wall_ns, TRACE_BACKEND, TRACE_EMPTY});
}

bool log_portable_times(struct log_portable *portable, struct log_reader *reader) {
  struct logged_stage *stage = &reader->stage;
  // Drop the span of the whole run. What no event accounts for then counts as unattributed.
  stage->span_groups.count = stage->long_spans.count = 0;
  VECTOR_FOR_EACH(unit, &stage->units)
    unit->first_group = unit->last_group = 0;
  if (!stage->trace.wall_ns || !is_sane(stage->trace.start_ns, stage->trace.wall_ns))
    return false;
  SCOPED_BY(trace_free) struct time_trace trace = {0};
  bool is_read = !stage->trace_json.length || read_json(stage, &trace);
  if (!stage->trace_json.length)
    read_events(portable, stage, &trace);
  if (is_read) {
    settle_kind(stage, &trace);
    if (stage->begin.stage == LOG_CODEGEN && find_printer(&trace))
      add_printer_event(&trace.others, find_printer(&trace));
    enclose(&trace, stage);
    struct trace_passes found = trace_find_passes(&trace);
    struct converter converter = {
        portable, reader, &trace, memory_allocate(trace.texts.count, sizeof *converter.passes),
        .scale = (double)stage->trace.cpu_ns / (double)stage->trace.wall_ns};
    add_spans(&converter, &found);
    free(converter.passes);
    trace_free_passes(&found);
  }
  return is_read;
}
