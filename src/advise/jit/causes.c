// The causes that only Julia and Numba have. They come from optscope's own remarks on the final IR
// (wire/jit_remarks.h), and the source then tells what in the loop is to blame.
#include "advise/cause.h"
#include "advise/jit/experiments.h"
#include "advise/jit/julia_rewrites.h"

static const char *quote(struct verdict *verdict, struct node node) {
  return node_text(&verdict->arena, node);
}

// "`a[i]` on line 4"
static const char *mention(struct verdict *verdict, struct node node, const char *role) {
  size_t at = node_span(node).start;
  struct spot place = {node.source->file, source_line_at(node.source, at),
                       source_column_at(node.source, at)};
  return SAY("`%s`%s", quote(verdict, node), cause_point_at(verdict, place, role));
}

// " on line 4". LLVM may place the loop itself on that line, and Julia's remarks have no columns.
static const char *point_at(struct verdict *verdict, const struct note *note, const char *role) {
  struct spot place = note->places[0];
  const struct source *source = source_cache_get(verdict->sources, place.file);
  place.column = source ? source_column_at(source, source_offset(source, place.line, 0)) : 1;
  return cause_point_at(verdict, place, role);
}

// ---- Calls of the runtime

static const char *explain_dispatch(struct verdict *verdict, struct node loop,
                                    const struct note *note) {
  static const char effect[] =
      "so each iteration looks up methods at run time, and boxes their results";
  struct node found;
  verdict->kind = "dispatch";
  if (node_exists(found = julia_boxed_capture(loop))) {
    verdict->kind = "boxing";
    verdict->guess = SAY("give `%s` its value once, or keep it in a `Ref`", quote(verdict, found));
    return SAY("%s is captured by a closure and assigned more than once. Julia keeps it in a box "
               "without a type, %s",
               mention(verdict, found, "is boxed"), effect);
  }
  if (!node_exists(jit_function_around(loop))) {
    verdict->guess = "move the loop into a function, and pass it the variables";
    return SAY("it is outside any function, where variables are globals of unknown type, %s",
               effect);
  }
  if (node_exists(found = julia_untyped_global(loop))) {
    verdict->guess = SAY("pass `%s` to the function as an argument", quote(verdict, found));
    return SAY("%s is a global without a type, %s", mention(verdict, found, "may have any type"),
               effect);
  }
  verdict->guess =
      "move the loop into a function of its own, which Julia compiles for the types of "
      "its arguments; `@code_warntype` shows the values whose types are unknown";
  if (node_exists(found = julia_abstract_field(loop)))
    return SAY("the field %s has no concrete type, %s",
               mention(verdict, found, "may have several types"), effect);
  return SAY("the type of a value%s is not known when it is compiled, %s",
             point_at(verdict, note, "dynamic dispatch"), effect);
}

static const char *explain_allocation(struct verdict *verdict, struct node loop,
                                      const struct note *note) {
  struct node slice =
      jit_is_julia(loop) ? julia_copying_slice(loop, note->places[0].line) : (struct node){0};
  verdict->kind = "allocation";
  verdict->guess = "allocate the result once before the loop, and fill it in place";
  if (node_exists(slice))
    return SAY("the slice %s is a copy, so each iteration allocates an array",
               mention(verdict, slice, "allocates"));
  JIT_FOR_EACH(each, loop)
  if (source_line_at(each.source, node_span(each).start) == note->places[0].line &&
      node_text_is(jit_callee(each), note->callee
                                         ? note->callee
                                         : "zeros ones empty full copy zeros_like empty_like"))
    return SAY("%s allocates in each iteration", mention(verdict, each, "allocates"));
  return SAY("each iteration allocates memory%s", point_at(verdict, note, "allocates"));
}

// ---- Layouts

static const char *explain_stride(struct verdict *verdict, struct node loop) {
  struct node access = jit_strided_access(verdict, loop);
  const char *name = verdict->function->name;
  // Where no order of the loops is better, as in a transposition, the stride is not to blame.
  if (node_exists(access) && node_exists(jit_best_inner_counter(verdict, loop).loop)) {
    verdict->kind = "stride";
    verdict->guess =
        SAY("reorder the loops or transpose the data, so that the innermost loop moves "
            "along the %s index",
            jit_is_julia(loop) || (name && strstr(name, "d, F)")) ? "first" : "last");
    return SAY(
        "%s jumps through memory as `%s` counts, because adjacent elements differ in another "
        "index. That misses the cache, and vectors have to gather their elements",
        mention(verdict, access, "is strided"), quote(verdict, jit_last_counter(loop).name));
  }
  if (node_exists(access) || jit_is_julia(loop) || !name || !strstr(name, "d, A)"))
    return NULL;
  verdict->kind = "stride";
  verdict->guess = "pass contiguous arrays, as `np.ascontiguousarray` makes them";
  return "it was compiled for arrays of any layout, so it cannot take their elements to be "
         "adjacent";
}

// ---- What keeps a loop from being vectorized

struct node numba_division(struct node loop) {
  JIT_FOR_EACH(each, loop) {
    struct jit_pair division =
        node_is(each, "augmented_assignment") ? jit_assignment(each) : jit_operation(each);
    if (node_text_is(division.sign, "/ // % /= //= %=") &&
        !node_is(division.right, "integer float"))
      return each;
  }
  return (struct node){0};
}

static const char *explain_exit(struct verdict *verdict, struct node loop) {
  const struct note *bounds = jit_note(verdict, JIT_REMARK_BOUNDS_CHECK);
  const struct note *domain = jit_note(verdict, JIT_REMARK_DOMAIN_CHECK);
  const struct note *other = jit_note(verdict, JIT_REMARK_OTHER_CHECK);
  struct node jump = node_find(loop, "break_statement return_statement raise_statement");
  struct node division = jit_is_julia(loop) ? (struct node){0} : numba_division(loop);
  struct jit_counter counter = jit_last_counter(loop);
  if (node_exists(jump)) {
    verdict->kind = "early-exit";
    return SAY("%s can leave it early", mention(verdict, jump, "leaves the loop"));
  }
  if (domain) {
    verdict->kind = "domain-check";
    return SAY("`%s`%s checks its argument, and may throw a DomainError",
               domain->callee ? domain->callee : "a function",
               point_at(verdict, domain, "may throw"));
  }
  if (bounds || other) {
    verdict->kind = "check";
    return SAY("%s%s may throw, and so leave it early", bounds ? "a bounds check" : "a check",
               point_at(verdict, bounds ? bounds : other, "may throw"));
  }
  if (node_exists(division) &&
      !node_exists(node_find_name(node_around(loop, "decorated_definition"), "error_model"))) {
    verdict->kind = "division-check";
    return SAY("%s may raise ZeroDivisionError, and so leave it early",
               mention(verdict, division, "may raise"));
  }
  if (!jit_is_julia(loop) || !node_exists(jit_bounds(counter).step))
    return NULL;
  verdict->kind = "step-range";
  return SAY(
      "`%s` has a step, and Julia ends such a range when the counter equals its last value. LLVM "
      "cannot count the iterations from that test",
      quote(verdict, counter.range));
}

// As in `a[i] += a[i - 1]`. LLVM's own places for these accesses are in the library.
static const char *explain_dependence(struct verdict *verdict, const struct jit_body *body) {
  struct jit_counter counter = jit_last_counter(body->loop);
  VECTOR_FOR_EACH(store, &body->accesses)
    VECTOR_FOR_EACH(load, &body->accesses) {
      bool may_meet = store->is_written && !load->is_written && store->count == load->count &&
                      node_equals(store->array, load->array) &&
                      !node_exists(jit_bounds(counter).step);
      long stored = 0, loaded = 0;
      for (unsigned i = 0; may_meet && i < store->count; i++)
        may_meet = node_equals(store->indices[i], load->indices[i]) ||
                   (jit_offset(store->indices[i], counter.name, &stored) &&
                    jit_offset(load->indices[i], counter.name, &loaded));
      if (!may_meet || stored != loaded + 1)
        continue;
      verdict->kind = "dependence";
      verdict->has_proven_dependence = true;
      const char *read = mention(verdict, load->whole, "reads it");
      return SAY("there is a real dependence: %s is what the iteration before stored in `%s`", read,
                 quote(verdict, store->whole));
    }
  return NULL;
}

// Numba's own code has no lines, so LLVM places a loop of `np.sum` on the line that calls it. A
// loop of the user's is placed on its `for`.
static const char *explain_numpy_loop(struct verdict *verdict, struct node loop) {
  const struct note *reason = verdict->site->reason_count ? verdict->site->reasons[0] : NULL;
  if (jit_is_julia(loop) || !node_is(loop, "for_statement") ||
      verdict->place.line == verdict->shown.line)
    return NULL;
  JIT_FOR_EACH(each, loop)
  if (source_line_at(each.source, node_span(each).start) == verdict->place.line &&
      (node_is(each, "call") ||
       node_exists(node_find(jit_access(each).count ? each : (struct node){0}, "slice"))))
    return SAY("this is Numba's own loop for %s%s%s", mention(verdict, each, "has a loop"),
               reason && reason->entry ? ", and " : "",
               reason && reason->entry ? reason->entry->meaning : "");
  return NULL;
}

static const char *explain_miss(struct verdict *verdict, struct node loop) {
  SCOPED(jit_body) body = jit_body_of(verdict, loop);
  struct node element = jit_updated_element(verdict, loop);
  const struct note *index = jit_is_julia(loop) ? NULL : jit_note(verdict, JIT_REMARK_SIGNED_INDEX);
  bool is_about_exits = false;
  for (size_t i = 0; i < verdict->site->reason_count; i++) {
    const struct catalogue_entry *entry = verdict->site->reasons[i]->entry;
    is_about_exits |=
        entry && (entry->obstacle == OBSTACLE_EXIT || entry->obstacle == OBSTACLE_COUNT);
  }
  if (verdict->obstacle == OBSTACLE_CALL && !body.has_inner_loop)
    verdict->guess =
        jit_is_julia(loop)
            ? "if the function that it calls is yours, mark it `@inline`"
            : "if the function that it calls is yours, pass `inline=\"always\"` to its `njit`";
  if (verdict->obstacle == OBSTACLE_CALL || body.has_inner_loop)
    return NULL;
  const char *cause = explain_numpy_loop(verdict, loop);
  if (cause || (cause = explain_dependence(verdict, &body)))
    return cause;
  // LLVM splits off the iterations that need a bounds check, and then blames those for their
  // addresses.
  is_about_exits |=
      verdict->obstacle == OBSTACLE_ADDRESS && jit_note(verdict, JIT_REMARK_BOUNDS_CHECK);
  if (node_exists(element)) {
    verdict->kind = "sum-in-memory";
    return SAY("every iteration loads and stores %s, which other accesses might overlap",
               mention(verdict, element, "is the same element each time"));
  }
  cause = is_about_exits ? explain_exit(verdict, loop) : NULL;
  struct node extremum = jit_running_extremum(loop);
  if (!cause && node_exists(extremum) && verdict->obstacle == OBSTACLE_CARRIED &&
      jit_highest_role(&body) == JIT_REDUCTION) {
    verdict->kind = "nan-order";
    return SAY("%s is a running minimum or maximum, and with a NaN or -0.0 the result would depend "
               "on the order",
               mention(verdict, extremum, "must be done in order"));
  }
  if (cause || !index || verdict->obstacle == OBSTACLE_FLOAT_ORDER ||
      jit_highest_role(&body) == JIT_CARRIED ||
      !jit_are_independent(&body, jit_last_counter(loop).name))
    return cause;
  verdict->kind = "signed-index";
  return SAY(
      "an index%s is signed, and would count from the array's end if it were negative. So LLVM "
      "cannot tell that the accesses are consecutive",
      point_at(verdict, index, "may wrap around"));
}

const char *cause_in_jit(struct verdict *verdict) {
  struct node loop = verdict->loop.whole.end
                         ? tree_loop_at(verdict->source, verdict->loop.whole.start)
                         : (struct node){0};
  enum outcome outcome = verdict->site->outcome;
  if (!jit_is_verdict(verdict) || !node_exists(loop) ||
      !(outcome_is_miss(outcome) || outcome == OUTCOME_VECTORIZED))
    return NULL;
  const struct note *note = jit_note(verdict, JIT_REMARK_DISPATCH);
  if (note && outcome_is_miss(outcome))
    return explain_dispatch(verdict, loop, note);
  note = jit_note(verdict, JIT_REMARK_ALLOCATION);
  if ((note = note ? note : jit_note(verdict, JIT_REMARK_BOX)) && outcome_is_miss(outcome))
    return explain_allocation(verdict, loop, note);
  SCOPED(jit_body) body = jit_body_of(verdict, loop);
  const char *cause = jit_note(verdict, JIT_REMARK_STRIDE) && !body.has_inner_loop
                          ? explain_stride(verdict, loop)
                          : NULL;
  return cause || !outcome_is_miss(outcome) ? cause : explain_miss(verdict, loop);
}
