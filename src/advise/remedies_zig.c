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

static bool set_float_mode(struct draft *draft) {
  struct node first = node_child(block_of(draft->loop), 0);
  if (node_exists(first))
    draft_insert_line(draft, node_span(first).start, "@setFloatMode(.optimized);");
  return node_exists(first);
}

static void propose_float_mode(struct proposal *proposal) {
  const struct verdict *verdict = proposal->verdict;
  struct node block = block_of(tree_loop_at(verdict->source, verdict->loop.whole.start));
  if (verdict->loop.whole.end && node_exists(block))
    proposal_add_rewrite(proposal, proposal_relax_edit(proposal, node_span(block)));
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
    {"no-alias", STEP_LOCAL, "declare {} noalias", NO_OVERLAP, .propose = propose_noalias},
    {"reassociate", STEP_LOCAL, "allow reordering with `@setFloatMode(.optimized)`",
     "in that block, " ANY_ORDER "; and no value there is NaN or infinite",
     .rewrite = set_float_mode, .propose = propose_float_mode, .edit = "fast",
     .changes_floats = true},
    {"inline", STEP_LOCAL, "declare {} as `inline fn`", GROWTH, .propose = propose_inline,
     .is_for_calls = true},
    REMEDY_FOR_AVX2("-mcpu=x86_64_v3", NULL),
    REMEDY_FOR_SVE("-mcpu=baseline+sve", "feature +sve"),
    REMEDY_FOR_WASM_SIMD("-mcpu=baseline+simd128"),
    REMEDY_FOR_AVX512("-mcpu=x86_64_v4", NULL),
    {0},
};
