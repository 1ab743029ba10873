// Stores the pass times of an imported trace.
#include "import/trace_files.h"

#include "ingest/trace_passes.h"

struct backend {
  struct store *store;
  const struct time_trace *trace;
  struct trace_passes found;
  int64_t *ids; // of the units
};

// For each text that names a pass in the current stage.
struct pass_slot {
  int64_t id;
  size_t pair; // from 1, in the current unit
};

static int64_t add_pass(struct backend *backend, uint32_t text, enum store_stage stage) {
  if (text == TRACE_NO_PASS)
    return store_add_unattributed_pass(backend->store, stage);
  const char *name = backend->trace->texts.items[text];
  return store_add_pass(backend->store, name, NULL, stage,
                        log_pass_kind_name(trace_pass_kind(name)));
}

// Returns the time that is in no pass.
static int64_t store_units(struct backend *backend, enum store_stage stage,
                           struct pass_slot *slots) {
  SCOPED_VECTOR(struct pair_record) pairs = {0};
  int64_t unattributed_ns = 0;
  VECTOR_FOR_EACH(unit, &backend->found.units) {
    pairs.count = 0;
    for (uint32_t next = unit->first_run[stage]; next;) {
      const struct trace_run *run = &backend->found.runs.items[next - 1];
      struct pass_slot *slot = &slots[run->pass];
      slot->id = slot->id ? slot->id : add_pass(backend, run->pass, stage);
      if (!slot->pair || slot->pair > pairs.count || pairs.items[slot->pair - 1].pass != slot->id) {
        VECTOR_PUSH(&pairs, (struct pair_record){.pass = slot->id});
        slot->pair = pairs.count;
      }
      add_wrapping(&pairs.items[slot->pair - 1].self_ns, run->self_ns);
      pairs.items[slot->pair - 1].runs += run->pass != TRACE_NO_PASS;
      add_wrapping(&unattributed_ns, run->pass == TRACE_NO_PASS ? run->self_ns : 0);
      next = run->next;
    }
    const char *symbol = backend->trace->texts.items[unit->symbol];
    struct function_record function = store_whole_module; // a trace has no sizes
    function.symbol = symbol[0] ? symbol + (symbol[0] == '\1') : NULL;
    function.cycle_size = unit->cycle_size;
    function.linkage = STORE_UNSEEN;
    backend->ids[unit - backend->found.units.items] =
        pairs.count ? store_add_function(backend->store, &function, pairs.items, pairs.count)
                    : backend->ids[TRACE_MODULE_UNIT];
  }
  return unattributed_ns;
}

DEFINE_ORDER(by_start, struct trace_span, UP(start_ns), UP(depth))

static void store_stage(struct backend *backend, const struct stage_record *stage) {
  const struct time_trace *trace = backend->trace;
  SCOPED_MEMORY struct pass_slot *slots = memory_allocate(trace->texts.count, sizeof *slots);
  store_begin_stage(backend->store, stage);
  int64_t unattributed_ns = store_units(backend, stage->stage, slots);
  VECTOR_FOR_EACH(span, &backend->found.spans)
    if (span->stage == stage->stage)
      store_add_span(backend->store,
                     &(struct span_record){backend->ids[span->unit], slots[span->pass].id,
                                           trace->origin_ns + span->start_ns, span->wall_ns,
                                           span->wall_ns, span->depth, trace->pid});
  store_end_stage(backend->store, &(struct stage_result){unattributed_ns, .complete = true});
}

void trace_store_backend(struct store *store, struct time_trace *trace, struct stage_record stage) {
  struct backend backend = {store, trace, .found = trace_find_passes(trace)};
  backend.ids = memory_allocate(backend.found.units.count, sizeof *backend.ids);
  VECTOR_SORT(&backend.found.spans, by_start);
  stage.stage = STORE_OPTIMIZER;
  store_stage(&backend, &stage);
  stage.stage = STORE_CODEGEN;
  if (backend.found.saw_codegen)
    store_stage(&backend, &stage);
  free(backend.ids);
  trace_free_passes(&backend.found);
}
