// Changes in code and stack size, functions added and removed, and the causes of these.
#include "compare/steps.h"

#include "base/text.h"
#include "names/names.h"

#include <math.h>

void sizes_add_change(struct comparison *comparison, const struct paired_function *function,
                      enum change_kind kind, int64_t old, int64_t new) {
  struct change change = {kind, .function = function_number(comparison, function),
                          .values = {old, new}};
  for (enum side side = OLD; side < SIDES; side++) {
    change.places[side].file = function->on[side].file;
    change.places[side].line = function->on[side].line;
  }
  VECTOR_PUSH(&comparison->changes, change);
}

// Whether to list an added or removed function that has no code. Template instances are too many.
static bool is_worth_naming(const struct comparison *comparison,
                            const struct paired_function *function, enum side side) {
  return function->role == ROLE_OWN && !function->is_generic && !comparison->has_bare_remarks &&
         !comparison->units.items[function->unit].is_pooled && function->on[side].ir_before;
}

static void compare_function(struct comparison *comparison,
                             const struct paired_function *function) {
  const struct unit *unit = &comparison->units.items[function->unit];
  const struct function_side *old = &function->on[OLD], *new = &function->on[NEW];
  bool is_sized = comparison->measure == SIZE_BYTES
                      ? (unit->on[OLD].is_sized && unit->on[NEW].is_sized) ||
                            (function->has_moved && old->bytes && new->bytes)
                      : comparison->measure == SIZE_INSTRUCTIONS;
  int64_t sizes[SIDES] = {0};
  for (enum side side = OLD; is_sized && side < SIDES; side++)
    comparison->total_size[side] += sizes[side] = function_size(comparison, function, side);
  if (!function_is_on_both(function)) {
    enum side side = new->id ? NEW : OLD;
    if (sizes[side] || is_worth_naming(comparison, function, side))
      sizes_add_change(comparison, function, side == NEW ? CHANGE_ADDED : CHANGE_REMOVED,
                       sizes[OLD], sizes[NEW]);
    return;
  }
  if (sizes[OLD] != sizes[NEW])
    sizes_add_change(comparison, function, CHANGE_SIZE, sizes[OLD], sizes[NEW]);
  comparison->has_stacks |= old->has_stack && new->has_stack;
  if (old->has_stack && new->has_stack && old->stack_bytes != new->stack_bytes)
    sizes_add_change(comparison, function, CHANGE_STACK, old->stack_bytes, new->stack_bytes);
}

void sizes_compare(struct comparison *comparison) {
  bool is_counted[SIDES] = {0};
  VECTOR_FOR_EACH(function, &comparison->functions)
    for (enum side side = OLD; side < SIDES; side++)
      is_counted[side] |= function->on[side].machine_instructions != 0;
  if (!comparison->measure && is_counted[OLD] && is_counted[NEW])
    comparison->measure = SIZE_INSTRUCTIONS;
  VECTOR_FOR_EACH(function, &comparison->functions)
    if (function->role == ROLE_OWN || function->role == ROLE_SHARED)
      compare_function(comparison, function);
  size_causes_find_instances(comparison);
}

// ---- Causes

static void append_counts(struct buffer *out, uint32_t old, uint32_t new, const char *what) {
  buffer_format(out, "%s -> %s %s", text_count(old).text, text_count(new).text, what);
}

static void append_clue(struct comparison *comparison, const struct clue *clue,
                        struct buffer *out) {
  const char *callee = comparison_short_name(comparison, clue->callee);
  long long calls = llabs(clue->calls);
  if (clue->through)
    buffer_format(out, "through %s: ", comparison_short_name(comparison, clue->through));
  if (clue->kind == CLUE_CALLEE_EDITED) {
    buffer_format(out, "%s, which is inlined, changed", callee);
  } else if (clue->kind == CLUE_CALLS) {
    buffer_format(out, "%lld %s inlined call%s to %s", calls, clue->calls > 0 ? "more" : "fewer",
                  text_plural(calls), callee);
  } else {
    buffer_format(out, "%s is %s inlined", callee, clue->calls > 0 ? "now" : "no longer");
    if (calls > 1)
      buffer_format(out, " at %lld calls", calls);
    buffer_format(out, ": %s; was: %s", comparison_text(comparison, clue->notes[NEW]),
                  comparison_text(comparison, clue->notes[OLD]));
  }
}

static void append_fate(struct comparison *comparison, const struct paired_function *function,
                        bool is_gone, struct buffer *out) {
  if (!function->inlined_into) {
    buffer_append_string(out, is_gone ? "it is now inlined everywhere, or unused"
                                      : "it was inlined everywhere, or unused");
    return;
  }
  const struct paired_function *caller = &comparison->functions.items[function->inlined_into - 1];
  enum side side = caller->on[NEW].id ? NEW : OLD;
  const char *name = remark_reader_function(&comparison->readers[side], caller->on[side].id)->name;
  name = name ? name : "";
  buffer_format(out, "it is %s inlined into %.*s", is_gone ? "now" : "no longer",
                (int)names_length_before_parameters(name), name);
}

static double relative(uint32_t old, uint32_t new) {
  return ((double)new - old) / fmax(fmax(old, new), 1);
}

static void append_code_generator(const struct paired_function *function, struct buffer *out) {
  const struct function_side *old = &function->on[OLD], *new = &function->on[NEW];
  buffer_append_string(out, "code generation: ");
  append_counts(out, old->ir_after, new->ir_after, "IR instructions");
  if (old->machine_instructions && new->machine_instructions) {
    buffer_append_string(out, " become ");
    append_counts(out, old->machine_instructions, new->machine_instructions, "machine ones");
  }
  if (old->spills != new->spills) {
    buffer_append_string(out, ", with ");
    append_counts(out, old->spills, new->spills, "spills");
  }
}

// Returns the pass that is to blame, if there is one.
static const char *append_cause(struct comparison *comparison, const struct change *change,
                                struct buffer *out) {
  const struct paired_function *function = &comparison->functions.items[change->function];
  const struct function_side *old = &function->on[OLD], *new = &function->on[NEW];
  const struct clue *clue = &function->clue;
  double growth = relative((uint32_t)change->values[OLD], (uint32_t)change->values[NEW]);
  int64_t sign = growth > 0 ? 1 : -1, edit = sign * ((int64_t)new->ir_before - old->ir_before);
  bool is_size = change->kind == CHANGE_SIZE, has_ir = old->ir_after && new->ir_after;
  bool is_decision = clue->kind == CLUE_NOW_INLINED || clue->kind == CLUE_NO_LONGER_INLINED;
  int64_t weight = !is_size || sign * clue->weight > 0 ? function->clue_weight : 0;
  edit = !old->ir_before || !new->ir_before ? 0 : is_size ? edit : llabs(edit);
  // A clue must account for a fair part of the change in the IR.
  int64_t needed = has_ir ? llabs((int64_t)new->ir_after - old->ir_after) / 8 : 0;
  if (is_size && function_has_more_instances(function)) {
    append_counts(out, old->copies, new->copies, "instances");
    return NULL;
  }
  const struct function_side *without = !change->values[OLD] ? old : new;
  if (is_size && !without->bytes && (without->is_folded || without->is_discarded)) {
    buffer_format(out, "the linker %s %s", without == new ? "now" : "no longer",
                  without->is_folded ? "folds it into an identical function"
                                     : "discards it as unused");
    return NULL;
  }
  if (is_size && (!change->values[OLD] || !change->values[NEW])) {
    append_fate(comparison, function, !change->values[NEW], out);
    return "inline";
  }
  if (weight > needed && (weight > edit || (is_decision && 2 * weight > edit))) {
    append_clue(comparison, clue, out);
    if (function->role == ROLE_OWN && 2 * llabs(clue->weight) < weight)
      buffer_format(out, "; and %u lesser changes in what it inlines", function->clue_count - 1);
    return "inline";
  }
  if (is_size && function->loop_clue && edit <= 4 * needed) {
    const char *text = comparison_text(comparison, function->loop_clue);
    buffer_append_string(out, text);
    return text_ends_with(text, "unrolled") ? "loop-unroll" : "loop-vectorize";
  }
  if (!is_size && sign * ((int64_t)new->spills - old->spills) * 32 >
                      llabs(change->values[NEW] - change->values[OLD])) {
    append_counts(out, old->spills, new->spills, "spills");
    return "regalloc";
  }
  if (edit > needed) {
    buffer_append_string(out, "its input changed: ");
    append_counts(out, old->ir_before, new->ir_before, "IR instructions");
  } else if (!is_size) {
    buffer_append_string(out, "its local variables, or the registers that it saves");
  } else if (has_ir && relative(old->ir_after, new->ir_after) / growth < 0.5) {
    append_code_generator(function, out);
  } else if (has_ir) {
    buffer_append_string(out, "the optimizer leaves ");
    append_counts(out, old->ir_after, new->ir_after, "IR instructions");
  }
  return NULL;
}

void sizes_explain(struct comparison *comparison, struct change *change) {
  const struct paired_function *function = &comparison->functions.items[change->function];
  const struct unit *unit = &comparison->units.items[function->unit];
  SCOPED(buffer) text = {0};
  if (change->name) // size_causes.c has explained it
    return;
  if (change->kind == CHANGE_SIZE || change->kind == CHANGE_STACK || change->kind == CHANGE_CODE) {
    if (change->kind == CHANGE_CODE)
      same_size_explain(function, &text);
    else
      change->pass = append_cause(comparison, change, &text);
    if (unit->difference)
      buffer_format(&text, text.length ? " (%s)" : "%s", unit->difference);
  } else if (!change->values[OLD] && !change->values[NEW] && unit->on[OLD].is_sized &&
             unit->on[NEW].is_sized) {
    bool is_folded = function->on[OLD].is_folded || function->on[NEW].is_folded;
    buffer_append_string(&text, is_folded ? "folded into an identical function"
                                          : "inlined everywhere, or unused");
  }
  change->cause = text.length ? arena_string(&comparison->arena, buffer_string(&text)) : NULL;
}
