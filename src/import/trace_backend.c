// Turns the events inside a trace's "Backend" event into self times of passes on functions. The
// events are visited in the reverse order of their ends, so a parent comes before its children, and
// a stack holds the current event's parents.
#include "import/trace_files.h"

#include "base/text.h"
#include "import/time_reports.h"
#include "wire/log_format.h"

enum { STAGES = STORE_CODEGEN + 1, MODULE_UNIT = 0, NO_PASS = TRACE_EMPTY };

// The self time of one pass run. The runs on one unit in one stage form a linked list.
struct run {
  int64_t self_us;
  uint32_t pass; // the number of its name
  uint32_t next; // from 1
};

struct unit {
  uint32_t symbol, cycle_size;
  uint32_t first_run[STAGES];
  int64_t id;
};

struct frame {
  int64_t start_us, left_us; // what its children have not taken
  uint32_t name, pass, unit, depth;
  enum store_stage stage;
  bool in_loop;
};

struct long_span {
  struct frame frame;
  int64_t wall_us;
};

struct backend {
  struct store *store;
  struct time_trace *trace;
  VECTOR(struct frame) stack;
  VECTOR(struct run) runs;
  VECTOR(struct unit) units;
  VECTOR(struct long_span) spans;
  struct map unit_numbers; // from 1, by the number of a detail
  bool saw_codegen;
};

// "f" and "(f)" are a function, and "(f, g)" is a cycle of the call graph.
static uint32_t find_unit(struct backend *backend, uint32_t detail) {
  uint64_t number = map_get(&backend->unit_numbers, detail);
  if (number)
    return (uint32_t)number - 1;
  const char *text = backend->trace->texts.items[detail];
  struct unit unit = {.symbol = detail};
  if (text[0] == '(' && text[1] != '(' && text_ends_with(text, ")")) {
    unit.symbol = trace_intern(backend->trace, (struct slice){text + 1, strcspn(text + 1, ",)")});
    for (const char *at = text; (at = strchr(at + 1, ','));)
      unit.cycle_size += unit.cycle_size ? 1 : 2;
  }
  // Cycles are told apart only by their first function and their size.
  uint64_t key = (uint64_t)unit.cycle_size << 32 | unit.symbol;
  if (!(number = map_get(&backend->unit_numbers, key))) {
    VECTOR_PUSH(&backend->units, unit);
    map_put(&backend->unit_numbers, key, number = backend->units.count);
  }
  map_put(&backend->unit_numbers, detail, number);
  return (uint32_t)number - 1;
}

static void describe(struct backend *backend, struct frame *frame, const struct frame *parent,
                     const struct trace_event *event) {
  if (event->name == TRACE_OLD_PASS || event->name == TRACE_OLD_LOOP_PASS) {
    frame->pass = event->detail;
  } else if (event->name == TRACE_OLD_FUNCTION) {
    frame->unit = find_unit(backend, event->detail);
  } else if (event->name == TRACE_CODEGEN ||
             (event->name == TRACE_OLD_MODULE && parent->name == TRACE_BACKEND &&
              !backend
                   ->saw_codegen)) { // clang 9 does not say so, but the last is the code generator
    frame->stage = STORE_CODEGEN;
    backend->saw_codegen = true;
  } else if (event->name >= TRACE_LOOP_ADAPTOR) {
    frame->pass = event->name;
    frame->in_loop |= event->name == TRACE_LOOP_ADAPTOR;
    // Before LLVM 17, the detail of a module pass is the module's name, not "[module]".
    if (parent->name == TRACE_OPTIMIZER && event->detail)
      map_put(&backend->unit_numbers, event->detail, MODULE_UNIT + 1);
    if (event->detail && !parent->in_loop)
      frame->unit = find_unit(backend, event->detail);
  }
}

static void enter(struct backend *backend, const struct trace_event *event) {
  struct frame outside = {.left_us = event->wall_us};
  struct frame *parent =
      backend->stack.count ? &backend->stack.items[backend->stack.count - 1] : &outside;
  struct frame frame = {.start_us = event->start_us,
                        .left_us =
                            event->wall_us < parent->left_us ? event->wall_us : parent->left_us,
                        .name = event->name,
                        .unit = parent->unit,
                        .depth = parent->depth + (parent->pass != NO_PASS),
                        .stage = parent->stage,
                        .in_loop = parent->in_loop};
  parent->left_us -= frame.left_us;
  describe(backend, &frame, parent, event);
  if (frame.pass != NO_PASS && 1000 * frame.left_us > LOG_LONG_SPAN_NS)
    VECTOR_PUSH(&backend->spans, (struct long_span){frame, frame.left_us});
  VECTOR_PUSH(&backend->stack, frame);
}

static void leave(struct backend *backend) {
  const struct frame *frame = &backend->stack.items[--backend->stack.count];
  uint32_t *first = &backend->units.items[frame->unit].first_run[frame->stage];
  VECTOR_PUSH(&backend->runs, (struct run){frame->left_us, frame->pass, *first});
  *first = (uint32_t)backend->runs.count;
}

// A function on which only analyses ran is a declaration. Charge its time to the module.
static void move_declaration_to_module(struct backend *backend, struct unit *unit) {
  uint32_t *next = &unit->first_run[STORE_OPTIMIZER];
  while (*next &&
         time_reports_is_analysis(backend->trace->texts.items[backend->runs.items[*next - 1].pass]))
    next = &backend->runs.items[*next - 1].next;
  if (*next || unit->first_run[STORE_CODEGEN])
    return;
  uint32_t *modules = &backend->units.items[MODULE_UNIT].first_run[STORE_OPTIMIZER];
  *next = *modules;
  *modules = unit->first_run[STORE_OPTIMIZER];
  unit->first_run[STORE_OPTIMIZER] = 0;
}

// ---- Storing

// For each text that names a pass in the current stage.
struct pass_slot {
  int64_t id;
  size_t pair; // from 1, in the current unit
};

static int64_t add_pass(struct backend *backend, uint32_t text, enum store_stage stage) {
  if (text == NO_PASS)
    return store_add_unattributed_pass(backend->store, stage);
  const char *name = backend->trace->texts.items[text];
  const char *kind = strstr(name, "PassManager") || strstr(name, "PassAdaptor") ? "manager"
                     : time_reports_is_analysis(name)                           ? "analysis"
                                                                                : "pass";
  return store_add_pass(backend->store, name, NULL, stage, kind);
}

// Returns the time that is in no pass.
static int64_t store_units(struct backend *backend, enum store_stage stage,
                           struct pass_slot *slots) {
  VECTOR(struct pair_record) pairs = {0};
  int64_t unattributed_ns = 0;
  VECTOR_FOR_EACH(unit, &backend->units) {
    pairs.count = 0;
    for (uint32_t next = unit->first_run[stage]; next;) {
      const struct run *run = &backend->runs.items[next - 1];
      struct pass_slot *slot = &slots[run->pass];
      slot->id = slot->id ? slot->id : add_pass(backend, run->pass, stage);
      if (!slot->pair || slot->pair > pairs.count || pairs.items[slot->pair - 1].pass != slot->id) {
        VECTOR_PUSH(&pairs, (struct pair_record){.pass = slot->id});
        slot->pair = pairs.count;
      }
      add_wrapping(&pairs.items[slot->pair - 1].self_ns, 1000 * run->self_us);
      pairs.items[slot->pair - 1].runs += run->pass != NO_PASS;
      add_wrapping(&unattributed_ns, run->pass == NO_PASS ? 1000 * run->self_us : 0);
      next = run->next;
    }
    const char *symbol = backend->trace->texts.items[unit->symbol];
    struct function_record function = store_whole_module; // a trace has no sizes
    function.symbol = symbol[0] ? symbol + (symbol[0] == '\1') : NULL;
    function.cycle_size = unit->cycle_size;
    function.linkage = STORE_UNSEEN;
    unit->id = pairs.count ? store_add_function(backend->store, &function, pairs.items, pairs.count)
                           : backend->units.items[MODULE_UNIT].id;
  }
  VECTOR_FREE(&pairs);
  return unattributed_ns;
}

static int by_start(const void *first, const void *second) {
  const struct frame *a = first, *b = second;
  return a->start_us != b->start_us ? ASCENDING(a->start_us, b->start_us)
                                    : ASCENDING(a->depth, b->depth);
}

static void store_stage(struct backend *backend, const struct stage_record *stage) {
  const struct time_trace *trace = backend->trace;
  struct pass_slot *slots = memory_allocate(trace->texts.count, sizeof *slots);
  store_begin_stage(backend->store, stage);
  int64_t unattributed_ns = store_units(backend, stage->stage, slots);
  VECTOR_FOR_EACH(span, &backend->spans)
    if (span->frame.stage == stage->stage)
      store_add_span(backend->store,
                     &(struct span_record){
                         backend->units.items[span->frame.unit].id, slots[span->frame.pass].id,
                         1000 * (trace->origin_us + span->frame.start_us), 1000 * span->wall_us,
                         1000 * span->wall_us, span->frame.depth, trace->pid});
  store_end_stage(backend->store, &(struct stage_result){unattributed_ns, .complete = true});
  free(slots);
}

void trace_store_backend(struct store *store, struct time_trace *trace, struct stage_record stage) {
  struct backend backend = {.store = store, .trace = trace};
  VECTOR_PUSH(&backend.units, (struct unit){.symbol = TRACE_EMPTY});
  map_put(&backend.unit_numbers, TRACE_EMPTY, MODULE_UNIT + 1);
  map_put(&backend.unit_numbers, TRACE_WHOLE_MODULE, MODULE_UNIT + 1);
  for (size_t i = trace->others.count; i-- > 0;) {
    const struct trace_event *event = &trace->others.items[i];
    while (backend.stack.count &&
           event->start_us < backend.stack.items[backend.stack.count - 1].start_us)
      leave(&backend);
    if (backend.stack.count || event->name == TRACE_BACKEND)
      enter(&backend, event);
  }
  while (backend.stack.count)
    leave(&backend);
  for (size_t i = MODULE_UNIT + 1; i < backend.units.count; i++)
    move_declaration_to_module(&backend, &backend.units.items[i]);
  VECTOR_SORT(&backend.spans, by_start);
  stage.stage = STORE_OPTIMIZER;
  store_stage(&backend, &stage);
  stage.stage = STORE_CODEGEN;
  if (backend.saw_codegen)
    store_stage(&backend, &stage);
  VECTOR_FREE(&backend.stack);
  VECTOR_FREE(&backend.runs);
  VECTOR_FREE(&backend.units);
  VECTOR_FREE(&backend.spans);
  map_free(&backend.unit_numbers);
}
