// The remedies of Zig.
#include "advise/remedy.h"

static struct splice mark_noalias(struct proposal *proposal, struct parameter_syntax parameter) {
  return node_exists(node_token(parameter.whole, "noalias"))
             ? (struct splice){0}
             : splice_insertion(proposal->verdict->source, node_span(parameter.name).start,
                                "noalias ");
}

static void propose_noalias(struct proposal *proposal) {
  propose_no_alias(proposal, mark_noalias);
}

// The loop's body if that is a block, and else the function's.
static struct node block_of(struct node loop) {
  struct node block = node_child(node_field(loop, "body"), 0);
  return node_is(block, "block") ? block : node_field(node_around(loop, FUNCTION_TYPES), "body");
}

static bool start_block_with(struct draft *draft, const char *statement) {
  struct node first = node_child(block_of(draft->loop), 0);
  if (node_exists(first))
    draft_insert_line(draft, node_span(first).start, statement);
  return node_exists(first);
}

// Each panic is called from the place of its operator.
static bool wrap_around(struct draft *draft) {
  const struct source *source = draft->source;
  SCOPED(map) done = {0};
  VECTOR_FOR_EACH(function, &draft->verdict->evidence->all)
    VECTOR_FOR_EACH(note, &(*function)->notes) {
      struct spot place = (*note)->places[0];
      if (!(*note)->callee || checks_kind_of(slice_of((*note)->callee)) != CHECK_OVERFLOW ||
          place.file != source->file)
        continue;
      size_t at = source_offset(source, place.line, place.column);
      if (draft_is_in_loop(draft, at) && strchr("+-*", source->code[at]) && map_add(&done, at + 1))
        draft_insert(draft, at + 1, "%");
    }
  return done.count && draft->verdict->checks.counts[CHECK_OVERFLOW];
}

// The author's own @setRuntimeSafety stands.
static bool turn_safety_off(struct draft *draft) {
  const unsigned *counts = draft->verdict->checks.counts;
  return (counts[CHECK_BOUNDS] || counts[CHECK_OVERFLOW]) &&
         !node_exists(
             node_find_name(node_around(draft->loop, FUNCTION_TYPES), "@setRuntimeSafety")) &&
         start_block_with(draft, "@setRuntimeSafety(false);");
}

static bool set_float_mode(struct draft *draft) {
  return start_block_with(draft, "@setFloatMode(.optimized);");
}

static void propose_float_mode(struct proposal *proposal) {
  const struct verdict *verdict = proposal->verdict;
  struct node block = block_of(tree_loop_at(verdict->source, verdict->loop.whole.start));
  if (verdict->loop.whole.end && node_exists(block))
    proposal_add_rewrite(proposal, proposal_relax_edit(proposal, node_span(block)));
}

// A compile of Zig is slow, so few fit the search's time. These leave out rows that cannot help.
static bool has_floats(struct proposal *proposal) {
  bool found = proposal->verdict->obstacle == OBSTACLE_FLOAT_ORDER;
  NODE_FOR_EACH(node, proposal->owner)
    found |= node_is(node, "float") || node_text_is(node, "f16 f32 f64");
  return found;
}

static bool may_store(struct proposal *proposal) {
  const struct verdict *verdict = proposal->verdict;
  struct node loop = tree_loop_at(verdict->source, verdict->loop.whole.start);
  bool found = !node_exists(loop);
  NODE_FOR_EACH(node, loop)
    found |= node_is(node, "call_expression") ||
             (node_is(node, "assignment_expression variable_declaration") &&
              !node_is(node_child(node, 0), "identifier"));
  return found;
}

static bool mark_inline(struct proposal *proposal, struct node callee, bool is_noinline,
                        struct splice *splice) {
  (void)proposal;
  struct node keyword = node_token(callee, is_noinline ? "noinline" : "fn");
  *splice =
      (struct splice){callee.source, node_span(keyword), is_noinline ? "inline" : "inline fn"};
  return node_exists(keyword) && !node_exists(node_token(callee, "export")) &&
         !node_exists(node_find(callee, "calling_convention"));
}

static void propose_inline(struct proposal *proposal) {
  propose_inlining(proposal, mark_inline);
}

const struct remedy remedies_zig[] = {
    {"wrapping", STEP_LOCAL, "compute with the wrapping operators, such as `+%=`",
     "an overflow there may wrap around, and need not panic", .rewrite = wrap_around,
     .gain = checks_removed},
    {"no-alias", STEP_LOCAL, "declare {} noalias", NO_OVERLAP, .propose = propose_noalias,
     .fits = may_store},
    {"reassociate", STEP_LOCAL, "allow reordering with `@setFloatMode(.optimized)`",
     "in that block, " ANY_ORDER "; and no value there is NaN or infinite",
     .rewrite = set_float_mode, .propose = propose_float_mode, .edit = "fast", .fits = has_floats,
     .changes_floats = true},
    {"inline", STEP_LOCAL, "declare {} as `inline fn`", GROWTH, .propose = propose_inline,
     .is_for_calls = true},
    {"unsafe", STEP_RESHAPES, "turn the checks off with `@setRuntimeSafety(false)`",
     "in that block, every index is in bounds and nothing overflows; else the behavior is "
     "undefined",
     .rewrite = turn_safety_off, .gain = checks_removed},
    REMEDY_FOR_AVX2("-mcpu=x86_64_v3", NULL),
    REMEDY_FOR_SVE("-mcpu=baseline+sve", "feature +sve"),
    REMEDY_FOR_WASM_SIMD("-mcpu=baseline+simd128"),
    REMEDY_FOR_AVX512("-mcpu=x86_64_v4", NULL),
    {0},
};
