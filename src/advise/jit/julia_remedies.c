// The remedies of Julia.
#include "advise/jit/experiments.h"
#include "advise/jit/julia_rewrites.h"

// ---- Macros before the loop

// A macro before `@threads for` does not reach the closure that holds the body.
static void put_macro(struct draft *draft, const char *macro) {
  if (!jit_is_special_loop(draft->loop)) {
    draft_insert(draft, node_span(jit_with_macros(draft->loop)).start, macro);
    return;
  }
  for (struct node statement = jit_first_statement(draft->loop); node_exists(statement);
       statement = node_next(statement))
    draft_insert(draft, node_span(statement).start, macro);
}

// Whether the index goes past what the counter's range covers, as `a[i + 1]` does for
// `i in eachindex(a)`, and `a[i - 1]` for `i in 1:n`.
static bool leaves_array(struct node index, struct node array) {
  struct jit_counter counter = jit_counter_named(node_find(index, "identifier"));
  struct jit_bounds bounds = jit_bounds(counter);
  long offset, first;
  if (!node_exists(counter.loop) || !jit_offset(index, counter.name, &offset))
    return false;
  bool covers_all = node_text_is(jit_callee(counter.range), "eachindex axes") &&
                    jit_mentions(counter.range, array);
  bool ends_at_size = node_text_is(jit_callee(bounds.last), "length size lastindex") &&
                      jit_mentions(bounds.last, array);
  return (covers_all && offset) || (ends_at_size && offset > 0 && !node_exists(bounds.step)) ||
         (jit_number(bounds.first, &first) && first + offset < 1);
}

static bool is_conditional(struct node loop, struct node node) {
  for (node = node_parent(node); node_holds(loop, node); node = node_parent(node))
    if (node_is(node, "if_statement ternary_expression") ||
        node_text_is(jit_operation(node).sign, "&& ||"))
      return true;
  return false;
}

static bool add_inbounds(struct draft *draft) {
  struct node loop = draft->loop;
  bool has_checked_access = false;
  if (node_exists(node_find_name(tree_root(draft->source), "BoundsError")) ||
      !jit_note(draft->verdict, JIT_REMARK_BOUNDS_CHECK))
    return false;
  bool has_jump = node_exists(node_find(loop, "continue_statement break_statement"));
  JIT_FOR_EACH(each, loop) {
    struct jit_access access = jit_access(each);
    has_checked_access |= access.count && !jit_is_under_macro(each, "@inbounds");
    for (unsigned i = 0; i < access.count; i++)
      if (leaves_array(access.indices[i], access.array) && !has_jump && !is_conditional(loop, each))
        return false;
  }
  put_macro(draft, "@inbounds ");
  return has_checked_access;
}

static bool add_simd(struct draft *draft) {
  struct jit_counter counter = jit_last_counter(draft->loop);
  SCOPED(jit_body) body = jit_body_of(draft->verdict, draft->loop);
  enum jit_role role = jit_highest_role(&body);
  if (!node_is(counter.name, "identifier") || jit_has_macro(draft->loop, "@simd") ||
      jit_is_special_loop(draft->loop) || body.has_jump || body.has_effects ||
      body.has_inner_loop || role == JIT_CARRIED || !jit_are_independent(&body, counter.name) ||
      node_text_is(jit_callee(counter.range), "zip enumerate pairs keys values"))
    return false;
  if (node_exists(jit_counter(draft->loop, 1).loop))
    jit_split_counters(draft, "", "@simd ", "", NULL);
  else
    draft_insert(draft, node_span(draft->loop).start, "@simd ");
  draft->changes_floats |= role == JIT_REDUCTION;
  draft->promise = role == JIT_REDUCTION ? ANY_ORDER : NULL;
  return true;
}

// It serves where @simd does not: for a check of sqrt's argument, a minimum or a maximum, or a sum
// in a loop that @simd refuses.
static bool add_fastmath(struct draft *draft) {
  struct node function = jit_function_around(draft->loop);
  SCOPED(jit_body) body = jit_body_of(draft->verdict, draft->loop);
  if (jit_is_under_macro(draft->loop, "@fastmath") || body.has_effects ||
      node_exists(
          node_find_name(function, "NaN NaN32 Inf Inf32 isnan isinf isfinite typemax typemin")) ||
      jit_highest_role(&body) == JIT_CARRIED) // such as a compensated sum, which it would undo
    return false;
  put_macro(draft, "@fastmath ");
  return jit_note(draft->verdict, JIT_REMARK_DOMAIN_CHECK) ||
         jit_highest_role(&body) == JIT_REDUCTION;
}

// ---- The table

static void propose_for_dispatch(struct proposal *proposal) {
  if (jit_note(proposal->verdict, JIT_REMARK_DISPATCH))
    proposal_add_rewrite(proposal, NULL);
}

static void propose_for_allocation(struct proposal *proposal) {
  if (jit_note(proposal->verdict, JIT_REMARK_ALLOCATION))
    proposal_add_rewrite(proposal, NULL);
}

#define FOR_DISPATCH .propose = propose_for_dispatch, .gain = jit_gain_in_dispatch
#define FOR_ALLOCATION .propose = propose_for_allocation, .gain = jit_gain_in_allocation

const struct remedy remedies_julia[] = {
    {"const", STEP_LOCAL, "declare {} `const`", "no other file assigns to {}",
     .rewrite = julia_make_globals_const, FOR_DISPATCH},
    {"typed-global", STEP_LOCAL, "declare the type of {}", "{} only ever gets values of that type",
     .rewrite = julia_declare_global_types, FOR_DISPATCH},
    {"rebind", STEP_LOCAL, "give the closure its own {} with `let`", NULL,
     .rewrite = julia_rebind_captures, FOR_DISPATCH},
    {"concrete-fields", STEP_LOCAL, "give the struct a type parameter for {}",
     "no other file gives {} a value of another type, or needs the struct's name to be a concrete "
     "type",
     .rewrite = julia_make_fields_concrete, FOR_DISPATCH},
    {"view", STEP_LOCAL, "use `@view` for the slices, so that they are not copied",
     "no function that is given a slice changes it, keeps it, or needs an `Array`",
     .rewrite = julia_make_views, FOR_ALLOCATION},
    {"reuse-array", STEP_LOCAL, "allocate {} once, before the loop",
     "no function that is given {} keeps it", .rewrite = jit_allocate_before_loop, FOR_ALLOCATION},
    {"interchange", STEP_LOCAL, "make the loop over {} the innermost", JIT_NO_OVERLAP,
     .rewrite = jit_interchange, .propose = jit_propose_shape, .gain = jit_gain_in_strides},
    {"local-sum", STEP_RESHAPES, "sum in a local variable, and store {} after the loop",
     JIT_NO_OVERLAP ", and {} exists even if the loop is empty", .rewrite = jit_accumulate_in_local,
     .propose = jit_propose_shape, .changes_floats = true},
    {"inbounds", STEP_LOCAL, "put `@inbounds` before the loop",
     "every index is within its array's bounds", .rewrite = add_inbounds,
     .propose = jit_propose_for_vectors},
    {"simd", STEP_LOCAL, "put `@simd` before the loop", "the iterations may run in any order",
     .rewrite = add_simd, .propose = jit_propose_for_vectors},
    {"fastmath", STEP_FILE_WIDE, "put `@fastmath` before the loop",
     "no value is NaN or infinite, every argument is in its function's domain, and " ANY_ORDER,
     .rewrite = add_fastmath, .propose = jit_propose_for_vectors, .changes_floats = true},
    {0},
};
