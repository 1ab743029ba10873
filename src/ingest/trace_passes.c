// The events are visited in the reverse order of their ends, so a parent comes before its children,
// and a stack holds the current event's parents.
#include "ingest/trace_passes.h"

#include "base/text.h"

// The legacy pass manager uses phrases ("Greedy Register Allocator") where the new one uses class
// names. BreakFalseDeps is the one exception.
bool trace_pass_is_legacy(const char *name) {
  return name[strcspn(name, " <(")] == ' ' || strcmp(name, "BreakFalseDeps") == 0;
}

enum log_pass_kind trace_pass_kind(const char *name) {
  if (!trace_pass_is_legacy(name) &&
      (text_ends_with(name, "Analysis") || text_ends_with(name, "AA") ||
       strcmp(name, "AAManager") == 0 || strstr(name, "ManagerProxy<")))
    return LOG_ANALYSIS;
  return strstr(name, "PassManager") || strstr(name, "PassAdaptor") || strstr(name, "Pass Manager")
             ? LOG_MANAGER
             : LOG_TRANSFORM;
}

struct frame {
  int64_t start_ns, left_ns; // what its children have not taken
  uint32_t name, pass, unit, depth;
  enum store_stage stage;
  bool in_loop;
};

struct backend {
  struct time_trace *trace;
  struct trace_passes found;
  VECTOR(struct frame) stack;
  struct map unit_numbers; // from 1, by the number of a detail
};

// "f" and "(f)" are a function, and "(f, g)" is a cycle of the call graph.
static uint32_t find_unit(struct backend *backend, uint32_t detail) {
  uint64_t number = map_get(&backend->unit_numbers, detail);
  if (number)
    return (uint32_t)number - 1;
  const char *text = backend->trace->texts.items[detail];
  struct trace_unit unit = {.symbol = detail};
  if (text[0] == '(' && text[1] != '(' && text_ends_with(text, ")")) {
    unit.symbol = trace_intern(backend->trace, (struct slice){text + 1, strcspn(text + 1, ",)")});
    for (const char *at = text; (at = strchr(at + 1, ','));)
      unit.cycle_size += unit.cycle_size ? 1 : 2;
  }
  // Cycles are told apart only by their first function and their size.
  uint64_t key = (uint64_t)unit.cycle_size << 32 | unit.symbol;
  number = VECTOR_INTERN(&backend->found.units, &backend->unit_numbers, key, unit);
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
              !backend->found.saw_codegen)) {
    // clang 9 does not say so, but the last is the code generator.
    frame->stage = STORE_CODEGEN;
    backend->found.saw_codegen = true;
  } else if (event->name >= TRACE_LOOP_ADAPTOR) {
    frame->pass = event->name;
    frame->in_loop |= event->name == TRACE_LOOP_ADAPTOR;
    // Before LLVM 17, the detail of a module pass is the module's name, not "[module]".
    if (parent->name == TRACE_OPTIMIZER && event->detail)
      map_put(&backend->unit_numbers, event->detail, TRACE_MODULE_UNIT + 1);
    if (event->detail && !parent->in_loop)
      frame->unit = find_unit(backend, event->detail);
  }
}

static void enter(struct backend *backend, const struct trace_event *event) {
  struct frame outside = {.left_ns = event->wall_ns};
  struct frame *parent = backend->stack.count ? VECTOR_LAST(&backend->stack) : &outside;
  struct frame frame = {.start_ns = event->start_ns,
                        .left_ns = MIN(event->wall_ns, parent->left_ns),
                        .name = event->name,
                        .unit = parent->unit,
                        .depth = parent->depth + (parent->pass != TRACE_NO_PASS),
                        .stage = parent->stage,
                        .in_loop = parent->in_loop};
  parent->left_ns -= frame.left_ns;
  describe(backend, &frame, parent, event);
  if (frame.pass != TRACE_NO_PASS && frame.left_ns > LOG_LONG_SPAN_NS)
    VECTOR_PUSH(&backend->found.spans,
                (struct trace_span){frame.start_ns, frame.left_ns, frame.pass, frame.unit,
                                    frame.depth, frame.stage});
  VECTOR_PUSH(&backend->stack, frame);
}

static void leave(struct backend *backend) {
  const struct frame *frame = &backend->stack.items[--backend->stack.count];
  uint32_t *first = &backend->found.units.items[frame->unit].first_run[frame->stage];
  VECTOR_PUSH(&backend->found.runs, (struct trace_run){frame->left_ns, frame->pass, *first});
  *first = (uint32_t)backend->found.runs.count;
}

// A function on which only analyses ran is a declaration. Charge its time to the module.
static void move_declaration_to_module(struct backend *backend, struct trace_unit *unit) {
  uint32_t *next = &unit->first_run[STORE_OPTIMIZER];
  while (*next &&
         trace_pass_kind(backend->trace->texts.items[backend->found.runs.items[*next - 1].pass]) ==
             LOG_ANALYSIS)
    next = &backend->found.runs.items[*next - 1].next;
  if (*next || unit->first_run[STORE_CODEGEN])
    return;
  uint32_t *modules = &backend->found.units.items[TRACE_MODULE_UNIT].first_run[STORE_OPTIMIZER];
  *next = *modules;
  *modules = unit->first_run[STORE_OPTIMIZER];
  unit->first_run[STORE_OPTIMIZER] = 0;
}

struct trace_passes trace_find_passes(struct time_trace *trace) {
  struct backend backend = {.trace = trace};
  VECTOR_PUSH(&backend.found.units, (struct trace_unit){.symbol = TRACE_EMPTY});
  map_put(&backend.unit_numbers, TRACE_EMPTY, TRACE_MODULE_UNIT + 1);
  map_put(&backend.unit_numbers, TRACE_WHOLE_MODULE, TRACE_MODULE_UNIT + 1);
  for (size_t i = trace->others.count; i-- > 0;) {
    const struct trace_event *event = &trace->others.items[i];
    while (backend.stack.count && event->start_ns < VECTOR_LAST(&backend.stack)->start_ns)
      leave(&backend);
    if (backend.stack.count || event->name == TRACE_BACKEND)
      enter(&backend, event);
  }
  while (backend.stack.count)
    leave(&backend);
  for (size_t i = TRACE_MODULE_UNIT + 1; i < backend.found.units.count; i++)
    move_declaration_to_module(&backend, &backend.found.units.items[i]);
  VECTOR_FREE(&backend.stack);
  map_free(&backend.unit_numbers);
  return backend.found;
}

void trace_free_passes(struct trace_passes *passes) {
  VECTOR_FREE(&passes->runs);
  VECTOR_FREE(&passes->units);
  VECTOR_FREE(&passes->spans);
}
