#include "ingest/log_stage.h"

#include "ingest/log_portable.h"

_Static_assert((int)LOG_INTERNALIZED == (int)STORE_INTERNALIZED && (int)LOG_LOCAL == STORE_LOCAL &&
                   (int)LOG_SHARED == STORE_SHARED && (int)LOG_IMPORTED == STORE_IMPORTED &&
                   (int)LOG_UNSEEN == STORE_UNSEEN && (int)LOG_CODEGEN == STORE_CODEGEN,
               "linkages and stages are stored as they are logged");

static void store_new_passes(struct stage_ingest *ingest) {
  if (log_reader_is_portable(ingest->reader) && ingest->reader->passes.count) {
    // It has time only in a stage that never ended.
    if (!ingest->totals.count)
      VECTOR_PUSH(&ingest->totals, (struct pass_total){0});
    ingest->totals.items[PORTABLE_WHOLE_RUN - 1].pass = store_add_unattributed_pass(
        ingest->store, (enum store_stage)ingest->reader->stage.begin.stage);
  }
  while (ingest->totals.count < ingest->reader->passes.count) {
    const struct logged_pass *pass = &ingest->reader->passes.items[ingest->totals.count];
    int64_t id = store_add_pass(ingest->store, pass->name,
                                pass->pipeline_name[0] ? pass->pipeline_name : NULL,
                                (enum store_stage)pass->stage, log_pass_kind_name(pass->kind));
    VECTOR_PUSH(&ingest->totals, (struct pass_total){.pass = id});
    if (strcmp(pass->name, "NameAnonGlobalPass") == 0)
      ingest->lto_pass = (uint32_t)ingest->totals.count;
  }
  ingest->pairs = memory_resize(ingest->pairs, ingest->totals.count + 1, sizeof *ingest->pairs);
}

static bool ran_lto_pass(const struct stage_ingest *ingest) {
  const struct logged_stage *stage = &ingest->reader->stage;
  for (uint32_t index = stage->units.items[0].first_group; ingest->lto_pass && index;) {
    const struct span_group *group = &stage->span_groups.items[index - 1];
    pages_visit(ingest->reader->pages, group->words);
    for (uint32_t i = 0; i < group->count; i++)
      if (log_span_pass(group->words[i]) == ingest->lto_pass)
        return true;
    index = group->next;
  }
  return false;
}

// A pass's first span on a unit appends a pair. add_up_unit() later fills in its totals.
static inline struct pair_record *add_time(struct pass_total *totals, struct pair_record *next_pair,
                                           uint32_t pass, uint64_t self_ns, uint64_t runs) {
  struct pass_total *total = &totals[pass - 1];
  if (!total->runs) {
    total->runs = 1;
    next_pair++->pass = pass;
  }
  total->self_ns += self_ns;
  total->runs += runs;
  return next_pair;
}

// The CPU time that the innermost pass used after its last event, as the supervisor saw it.
static uint64_t unlogged_ns(const struct log_header *header) {
  return header->observed_cpu_ns > header->event_cpu_ns
             ? header->observed_cpu_ns - header->event_cpu_ns
             : 0;
}

// Fills `ingest->pairs` with the unit's time in each pass, and returns their sum.
static int64_t add_up_unit(struct stage_ingest *ingest, uint32_t unit, size_t open_frames) {
  const struct logged_stage *stage = &ingest->reader->stage;
  const struct log_header *header = &ingest->reader->header;
  struct pass_total *totals = ingest->totals.items;
  struct pair_record *next = ingest->pairs;
  for (uint32_t index = stage->units.items[unit - 1].first_group; index;) {
    const struct span_group *group = &stage->span_groups.items[index - 1];
    pages_visit(ingest->reader->pages, group->words);
    for (const uint64_t *at = group->words, *end = at + group->count; at < end; at++)
      next = add_time(totals, next, log_span_pass(*at), log_span_ns(*at), log_span_runs(*at));
    index = group->next;
  }
  for (size_t depth = 1; depth <= open_frames; depth++) {
    const struct log_frame *frame = &header->frames[depth];
    if (frame->unit == unit)
      next = add_time(totals, next, frame->pass,
                      frame->self_ns + (depth == open_frames ? unlogged_ns(header) : 0), 1);
  }
  uint64_t sum = 0;
  for (struct pair_record *pair = ingest->pairs; pair < next; pair++) {
    struct pass_total *total = &totals[pair->pass - 1];
    *pair = (struct pair_record){total->pass, (int64_t)total->self_ns, (int64_t)total->runs - 1};
    sum += total->self_ns;
    total->self_ns = total->runs = 0;
  }
  ingest->pair_count = (size_t)(next - ingest->pairs);
  return (int64_t)sum;
}

static struct function_size size_of(const struct log_size *size) {
  return size->unit ? (struct function_size){size->instructions, size->blocks}
                    : (struct function_size){UNKNOWN, UNKNOWN};
}

static int64_t store_unit(struct stage_ingest *ingest, const struct logged_unit *unit,
                          const char *symbol, struct given_name given, const char *phase) {
  // `shape` matches a function across LTO, so take it after the pre-link stage but before the link.
  const struct log_size *shaped = strcmp(phase, "pre-link") == 0 ? &unit->after : &unit->before;
  struct function_record function = {
      .symbol = symbol,
      .cycle_size = unit->info.cycle_size,
      .linkage = (enum store_linkage)unit->info.linkage,
      .before = size_of(&unit->before),
      .after = size_of(&unit->after),
      .code_bytes = unit->code_bytes,
      .shape = shaped->unit && strcmp(phase, "compile") != 0 && !ingest->job->is_jit ? shaped->shape
                                                                                     : UNKNOWN,
      .given = given,
  };
  return store_add_function(ingest->store, &function, ingest->pairs, ingest->pair_count);
}

// Item `index` of the spans in order of their ends: the logged ones, then those still running.
static struct log_long_span span_by_end(const struct stage_ingest *ingest, size_t open_frames,
                                        size_t index) {
  const struct log_header *header = &ingest->reader->header;
  size_t logged = ingest->reader->stage.long_spans.count;
  if (index < logged)
    return ingest->reader->stage.long_spans.items[index];
  size_t depth = open_frames - (index - logged);
  const struct log_frame *frame = &header->frames[depth];
  return (struct log_long_span){
      .start_wall_ns = frame->start_wall_ns,
      .wall_ns = log_event_wall_ns(header) + unlogged_ns(header) - frame->start_wall_ns,
      .cpu_ns = header->event_cpu_ns + unlogged_ns(header) - frame->start_cpu_ns,
      .unit = frame->unit,
      .pass = (uint16_t)frame->pass,
      .depth = (uint16_t)(depth - 1),
  };
}

// Orders spans by start, without sorting. They nest, so walk them from the last end backwards: a
// span is placed when the next one is not inside it. The front of `spans` is the stack of spans
// that are not yet placed, and the result grows from its back.
static void order_by_start(const struct stage_ingest *ingest, size_t open_frames,
                           struct log_long_span *spans, size_t count) {
  size_t waiting = 0, placed = count;
  for (size_t index = count; index-- > 0;) {
    struct log_long_span span = span_by_end(ingest, open_frames, index);
    while (waiting && spans[waiting - 1].depth >= span.depth)
      spans[--placed] = spans[--waiting];
    spans[waiting++] = span;
  }
}

static void store_spans(const struct stage_ingest *ingest, const int64_t *function_ids,
                        size_t open_frames) {
  const struct log_header *header = &ingest->reader->header;
  size_t count = ingest->reader->stage.long_spans.count + open_frames;
  SCOPED_MEMORY struct log_long_span *spans = memory_resize(NULL, count, sizeof *spans);
  order_by_start(ingest, open_frames, spans, count);
  for (const struct log_long_span *span = spans; span < spans + count; span++) {
    struct span_record record = {
        .function = function_ids[span->unit - 1],
        .pass = ingest->totals.items[span->pass - 1].pass,
        .start_ns =
            (int64_t)(header->start_realtime_ns + span->start_wall_ns - header->start_wall_ns),
        .wall_ns = (int64_t)span->wall_ns,
        .cpu_ns = (int64_t)span->cpu_ns,
        .depth = span->depth,
        .thread = ingest->reader->stage.begin.thread,
    };
    if (span->cpu_ns > LOG_LONG_SPAN_NS)
      store_add_span(ingest->store, &record);
  }
}

static void store_interruption(const struct stage_ingest *ingest, const int64_t *function_ids,
                               size_t open_frames) {
  const struct log_header *header = &ingest->reader->header;
  struct interruption_record interruption = {.running = ingest->running};
  SCOPED(buffer) stack = {0};
  for (size_t depth = 0; depth < open_frames; depth++) {
    const struct log_frame *frame = &header->frames[1 + depth];
    buffer_format(&stack, "%s%s", depth ? " > " : "",
                  ingest->reader->passes.items[frame->pass - 1].name);
    interruption.function = function_ids[frame->unit - 1];
    interruption.pass = ingest->totals.items[frame->pass - 1].pass;
    interruption.cpu_ns =
        (int64_t)(header->event_cpu_ns + unlogged_ns(header) - frame->start_cpu_ns);
  }
  interruption.stack = buffer_string(&stack);
  store_add_interruption(ingest->store, &interruption);
}

// Adds a pair to the module for the stage's CPU time that no pass accounts for, and returns it.
static int64_t add_unattributed(struct stage_ingest *ingest, int64_t attributed_ns) {
  const struct logged_stage *stage = &ingest->reader->stage;
  int64_t rest = (int64_t)(stage->end.cpu_ns - stage->end.recorder_ns - (uint64_t)attributed_ns);
  if (!stage->ended || rest <= 0)
    return 0;
  int64_t pass = store_add_unattributed_pass(ingest->store, (enum store_stage)stage->begin.stage);
  ingest->pairs[ingest->pair_count++] = (struct pair_record){pass, rest, 0};
  return rest;
}

static void store_histories(const struct stage_ingest *ingest, const int64_t *function_ids) {
  SCOPED_MEMORY int64_t *pass_ids = memory_allocate(ingest->totals.count + 1, sizeof *pass_ids);
  for (size_t i = 0; i < ingest->totals.count; i++)
    pass_ids[i] = ingest->totals.items[i].pass;
  log_histories_store(ingest->store, ingest->reader, function_ids, pass_ids);
}

// Stores what refers to source lines: the files, the remarks and the code bytes.
static void store_located(const struct stage_ingest *ingest, struct arena *arena,
                          const int64_t *function_ids, const struct slice *symbols,
                          const struct given_name *names) {
  const struct log_reader *reader = ingest->reader;
  log_paths_note_stage(&ingest->remarks->files.paths, reader, ingest->job);
  bool has_remarks_or_input = reader->stage.remarks.count || reader->stage.bitcode.length;
  if ((!has_remarks_or_input || ingest->job->drops_result) && !reader->stage.code.count)
    return;
  struct stage_files files = log_files_store(&ingest->remarks->files, &ingest->remarks->sources,
                                             ingest->store, arena, reader, ingest->job);
  log_remarks_store(ingest->remarks, ingest->store, reader, ingest->job, &files, symbols, names);
  log_code_store(ingest->store, &reader->stage, &files, function_ids);
  map_free(&files.ids);
}

void stage_ingest_add(struct stage_ingest *ingest) {
  const struct log_reader *reader = ingest->reader;
  const struct logged_stage *stage = &reader->stage;
  SCOPED(arena) arena = {0};
  store_new_passes(ingest);
  struct job_module module = job_describe_module(&arena, ingest->job, stage, ran_lto_pass(ingest));
  store_begin_stage(ingest->store, &(struct stage_record){
                                       .process = ingest->process,
                                       .module_number = stage->begin.module,
                                       .stage = (enum store_stage)stage->begin.stage,
                                       .name = module.name,
                                       .source = stage->source,
                                       .object = module.object,
                                       .target = stage->target,
                                       .phase = module.phase,
                                       .opt_level = module.opt_level,
                                       .defines_module = !(stage->begin.facts & LOG_CONTINUES),
                                   });

  size_t open_frames = log_reader_open_frames(reader);
  int64_t *function_ids = arena_allocate(&arena, stage->units.count * sizeof *function_ids);
  struct slice *symbols = arena_allocate(&arena, stage->units.count * sizeof *symbols);
  symbols[0] = slice_of("");
  const struct given_name *names = log_names_of(&arena, stage, ingest->job);
  int64_t attributed_ns = 0;
  unsigned unnamed = 0;
  for (uint32_t number = LOG_MODULE_UNIT + 1; number <= stage->units.count; number++) {
    const struct logged_unit *unit = &stage->units.items[number - 1];
    // LLVM marks with \1 a name that goes into the object file as it is.
    const char *symbol = unit->symbol + (unit->symbol[0] == '\1');
    if (!symbol[0])
      symbol = arena_format(&arena, "__unnamed_%u", ++unnamed);
    pages_visit(reader->pages, unit->symbol);
    symbols[number - 1] = slice_of(symbol);
    add_wrapping(&attributed_ns, add_up_unit(ingest, number, open_frames));
    function_ids[number - 1] = store_unit(ingest, unit, symbol, names[number - 1], module.phase);
  }
  add_wrapping(&attributed_ns, add_up_unit(ingest, LOG_MODULE_UNIT, open_frames));
  struct stage_result result = {
      .unattributed_ns = add_unattributed(ingest, attributed_ns),
      .recorder_ns = (int64_t)stage->end.recorder_ns,
      .sized_after = (stage->end.facts & LOG_SIZED_AFTER) != 0,
      .sized_code = (stage->end.facts & LOG_SIZED_CODE) != 0,
      .complete = stage->ended,
  };
  function_ids[0] = store_unit(ingest, &stage->units.items[0], NULL, names[0], module.phase);

  store_spans(ingest, function_ids, open_frames);
  store_located(ingest, &arena, function_ids, symbols, names);
  log_references_store(ingest, &arena);
  log_inputs_store(ingest->inputs, ingest->store, reader, ingest->job, &module, symbols);
  if (stage->ir.count)
    store_histories(ingest, function_ids);
  if (!stage->ended && !reader->damage && !reader->header.stop_errno)
    store_interruption(ingest, function_ids, open_frames);
  log_code_store_object_size(ingest->store, stage);
  store_end_stage(ingest->store, &result);
}

void stage_ingest_free(struct stage_ingest *ingest) {
  VECTOR_FREE(&ingest->totals);
  free(ingest->pairs);
}
